/** Splits a text into the outputs of single commands, and removes the prefixes from their lines. */
import { enforce } from "../base/limits.ts";
import { present, unique } from "../base/lists.ts";
import { formatAt, LOOK_ALIKES } from "../decode/formats.ts";
import { isBlank, type Line } from "../decode/line.ts";
import { startsLldpLine } from "../decode/lldp/lldpctl.ts";
import { parseWallTime } from "../model/wall_time.ts";
import { BUG_REPORT_START, splitBugReports } from "./containers/bug_report.ts";
import { isHeading, splitAtHeadings } from "./containers/headings.ts";
import { isPromptOrFence, splitAtPrompts } from "./containers/ticket.ts";
import { unwrapJsonRecords } from "./lines/json_records.ts";
import { hasKnownPrefix, removeKnownPrefixes, type Unwrapped } from "./lines/known_prefixes.ts";
import { removeSharedPrefixes } from "./lines/shared_prefixes.ts";
import { joinWrappedLines } from "./lines/wrapping.ts";
import type { Section, Sender } from "./section.ts";

/** Each round removes one layer, a container or a prefix. No real text has more layers. */
const MAX_ROUNDS = 10;

const startsKnownText = (text: string, next: string) =>
  formatAt(text, next, "") !== undefined || BUG_REPORT_START.test(text) || isHeading(text) ||
  LOOK_ALIKES.some(({ starts }) => starts?.test(text)) || startsLldpLine(text);

const startsNewLine = (text: string) =>
  startsKnownText(text, "") || isPromptOrFence(text) ||
  (!text.startsWith(">") && hasKnownPrefix(text));

export function sectionsOf(given: Section, round = 0): Section[] {
  if (round === MAX_ROUNDS) return [given];
  if (given.isVerbatim) {
    const lines = removeKnownPrefixes(given.lines)?.map(({ line }) => line);
    return [{ ...given, lines: lines ?? given.lines }];
  }
  const section = { ...given, lines: joinWrappedLines(withoutIndent(given.lines), startsNewLine) };
  const inner = splitAtHeadings(section) ?? splitBugReports(section) ?? splitAtPrompts(section) ??
    removePrefixes(section);
  return inner?.flatMap((it) => sectionsOf(it, round + 1)) ?? [section];
}

/** Markdown marks a block of code by indenting it. */
function withoutIndent(lines: readonly Line[]): readonly Line[] {
  let indent = Infinity;
  for (const line of lines) {
    if (!isBlank(line)) indent = Math.min(indent, line.writer ? 0 : line.text.search(/[^ ]/));
    if (indent === 0) return lines;
  }
  return lines.map((line) => ({ ...line, text: line.text.slice(indent) }));
}

/** `null` when no line has a prefix. */
function removePrefixes(section: Section): Section[] | null {
  const { lines } = section;
  const unwrapped = unwrapJsonRecords(lines) ?? removeKnownPrefixes(lines) ??
    removeSharedPrefixes(lines, startsKnownText);
  return unwrapped &&
    splitBySender(section, unwrapped).map((it) => ({ ...it, lines: withOldestFirst(it.lines) }));
}

const nameOf = (sender?: Partial<Sender>) => sender?.host ?? sender?.loggedHost ?? sender?.tag;

function splitBySender(section: Section, unwrapped: readonly Unwrapped[]): Section[] {
  const names = unique(present(unwrapped.map(({ sender }) => nameOf(sender))));
  enforce("hosts", names.length);
  const hasSeveralSenders = names.length > 1;
  const sectionFor = (
    sender: Partial<Sender> | undefined,
    lines: readonly Unwrapped[],
  ): Section => ({
    ...section,
    // A log with the lines of several hosts is a central one, whichever host it was read on.
    host: sender?.host ?? (hasSeveralSenders ? sender?.loggedHost : null) ?? section.host,
    loggedHost: sender?.loggedHost ?? section.loggedHost,
    tag: (hasSeveralSenders ? sender?.tag : null) ?? section.tag,
    lines: lines.map(({ line }) => line),
  });
  const firstSender = unwrapped.find((it) => nameOf(it.sender))?.sender;
  // Under one host's heading, a host label, as on an error, applies only to its own lines.
  const isLabelUnderHeading = Boolean(section.host && firstSender?.host);
  if (!hasSeveralSenders && !isLabelUnderHeading) return [sectionFor(firstSender, unwrapped)];

  let previous: Unwrapped | undefined;
  const attributed = unwrapped.map((current) => {
    if (previous && isContinuation(current, previous)) {
      return { ...current, sender: previous.sender };
    }
    previous = current;
    return current;
  });
  return [...Map.groupBy(attributed, ({ sender }) => nameOf(sender)).values()]
    .map((lines, at) => ({
      ...sectionFor(lines[0]?.sender, lines),
      prompt: at === 0 ? section.prompt : undefined,
    }));
}

/**
 * Two kinds of indented line have no prefix of their own: the later lines of a kernel message, and
 * the rest of a labelled line that a carriage return has split.
 */
function isContinuation({ line, sender }: Unwrapped, previous: Unwrapped): boolean {
  if (sender || line.writer || !/^\s+\S/.test(line.text)) return false;
  if (previous.line.writer) return true;
  return Boolean(previous.sender?.host) && !/^\s*\S+:\s/.test(line.text);
}

/** Reverses a log that a viewer shows newest first. Kernel logs are left to their own decoder. */
function withOldestFirst(lines: readonly Line[]): readonly Line[] {
  if (lines.some(({ writer }) => writer)) return lines;
  const stamps = unique(present(lines.map(({ wallTime }) => wallTime)));
  const seconds = stamps.map((stamp) => parseWallTime(stamp)?.seconds ?? NaN);
  const isFalling = seconds.length > 2 &&
    seconds.every((second, at) => at === 0 || second < (seconds[at - 1] ?? NaN));
  return isFalling ? lines.toReversed() : lines;
}
