/**
 * Removes the prefixes of loggers and launchers whose form is not known in advance. If a known
 * format starts in the middle of a line, and other lines share the text before it, that text is a
 * prefix.
 */
import { unique } from "../../base/lists.ts";
import { isBlank, type Line } from "../../decode/line.ts";
import { KERNEL_MESSAGE_START } from "../../decode/tools/dmesg.ts";
import { ISO_TIME, SYSLOG_TIME } from "../../model/wall_time.ts";
import type { Sender } from "../section.ts";
import { tagOfFile } from "../tags.ts";
import { isSpecificHostName, startsAsKernelLine, type Unwrapped } from "./known_prefixes.ts";

/** Whether a known format starts with this text. `next` is the line after it. */
export type IsStart = (text: string, next: string) => boolean;

const MAX_PREFIX_LENGTH = 200;
const MAX_CANDIDATES = 16;

/** No prefix is indented this far. Such a line continues a field, and may quote anything. */
const DEEP_INDENT = /^ {16}/;

/**
 * A prefix ends after a space, or at `|`, `]`, `)`, `>` or `:` with the text directly after it. It
 * never ends inside a bus id or a time.
 */
const PREFIX_END =
  /\S[ \t]|(?:[|\])>]|(?<![\da-f]):|:(?![\da-f]{2}[:.])|(?<=:\d{1,3}):(?=[\da-f]{2}:\w\w\.))/g;

/** pdsh and clush write `n1: `, and `srun --label` writes ` 0: `. */
const HOST_LABEL = /^ {0,8}([a-z\d][\w.-]{0,252}|[A-Z][\w.-]{0,250}\d[\w.-]{0,250}):[ \t]/;
/**
 * The rank labels of mpirun and torchrun. They precede each write, even in the middle of a line.
 */
const RANK_LABEL = /^\[(?:\d+,\d+|(?:default|rank)?\d{1,6})\](?:<std\w+>)?:?/;
/** grep's prefix when it searches several files: the file's name, and with `-n` the line number. */
const GREP_LABEL = /^([\w./~-]*[A-Za-z][\w./~-]*):(?:[1-9]\d*:(?![01][\da-f]\.[0-7]\s)|(?=\S))/;

const TIME = RegExp(`${ISO_TIME}|${SYSLOG_TIME}`);
const WORD = /[\p{L}\d][\p{L}\d_.-]*/gu;
const LEVEL_OR_STREAM =
  /(?:\w+\.)?(?:trace|debug|info|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|emerg|fatal)|std(?:out|err)/
    .source;
const ADDRESS = /(?:\d+\.){3}\d+/.source;
/**
 * Words that vary between the lines of one machine, such as levels and ids, and so name no host.
 */
const NOT_A_NAME = RegExp(
  `^(?:${LEVEL_OR_STREAM}|[IWEF]\\d{0,8}|[\\da-f-]{8,}|(?!${ADDRESS}$)\\d.*)$`,
  "i",
);
/** A shorter list for pdsh-style labels, since hosts have names such as `w1` and `a100-001`. */
const NOT_A_HOST = RegExp(
  `^(?:${LEVEL_OR_STREAM}|[IWEF](?:\\d{8})?|[\\da-f]{12,}|(?!${ADDRESS}$)[\\d._-]+)$`,
  "i",
);

