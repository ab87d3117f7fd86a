/** The errors that a host prints when `lldpctl` cannot list its neighbours. */

export interface LldpFailure {
  /** Matches from the beginning of the line, so that a label before it can be found. */
  readonly pattern: RegExp;
  /** The cause and the next step. */
  readonly reason: string;
  /** The line can also come from a command other than lldpctl. */
  readonly isGeneral?: true;
}

const NO_SOCKET = /^(?:[\d:T-]{19} )?\[WARN\/control\] unable to connect to socket /.source;
/** The start of a "not found" error from a shell, a script, Slurm or Ansible. */
const CALLER =
  /^(?:(?:-?(?:ba|da|z|k)?sh|sudo|env|[\w.~-]{0,99}\/\S{1,200}|\S{1,99}\.sh):(?: ?(?:line )?\d+:)? |(?:slurmstepd: )?error: execve\(\): |\[Errno 2\] )?/
    .source;
const PROGRAM = /(?:[\w/]*\/)?lldp(?:ctl|cli)/.source;
const NOT_FOUND = /(?:(?:[Cc]ommand )?not found|No such file or directory)/.source;

/** The first match wins. Sources: lldpd's src/ctl.c, and the programs' own output. */
export const LLDP_FAILURES: readonly LldpFailure[] = [
  {
    pattern: RegExp(`${NO_SOCKET}.*: Permission denied`),
    reason: "lldpctl may not open lldpd's socket; run it as root",
  },
  {
    pattern: RegExp(NO_SOCKET),
    reason: "lldpd is not running; start it, wait a minute, and run `lldpctl` again",
  },
  {
    pattern: RegExp(`${CALLER}(?:${PROGRAM}: ${NOT_FOUND}|${NOT_FOUND}: (?:b?')?${PROGRAM})`),
    reason: "lldpctl was not found; install lldpd, or run it as /usr/sbin/lldpctl",
  },
  {
    pattern: /^\s*<lldp label=/,
    reason: "this is lldpctl's xml; run it with `-f plain`, `json`, `json0` or `keyvalue`",
  },
  {
    pattern:
      /^(?:ssh: (?:connect to host|Could not resolve hostname) |Failed to connect to the host via ssh:|Host key verification failed|(?:[\w.-]{1,99}@\S{1,255}: )?Permission denied \(\w)/,
    reason: "ssh could not log in to it; check that `ssh` reaches it, and run `lldpctl` again",
    isGeneral: true,
  },
  {
    pattern: /^sudo: (?:a password is required|a terminal is required|no tty present)/,
    reason: "sudo asked for a password; run `lldpctl` as root",
    isGeneral: true,
  },
  {
    pattern:
      /^\s*(?:LLDP (?:interfaces|statistics):|Local chassis:|(?:\{\s*)?"(?:lldp|local-chassis)":|lldp\.\S+\.(?:status|tx\.tx)=|local-chassis\.chassis\.)/,
    reason: "this is not lldpd's list of neighbours; run `lldpctl`",
    isGeneral: true,
  },
];
