/**
 * Finds the prefix of a logger or a launcher that nobody has listed. Where something that topo reads
 * begins in the middle of a line, and other lines share what stands before it, that is a prefix.
 */
import { unique } from "../../base/lists.ts";
import { isBlank, type Line } from "../../decode/line.ts";
import { KERNEL_MESSAGE_START } from "../../decode/tools/dmesg.ts";
import { ISO_TIME, SYSLOG_TIME } from "../../model/wall_time.ts";
import type { Sender } from "../section.ts";
import { tagOfFile } from "../tags.ts";
import { isHostName, startsAsKernelLine, type Unwrapped } from "./known_prefixes.ts";

/** Whether something that topo reads begins with this text. */
export type IsStart = (text: string, next: string) => boolean;

const MAX_PREFIX = 200;
const MAX_CUTS = 16;

/** No prefix is indented this far. Such a line continues a field, and may quote anything. */
const DEEP_INDENT = /^ {16}/;

/** A prefix ends after a space, or at a mark with the text glued to it, but not inside a bus id or a time. */
const CUT =
  /\S[ \t]|(?:[|\])>]|(?<![\da-f]):|:(?![\da-f]{2}[:.])|(?<=:\d{1,3}):(?=[\da-f]{2}:\w\w\.))/g;

/** pdsh and clush write `n1: `, and `srun --label` writes ` 0: `. */
const HOST_LABEL = /^ {0,8}([a-z\d][\w.-]{0,252}|[A-Z][\w.-]{0,250}\d[\w.-]{0,250}):[ \t]/;
/** mpirun's and torchrun's, which stand before each write, also in the middle of a line. */
const RANK_LABEL = /^\[(?:\d+,\d+|(?:default|rank)?\d{1,6})\](?:<std\w+>)?:?/;
/** What grep writes before a line of one of several files: the file, and with `-n` the line's number. */
const GREP_LABEL = /^([\w./~-]*[A-Za-z][\w./~-]*):(?:[1-9]\d*:(?![01][\da-f]\.[0-7]\s)|(?=\S))/;

const TIME = RegExp(`${ISO_TIME}|${SYSLOG_TIME}`);
const WORD = /[\p{L}\d][\p{L}\d_.-]*/gu;
const LEVEL_OR_STREAM =
  /(?:\w+\.)?(?:trace|debug|info|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|emerg|fatal)|std(?:out|err)/
    .source;
const ADDRESS = /(?:\d+\.){3}\d+/.source;
/** Words that change from line to line of one machine. */
const NOT_A_NAME = RegExp(
  `^(?:${LEVEL_OR_STREAM}|[IWEF]\\d{0,8}|[\\da-f-]{8,}|(?!${ADDRESS}$)\\d.*)$`,
  "i",
);
/** Of a label, fewer words are ruled out, since hosts have names such as `w1` and `a100-001`. */
const NOT_A_HOST = RegExp(
  `^(?:${LEVEL_OR_STREAM}|[IWEF](?:\\d{8})?|[\\da-f]{12,}|(?!${ADDRESS}$)[\\d._-]+)$`,
  "i",
);

/** Takes one prefix off each line that has one. `null` when none has. */
export function removeSharedPrefixes(lines: readonly Line[], isStart: IsStart): Unwrapped[] | null {
  const keys = findKeys(lines.filter((line) => !line.writer && !isBlank(line)), isStart);
  if (keys.size === 0) return null;
  const prefixes = lines.map(({ text, writer }) =>
    writer ? undefined : prefixesOf(`${text} `).find((it) => keys.has(keyOf(it)))
  );
  const senderOf = sendersIn(unique(prefixes).filter((it) => it !== undefined));
  return lines.map((line, at) => {
    const prefix = prefixes[at];
    if (prefix === undefined) return { line };
    const rest = line.text.slice(prefix.length);
    const text = RANK_LABEL.test(prefix) ? rest.replaceAll(prefix.trimEnd(), "") : rest;
    const wallTime = TIME.exec(prefix)?.[0] ?? line.wallTime;
    return { line: { ...line, text, wallTime }, sender: senderOf(prefix) };
  });
}

