/**
 * Removes the line prefixes that have a known form: time stamps, syslog's, the kernel's, quoting.
 */
import type { Line } from "../../decode/line.ts";
import { KERNEL_MESSAGE_START } from "../../decode/tools/dmesg.ts";
import { ISO_TIME, SYSLOG_TIME } from "../../model/wall_time.ts";
import { FIRST_USER_PRIORITY } from "../../snapshot/kernel_lines.ts";
import type { Sender } from "../section.ts";

/** A line with one prefix taken off, and what that prefix said of the machine. */
export interface Unwrapped {
  readonly line: Line;
  readonly sender?: Partial<Sender>;
}

interface Prefix {
  /** May have the groups `time`, `uptime`, `microseconds`, `host`, `priority`, `level` and `facility`. */
  readonly pattern: RegExp;
  /** Whether the prefix marks a kernel line. `maybe`: dmesg writes it, but so do other programs. */
  readonly isKernel?: true | "maybe";
}

/** `dmesg --decode` and `dmesg --raw`. */
const LEVEL = "(?:(?<facility>[a-z]{3,8}) *:(?<level>[a-z]{3,6}) *: |<(?<priority>\\d{1,3})>)?";
const UPTIME = "\\[ *(?<uptime>\\d{1,10}\\.\\d{6})\\]";
/** journalctl's `short-full` adds the weekday and the zone, and `short-unix` has only seconds. */
const LOGGER_TIME = `(?<time>(?:\\w{3} )?${ISO_TIME}(?: [A-Z]{3,4})?|${SYSLOG_TIME})`;
const KERNEL_TAG = "(?:(?<host>\\S{1,255}) )?(?:[a-z]+\\.[a-z]+ )?kernel(?:\\[0\\])?:";

const prefix = (source: string, isKernel?: Prefix["isKernel"]): Prefix => (
  { pattern: RegExp(`^ {0,8}(?:${source})(?:[ \\t]|$)`), isKernel }
);

/** The first prefix that matches is removed. */
const PREFIXES: readonly Prefix[] = [
  // dmesg; journalctl -o short-monotonic; /var/log/dmesg
  prefix(`${LEVEL}${UPTIME}(?: ?\\[ *[TC]\\d+\\])?(?: ${KERNEL_TAG})?`, true),
  // syslog and journalctl
  prefix(`(?:<\\d+>)?(?:${LOGGER_TIME}|\\d{10}\\.\\d{6}) ${KERNEL_TAG}(?: ${UPTIME})?`, true),
  // Talos
  prefix(
    `(?:(?<host>[\\w.-]{1,255}): )?kern: +(?<level>[a-z]+): \\[(?<time>${ISO_TIME})\\]:`,
    true,
  ),
  // dmesg --time-format iso
  prefix(`${LEVEL}(?<time>\\d{4}-\\d\\d-\\d\\dT[\\d:]{8},\\d{6}[+-][\\d:]{4,5})`, true),
  // dmesg -H, between its full stamps
  prefix(`${LEVEL}\\[ *\\+\\d+\\.\\d{6}\\]`, true),
  prefix(`kernel: ?${UPTIME}`, true),
  prefix("kernel:", "maybe"),
  // dmesg -T and -H, and many loggers
  prefix(`${LEVEL}\\[(?<time>[^\\]]{0,30}\\d\\d:\\d\\d[^\\]]{0,20})\\]`, "maybe"),
  prefix("\\[ *(?<uptime>\\d{1,10}\\.\\d{1,5})\\]", "maybe"),
  // kubectl --timestamps; with the stream, a container runtime's log file
  prefix(`(?<time>${ISO_TIME}|${SYSLOG_TIME})(?: std(?:out|err) [FP])?`),
  // /dev/kmsg
  {
    pattern: /^(?<priority>\d{1,4}),\d{1,20},(?<microseconds>\d{1,20}),[^;]{1,100};/,
    isKernel: true,
  },
  // A quote in Markdown or in a mail
  { pattern: /^> ?/ },
];

const LEVELS = ["emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"];

/** Words that appear in the kernel log of every machine. */
const KERNEL_WORDS = /\b(?:ACPI|EXT4-fs|audit|IPv6|usb \S+):/;

/** What a machine is called before it has read its own name. */
const DEFAULT_NAME = /^(?:localhost(?:\.localdomain)?|archlinux|fedora)$/;

export const isSpecificHostName = (word: string): boolean =>
  /^[A-Za-z\d][\w.-]*$/.test(word) && !DEFAULT_NAME.test(word);

export const hasKnownPrefix = (text: string): boolean =>
  PREFIXES.some(({ pattern }) => pattern.test(text));

/** Whether the text begins with a message of the kernel, or with a prefix that only its log has. */
export function startsAsKernelLine(text: string): boolean {
  const known = PREFIXES.find(({ pattern }) => pattern.test(text));
  if (known?.isKernel === true) return true;
  return KERNEL_MESSAGE_START.test(known?.isKernel ? text.replace(known.pattern, "") : text);
}

/** Takes one prefix off each line that has one. `null` when none has. */
export function removeKnownPrefixes(lines: readonly Line[]): Unwrapped[] | null {
  const matches = lines.map(({ text, writer }) =>
    writer ? undefined : PREFIXES.find(({ pattern }) => pattern.test(text))
  );
  if (!matches.some(Boolean)) return null;
  const isFromDmesg = lines.some(({ text }, at) => {
    const match = matches[at];
    if (match?.isKernel !== "maybe") return false;
    const message = text.replace(match.pattern, "");
    return KERNEL_MESSAGE_START.test(message) || KERNEL_WORDS.test(message);
  });
  return lines.map((line, at) => {
    const { pattern, isKernel } = matches[at] ?? {};
    if (!pattern) return { line };
    return unwrap(line, pattern, isKernel === "maybe" ? isFromDmesg : isKernel === true);
  });
}

function unwrap(line: Line, pattern: RegExp, isKernel: boolean): Unwrapped {
  const match = pattern.exec(line.text);
  const groups = match?.groups ?? {};
  const { time, host, priority, facility = "kern" } = groups;
  const text = line.text.slice(match?.[0].length);
  if (!isKernel) return { line: { ...line, text, wallTime: time ?? line.wallTime } };
  const isFromUser = Number(priority) >= FIRST_USER_PRIORITY || facility !== "kern";
  const level = levelIn(groups);
  return {
    line: {
      text,
      number: line.number,
      // The time of an outer logger says when the log was read, not when the kernel wrote it.
      wallTime: time ?? null,
      uptime: uptimeIn(groups),
      writer: isFromUser ? "user" : "kernel",
      ...level !== null && { level },
    },
    sender: host && isSpecificHostName(host) ? { loggedHost: host } : undefined,
  };
}

type Groups = Readonly<Record<string, string | undefined>>;

function uptimeIn({ uptime, microseconds }: Groups): number | null {
  if (uptime) return Number(uptime);
  return microseconds ? Number(microseconds) / 1e6 : null;
}

/** A level with an unknown name counts as the least severe. */
function levelIn({ priority, level }: Groups): number | null {
  if (priority) return Number(priority);
  if (!level) return null;
  const index = LEVELS.findIndex((name) => level.startsWith(name));
  return index < 0 ? LEVELS.length - 1 : index;
}
