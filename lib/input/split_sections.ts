/** Cuts a text into the outputs of single commands, and takes off all that stands around their lines. */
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

/** Each round takes off one layer: a container or a prefix. No real text has more. */
const MAX_ROUNDS = 10;

const isStart = (text: string, next: string) =>
  formatAt(text, next, "") !== undefined || BUG_REPORT_START.test(text) || isHeading(text) ||
  LOOK_ALIKES.some(({ starts }) => starts?.test(text)) || startsLldpLine(text);

const beginsALine = (text: string) =>
  isStart(text, "") || isPromptOrFence(text) || (!text.startsWith(">") && hasKnownPrefix(text));

export function sectionsOf(given: Section, round = 0): Section[] {
  if (round === MAX_ROUNDS) return [given];
  if (given.isVerbatim) {
    const lines = removeKnownPrefixes(given.lines)?.map(({ line }) => line);
    return [{ ...given, lines: lines ?? given.lines }];
  }
  const section = { ...given, lines: joinWrappedLines(withoutIndent(given.lines), beginsALine) };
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
    removeSharedPrefixes(lines, isStart);
  return unwrapped &&
    splitBySender(section, unwrapped).map((it) => ({ ...it, lines: oldestFirst(it.lines) }));
}

const nameOf = (sender?: Partial<Sender>) => sender?.host ?? sender?.loggedHost ?? sender?.tag;

function splitBySender(section: Section, unwrapped: readonly Unwrapped[]): Section[] {
  const names = unique(present(unwrapped.map(({ sender }) => nameOf(sender))));
  enforce("hosts", names.length);
  const from = (sender: Partial<Sender> | undefined, own: readonly Unwrapped[]): Section => ({
    ...section,
    // A log with the lines of several hosts is a central one, whichever host it was read on.
    host: sender?.host ?? (names.length > 1 ? sender?.loggedHost : null) ?? section.host,
    loggedHost: sender?.loggedHost ?? section.loggedHost,
    tag: (names.length > 1 ? sender?.tag : null) ?? section.tag,
    lines: own.map(({ line }) => line),
  });
  const only = unwrapped.find((it) => nameOf(it.sender))?.sender;
  // Under one host's heading, another host's label, such as that of an error, names only its own lines.
  if (names.length < 2 && !(section.host && only?.host)) return [from(only, unwrapped)];

  // The later lines of a kernel's message have no prefix of their own. Nor has the rest of a labelled
  // line that a carriage return has split.
  let previous: Unwrapped | undefined;
  const attributed = unwrapped.map((it) => {
    const continues = !it.sender && !it.line.writer && /^\s+\S/.test(it.line.text) &&
      (previous?.line.writer || (previous?.sender?.host && !/^\s*\S+:\s/.test(it.line.text)));
    return continues ? { ...it, sender: previous?.sender } : previous = it;
  });
  return [...Map.groupBy(attributed, ({ sender }) => nameOf(sender)).values()]
    .map((own, at) => ({
      ...from(own[0]?.sender, own),
      prompt: at === 0 ? section.prompt : undefined,
    }));
}

/** A log viewer may show the newest line first. The kernel's lines are put in order later, by more rules. */
function oldestFirst(lines: readonly Line[]): readonly Line[] {
  if (lines.some(({ writer }) => writer)) return lines;
  const stamps = unique(present(lines.map(({ wallTime }) => wallTime)));
  const seconds = stamps.map((stamp) => parseWallTime(stamp)?.seconds ?? NaN);
  const isFalling = seconds.length > 2 &&
    seconds.every((second, at) => at === 0 || second < (seconds[at - 1] ?? NaN));
  return isFalling ? lines.toReversed() : lines;
}