/** Every beginning of a line that could be a prefix, the shortest first. */
function prefixesOf(text: string): string[] {
  const start = text.slice(0, MAX_PREFIX).split(/["{]/, 1)[0] ?? "";
  const ends = [...start.matchAll(CUT)].slice(0, MAX_CUTS).flatMap(({ index, 0: mark }) =>
    /^[|\])>:][ \t]/.test(mark) ? [index + 1, index + 2] : [index + mark.length]
  );
  const fromGrep = GREP_LABEL.exec(start)?.[0].length ?? 0;
  return [...fromGrep ? [fromGrep] : [], ...ends.filter((end) => end > fromGrep)].map((end) =>
    start.slice(0, end)
  );
}

/**
 * Equal for the lines of one logger. Much else looks like a host's label, so only the labels that differ
 * in their numbers share a key. That finds a host that printed nothing but an error.
 */
function keyOf(prefix: string): string {
  if (HOST_LABEL.exec(prefix)?.[0] === prefix) return prefix.trimStart().replace(/\d+/g, "0");
  return prefix.replace(TIME, "0").replace(
    WORD,
    (word) => /\d/.test(word) || NOT_A_NAME.test(word) ? "0" : word,
  )
    .replace(/\s+/g, " ").replace(/^ |(?<=[[(]) | (?=[\])])/g, "");
}

function findKeys(lines: readonly Line[], isStart: IsStart): Set<string> {
  const keys = new Set<string>();
  const tried = new Set<string>();
  lines.forEach(({ text }, at) => {
    // Most lines of a large log differ from an earlier one only in their numbers.
    const pattern = HOST_LABEL.test(text)
      ? text
      : text.slice(0, 2 * MAX_PREFIX).replace(/\d\w*/g, "0");
    if (tried.has(pattern)) return;
    tried.add(pattern);
    const next = lines[at + 1]?.text ?? "";
    if (isStart(text, next) || KERNEL_MESSAGE_START.test(text) || DEEP_INDENT.test(text)) return;
    const isShared = (prefix: string) =>
      [lines[at - 1]?.text ?? "", next].some((other) =>
        prefixesOf(`${other} `).some((it) => keyOf(it) === keyOf(prefix))
      );
    // Where a space follows a mark, the space belongs to the prefix.
    const candidates = prefixesOf(text).filter((it) => /\s$/.test(it) || text[it.length] !== " ");
    const found = candidates.filter((it) => {
      const rest = text.slice(it.length);
      return startsAsKernelLine(rest) || isStart(rest, next.slice(it.length));
    });
    const prefix = found.find((it) => startsAsKernelLine(text.slice(it.length))) ??
      found.find((it) => /[|\])>:]\s?$/.test(it)) ?? found.find(isShared);
    if (prefix === undefined) return;
    // What follows a label is another prefix, for the next round.
    const label = HOST_LABEL.exec(prefix)?.[0] ?? GREP_LABEL.exec(text)?.[0] ??
      candidates.find((it) => it.trimEnd() === RANK_LABEL.exec(text)?.[0]);
    keys.add(keyOf(label ?? prefix));
  });
  return keys;
}

/** Among prefixes of one form, the first name that differs may be that of a host. */
function sendersIn(prefixes: readonly string[]): (prefix: string) => Partial<Sender> | undefined {
  const namesIn = (prefix: string) =>
    (prefix.replace(TIME, "").match(WORD) ?? []).filter((word) => !NOT_A_NAME.test(word));
  const formOf = (prefix: string) => keyOf(prefix).replace(WORD, "0");
  const varying = new Map([...Map.groupBy(prefixes, formOf)].map(([form, alike]) => {
    const [first = [], ...others] = alike.map(namesIn);
    return [form, first.findIndex((name, at) => others.some((names) => names[at] !== name))];
  }));
  return (prefix) => {
    const [whole, host = ""] = HOST_LABEL.exec(prefix) ?? [];
    if (whole === prefix) {
      return /^\d+$/.test(host) || (isHostName(host) && !NOT_A_HOST.test(host)) ? { host } : {};
    }
    if (RANK_LABEL.test(prefix)) return { tag: /(\d+)\]/.exec(prefix)?.[1] };
    const file = GREP_LABEL.exec(`${prefix}x`)?.[1];
    return { tag: file ? tagOfFile(file) : namesIn(prefix)[varying.get(formOf(prefix)) ?? -1] };
  };
}
