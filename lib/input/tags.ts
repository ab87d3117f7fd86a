/** The part of a file's name that may say which machine the file is from. */

/** Words in a file's name that describe its content or its extension, and not a host. */
const CONTENT_WORD =
  /^(?:dmesg|kern(?:el)?|kmsg|syslog|messages|journal(?:ctl)?|nvidia|smi|nvsmi|bug|report|lspci|lscpu|lstopo|numactl|uname|ib(?:stat|v|dev2netdev)|devinfo|topo(?:logy)?|nvlink|p2p|query|xid|lldp(?:ctl|cli)?|keyvalue|var|tmp|logs?|txt|out(?:put)?|err|xml|json0?|csv|gz|xz|tgz|tar|zip|old|[a-z]|[nvxt]{2,6})$/i;

/** `kern.log.1`, `dmesg.2.gz` and `messages-20260301`. */
const ROTATION = /(?<=[a-z])(?:\.\d{1,2}|-\d{8})(?=(?:\.gz|\.xz)?$)/;

/** `n1` for `n1/dmesg.txt` and for `lspci-vvv-n1.txt`; `null` for `kern.log.1`. */
export function tagOfFile(path: string): string | null {
  // Words are at the even indexes, and the separators between them at the odd ones.
  const pieces = path.replace(ROTATION, "").split(/([/._ -]+)/);
  const kept = pieces.flatMap((word, at) =>
    at % 2 === 0 && word !== "" && !CONTENT_WORD.test(word) ? [pieces[at - 1] ?? "", word] : []
  );
  return kept.slice(1).join("") || null;
}

/** What people put before and after a host's name, in the name of a file of LLDP neighbours. */
const LLDP_FILE_WORD =
  /^(?:lldp(?:ctl|cli|d)?|show|neigh(?:bou?rs?)?|details?|summary|plain|json0?|keyvalue|kv|xml|te?xt|log|(?:std)?(?:out|err)|output|gz|xz|tgz|tar|zip|)$/i;
const DATE = /(?:^|[._ -])20\d\d-?[01]\d-?[0-3]\d(?:[T_-][\d:-]{4,8}Z?)?(?![^._ -])/;
/** As in `lldpctl_-f_json`. */
const FORMAT_OPTION = /[_ ]-f(?=[_ ])/;
const SOSREPORT = /^sosreport-(.+?)-(?:\d{6,}-)?20\d\d-\d\d-\d\d/;

/**
 * The possible host names in a path, the last first: `n1` and `rack2` for `rack2/lldp-n1.txt`.
 * Unlike in a tag, no inner word is removed, so each can be compared with a snapshot's host name.
 */
export function hostsInPath(path: string): string[] {
  return path.split("/").reverse().flatMap((name) => {
    const withoutDate = (SOSREPORT.exec(name)?.[1] ?? name).replace(DATE, "");
    const pieces = withoutDate.replace(FORMAT_OPTION, "").split(/([._ -]+)/);
    const isHostWord = (word: string, at: number) => at % 2 === 0 && !LLDP_FILE_WORD.test(word);
    const host = pieces.slice(pieces.findIndex(isHostWord), pieces.findLastIndex(isHostWord) + 1)
      .join("");
    return host === "" ? [] : [host];
  });
}