/** Takes one prefix off each line that has one. `null` when none has. */
export function removeSharedPrefixes(lines: readonly Line[], isStart: IsStart): Unwrapped[] | null {
  const keys = findPrefixKeys(lines.filter((line) => !line.writer && !isBlank(line)), isStart);
  if (keys.size === 0) return null;
  const prefixes = lines.map(({ text, writer }) =>
    writer ? undefined : candidatePrefixes(`${text} `).find((it) => keys.has(keyOf(it)))
  );
  const senderOf = senderFinder(unique(prefixes).filter((it) => it !== undefined));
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
function candidatePrefixes(text: string): string[] {
  const start = text.slice(0, MAX_PREFIX_LENGTH).split(/["{]/, 1)[0] ?? "";
  const matches = [...start.matchAll(PREFIX_END)].slice(0, MAX_CANDIDATES);
  // Punctuation followed by a space gives two candidates: without the space, and with it.
  const ends = matches.flatMap(({ index, 0: mark }) =>
    /^[|\])>:][ \t]/.test(mark) ? [index + 1, index + 2] : [index + mark.length]
  );
  const grepEnd = GREP_LABEL.exec(start)?.[0].length;
  const allEnds = grepEnd ? [grepEnd, ...ends.filter((end) => end > grepEnd)] : ends;
  return allEnds.map((end) => start.slice(0, end));
}

/**
 * A key that is equal for all the prefixes of one logger. Much other text looks like a host label,
 * so labels share a key only if they differ just in their numbers. A host that printed nothing but
 * an error is then recognised by the labels of the others.
 */
function keyOf(prefix: string): string {
  if (HOST_LABEL.exec(prefix)?.[0] === prefix) return prefix.trimStart().replace(/\d+/g, "0");
  return prefix.replace(TIME, "0")
    .replace(WORD, (word) => /\d/.test(word) || NOT_A_NAME.test(word) ? "0" : word)
    .replace(/\s+/g, " ")
    .replace(/^ |(?<=[[(]) | (?=[\])])/g, "");
}

function findPrefixKeys(lines: readonly Line[], isStart: IsStart): Set<string> {
  const keys = new Set<string>();
  const triedShapes = new Set<string>();
  lines.forEach(({ text }, at) => {
    // Most lines of a large log differ from an earlier one only in their numbers.
    const shape = HOST_LABEL.test(text)
      ? text
      : text.slice(0, 2 * MAX_PREFIX_LENGTH).replace(/\d\w*/g, "0");
    if (triedShapes.has(shape)) return;
    triedShapes.add(shape);
    const prefix = prefixIn(text, lines[at - 1]?.text ?? "", lines[at + 1]?.text ?? "", isStart);
    if (prefix !== undefined) keys.add(keyOf(prefix));
  });
  return keys;
}

/** The outermost prefix of a line in the middle of which a known format starts. */
function prefixIn(
  text: string,
  previous: string,
  next: string,
  isStart: IsStart,
): string | undefined {
  if (isStart(text, next) || KERNEL_MESSAGE_START.test(text) || DEEP_INDENT.test(text)) return;
  // A space after the closing punctuation belongs to the prefix.
  const candidates = candidatePrefixes(text).filter((it) =>
    /\s$/.test(it) || text[it.length] !== " "
  );
  const beforeKnownText = candidates.filter(({ length }) => {
    const rest = text.slice(length);
    return startsAsKernelLine(rest) || isStart(rest, next.slice(length));
  });
  const isBeforeKernelLine = (prefix: string) => startsAsKernelLine(text.slice(prefix.length));
  const endsInPunctuation = (prefix: string) => /[|\])>:]\s?$/.test(prefix);
  const isOnAdjacentLine = (prefix: string) =>
    [previous, next].some((adjacent) =>
      candidatePrefixes(`${adjacent} `).some((other) => keyOf(other) === keyOf(prefix))
    );
  const prefix = beforeKnownText.find(isBeforeKernelLine) ??
    beforeKnownText.find(endsInPunctuation) ?? beforeKnownText.find(isOnAdjacentLine);
  if (prefix === undefined) return;
  // A leading label is removed by itself. The rest of the prefix goes in the next round.
  const label = HOST_LABEL.exec(prefix)?.[0] ?? GREP_LABEL.exec(text)?.[0] ??
    candidates.find((it) => it.trimEnd() === RANK_LABEL.exec(text)?.[0]);
  return label ?? prefix;
}

/**
 * Returns a function that gives the sender of a prefix. For a prefix that is not a label, the tag
 * is the first word that varies among the prefixes of the same form, since that may be a host's
 * name.
 */
function senderFinder(
  prefixes: readonly string[],
): (prefix: string) => Partial<Sender> | undefined {
  const namesIn = (prefix: string) =>
    (prefix.replace(TIME, "").match(WORD) ?? []).filter((word) => !NOT_A_NAME.test(word));
  const formOf = (prefix: string) => keyOf(prefix).replace(WORD, "0");
  const varyingIndexByForm = new Map(
    [...Map.groupBy(prefixes, formOf)].map(([form, prefixesOfForm]) => {
      const [first = [], ...others] = prefixesOfForm.map(namesIn);
      return [form, first.findIndex((name, at) => others.some((names) => names[at] !== name))];
    }),
  );
  return (prefix) => {
    const [whole, host = ""] = HOST_LABEL.exec(prefix) ?? [];
    if (whole === prefix) {
      return /^\d+$/.test(host) || (isSpecificHostName(host) && !NOT_A_HOST.test(host))
        ? { host }
        : {};
    }
    if (RANK_LABEL.test(prefix)) return { tag: /(\d+)\]/.exec(prefix)?.[1] };
    // The pattern needs a character after the colon.
    const file = GREP_LABEL.exec(`${prefix}x`)?.[1];
    return {
      tag: file ? tagOfFile(file) : namesIn(prefix)[varyingIndexByForm.get(formOf(prefix)) ?? -1],
    };
  };
}
