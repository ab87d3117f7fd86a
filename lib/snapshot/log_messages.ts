/** Matches the lines of a node's logs against the message tables in `catalog/messages/`. */
import { type BusId, parseBusId } from "../base/bus_id.ts";
import { PatternIndex } from "../base/pattern_index.ts";
import { type Speaker, UNKNOWN_ERROR } from "../catalog/messages/message.ts";
import { MESSAGES, SPEAKERS } from "../catalog/messages/speakers.ts";

export interface MessageLine {
  readonly kind: "message";
  readonly id: string;
  readonly busId: BusId | null;
  /** The named groups of the row's pattern. */
  readonly values: Readonly<Record<string, string>>;
  readonly speaker: Speaker;
  /** The ids of the earlier messages that this one resolves. */
  readonly ends: readonly string[];
  readonly isHarmless: boolean;
  /** The whole message, and how many lines it took. */
  readonly text: string;
  readonly lineCount: number;
  /** The part of the text that the row's pattern matched. `null` when no row matches. */
  readonly known: string | null;
}

const ONE_LINE_ROWS = new PatternIndex(MESSAGES.filter(({ isMultiLine }) => !isMultiLine));
const MULTI_LINE_ROWS = new PatternIndex(MESSAGES.filter(({ isMultiLine }) => isMultiLine));

export const MAX_MESSAGE_LINES = 4;

/** /dev/kmsg and rsyslog write the breaks in a message as escapes. */
const LINE_BREAK = /(?:\\x0a|#012|\n)\s*(?:NVRM:\s*)?/g;

const BUS_ID = /\b[\da-f]{4,8}:[\da-f]{2}:[01][\da-f]\.[0-7]\b/i;
/** The end of a bus id. Searching for it is quicker, since few characters of a line can start it. */
const BUS_ID_END = /\.[0-7]\b(?<=:[01][\da-f]..)/i;
const findBusId = (text: string) => BUS_ID_END.test(text) ? BUS_ID.exec(text)?.[0] : undefined;

const DRIVERS = SPEAKERS.filter((it) => it.drives);
/** Has one capture group for each of `DRIVERS`, in the same order. */
const DRIVER_PREFIX = RegExp(
  `^\\s*(?:${DRIVERS.map((it) => `(${it.prefix.source})`).join("|")})`,
);

/** Many logs have no levels, and NVIDIA's driver gives its errors the level of a warning. */
const ERROR_WORDS =
  /\b(?:error|fail(?:ed|ure)?|fatal|time(?:d )?out|unable|cannot|can.t|could not|should not|invalid|hung|hang|stuck|corrupt(?:ed)?)\b/i;
/** The kernel's KERN_ERR. Lower levels are more severe. */
const ERROR_LEVEL = 3;
const MAX_QUOTE_LENGTH = 200;

/** The driver that wrote a line, and the device that the line names. */
export function driverOf(text: string): { speaker: Speaker; busId: BusId | null } | null {
  const groups = DRIVER_PREFIX.exec(text);
  const speaker = groups && DRIVERS.find((_, index) => groups[index + 1]);
  if (!speaker) return null;
  const address = findBusId(text);
  return { speaker, busId: address ? parseBusId(address) : null };
}

/** The message that starts at the first of `lines`, if a row matches it. */
export function knownMessageIn(lines: readonly string[]): MessageLine | null {
  const [start = ""] = lines;
  // A healthy node's snapshot has only an empty record, and so never builds the indexes.
  if (start === "") return null;
  const isFromDriver = DRIVER_PREFIX.test(start);
  if (!isFromDriver && !ONE_LINE_ROWS.mayMatch(start) && !MULTI_LINE_ROWS.mayMatch(start)) {
    return null;
  }
  // Only a driver continues a message on further lines.
  const pieces = lines.slice(0, isFromDriver ? MAX_MESSAGE_LINES : 1)
    .map((line, index) => onOneLine(index === 0 ? line : `\n${line}`));
  const [first = ""] = pieces;
  const multiLine = isFromDriver
    ? MULTI_LINE_ROWS.matches(pieces.join("")).find(({ match }) => match.index < first.length)
    : undefined;
  const best = multiLine ?? ONE_LINE_ROWS.matches(first)[0] ?? MULTI_LINE_ROWS.matches(first)[0];
  if (!best) return null;

  const { row, match } = best;
  let text = first;
  let lineCount = 1;
  while (text.length < match.index + match[0].length) text += pieces[lineCount++];
  const { busId: address = findBusId(text), secret, ...groups } = match.groups ?? {};
  return {
    kind: "message",
    id: row.id,
    busId: parseBusId(address?.replaceAll("0x", "") ?? ""),
    values: Object.fromEntries(Object.entries(groups).filter(([, value]) => value !== undefined)),
    speaker: row.speaker,
    ends: row.ends ?? [],
    isHarmless: row.status === "harmless",
    text,
    lineCount,
    known: secret ? match[0].replace(secret, "redacted") : match[0],
  };
}

const onOneLine = (text: string) => text.replace(LINE_BREAK, " ").replace(/\s+/g, " ").trimEnd();

/** Quotes a driver's line that looks like an error. `level` is its log level, if the log has one. */
export function unknownErrorIn(text: string, level: number | null): MessageLine | null {
  const driver = driverOf(text);
  if (!driver) return null;
  const hasErrorLevel = level !== null && level <= ERROR_LEVEL;
  if (!hasErrorLevel && !ERROR_WORDS.test(text)) return null;
  const quote = text.replace(LINE_BREAK, " ").trim().slice(0, MAX_QUOTE_LENGTH);
  return {
    kind: "message",
    ...driver,
    id: UNKNOWN_ERROR.id,
    values: { part: quote },
    text: quote,
    lineCount: 1,
    known: null,
    ends: [],
    isHarmless: false,
  };
}

/** A key that repeats of one message share. Unknown errors that differ only in numbers share one. */
export function messageKey(
  { id, busId, values }: Pick<MessageLine, "id" | "busId" | "values">,
): string {
  const { part = "" } = values;
  return [id, busId, id === UNKNOWN_ERROR.id ? part.replace(/\b\w*\d\w*/g, "") : part].join();
}

/** The most distinct unknown errors that are kept from one log. */
export const MAX_UNKNOWN_ERRORS = 20;

/** Keeps only the driver's prefix, the bus id and the text that the row's pattern matched. */
export function redactedMessage({ text, known }: MessageLine): string {
  const start = `${DRIVER_PREFIX.exec(text)?.[0].trim() ?? ""} ${findBusId(text) ?? ""}`.trim();
  return `${start} ${known ?? "error (its text is redacted)"}`.trim();
}
