/** Finds the format of each section, and decodes each run of a command by itself. */
import { InputError, LineError } from "../base/errors.ts";
import type { Topic, Unread } from "../base/evidence.ts";
import { enforce } from "../base/limits.ts";
import { present, unique } from "../base/lists.ts";
import type { Decoded, Format, FormatInfo, Problem } from "../decode/format.ts";
import { ALL_FORMATS, formatAt, FORMATS, topicsOfFormat } from "../decode/formats.ts";
import { isBlank, type Line } from "../decode/line.ts";
import { withSourceTopics } from "../decode/snapshot/source_topics.ts";
import { decodeKernelLog, isKernelLine, KERNEL_LOG } from "../decode/tools/dmesg.ts";
import type { Facts } from "../model/source_facts.ts";
import { type Part, snapshotPart } from "./part.ts";
import { type Section, senderOf } from "./section.ts";

/** How many of a section's unrecognised lines are quoted in the report. */
const MAX_QUOTED_LINES = 3;
const MAX_QUOTE_LENGTH = 120;

/** The output of one run of a command. */
interface Run {
  readonly format: Format;
  readonly section: Section;
}

/** A damaged section does not throw. It becomes a part with a `failure`. */
export function decodeSections(sections: readonly Section[]): Part[] {
  const bySender = Map.groupBy(
    sections,
    ({ origin, host, loggedHost, tag }) => [origin, host, loggedHost, tag].join("\n"),
  );
  let count = 0;
  const parts = [...bySender.values()].flatMap((sectionsOfSender) => {
    const split = sectionsOfSender.map(splitByFormat);
    // A command's output can come in pieces, as when it is run once for each device.
    const piecesByFormat = Map.groupBy(split.flatMap(({ runs }) => runs), ({ format }) => format);
    const runs = [...piecesByFormat.values()].flatMap(splitAtRepeats);
    enforce("outputs of commands", count += runs.length);
    return [
      ...runs.map(decodeRun),
      ...kernelLogPart(split.map(({ forKernel }) => forKernel)),
      ...strayEvidencePart(split.map(({ strays }) => strays)),
    ];
  });
  return parts.length > 0 ? [...parts, ...[...bySender.values()].flatMap(emptyAnswers)] : [];
}

/** For some commands, printing nothing is an answer. */
function emptyAnswers(sections: readonly Section[]): Part[] {
  const byCommand = Map.groupBy(sections, ({ command }) => command);
  return [...byCommand].flatMap(([command, outputs]) => {
    const format = FORMATS.find(({ whenEmpty }) => whenEmpty?.test(command));
    const [first] = outputs;
    // In a bug report, a section's first line repeats its command.
    const isEmpty = (line: Line) => isBlank(line) || line.text.trimEnd().endsWith(command);
    if (!format || !first || !outputs.every(({ lines }) => lines.every(isEmpty))) return [];
    return [decodeRun({ format, section: { ...first, lines: [] } })];
  });
}

interface Split {
  readonly runs: readonly Run[];
  /** The input for the kernel log's decoder: all lines except those that a format `keeps`. */
  readonly forKernel: Section;
  /** Lines that look like a format's evidence, but are outside any text of that format. */
  readonly strays: Section;
}

function splitByFormat(section: Section): Split {
  const { lines, command } = section;
  const candidates: { format: Format; lines: Line[] }[] = [];
  let nextNonBlank = 0;
  lines.forEach((line, at) => {
    const current = candidates.at(-1);
    if (isBlank(line) || current?.format.keeps?.test(line.text)) return current?.lines.push(line);
    if (isKernelLine(line)) return;
    nextNonBlank = Math.max(nextNonBlank, at + 1);
    while (nextNonBlank < lines.length && !lines[nextNonBlank]?.text.trim()) nextNonBlank++;
    const format = formatAt(line.text, lines[nextNonBlank]?.text ?? "", command);
    if (format && format !== current?.format) candidates.push({ format, lines: [line] });
    else current?.lines.push(line);
  });
  const runs = candidates.filter(({ format: { signature }, lines }) =>
    !signature || lines.some(({ text }) => signature.test(text))
  );
  const formatOf = new Map<Line, Format>();
  for (const { format, lines } of runs) for (const line of lines) formatOf.set(line, format);
  const isStray = (line: Line) => {
    if (line.writer || formatOf.get(line)?.keeps?.test(line.text)) return false;
    const owner = FORMATS.find(({ evidence }) => evidence?.some(([it]) => it.test(line.text)));
    return owner && owner.evidence !== formatOf.get(line)?.evidence && !isKernelLine(line);
  };
  return {
    runs: runs.map(({ format, lines }) => ({ format, section: { ...section, lines } })),
    forKernel: { ...section, lines: lines.filter((it) => !formatOf.get(it)?.keeps?.test(it.text)) },
    strays: { ...section, lines: lines.filter(isStray) },
  };
}

/**
 * Joins the pieces of one format, and splits them where the command was run again. Runs with
 * identical text are kept once.
 */
function splitAtRepeats(pieces: readonly Run[]): Run[] {
  const runs: (Run & { lines: Line[] })[] = [];
  const keys = new Set<string>();
  for (const { format, section } of pieces) {
    section.lines.forEach((line, at) => {
      const key = format.uniqueKey?.(line.text, section.lines[at + 1]?.text ?? "");
      if (runs.length === 0 || (key !== undefined && keys.has(key))) {
        runs.push({ format, section, lines: [] });
        keys.clear();
      }
      if (key !== undefined) keys.add(key);
      runs.at(-1)?.lines.push(line);
    });
  }
  const textOf = ({ lines }: { lines: Line[] }) => lines.map(({ text }) => text).join("\n").trim();
  const firstByText = () => [...Map.groupBy(runs, textOf).values()].map(([first]) => first);
  const distinct = runs.length === 1 ? runs : present(firstByText());
  return distinct.map(({ format, section, lines }, at) => {
    const origin = at === 0 ? section.origin : `${section.origin} from line ${lines[0]?.number}`;
    return { format, section: { ...section, origin, lines } };
  });
}

function partOf(format: FormatInfo, section: Section, facts: readonly Facts[]): Part {
  const rank = ALL_FORMATS.indexOf(format);
  return { name: section.origin, sender: senderOf(section), rank, facts };
}

export function decodeRun({ format, section }: Run): Part {
  const { origin, lines, command } = section;
  try {
    const decoded = format.decode(lines.map(({ text }) => text), command);
    return "files" in decoded
      ? { ...snapshotPart(origin, decoded), sender: senderOf(section) }
      : partOf(format, section, [withSourceTopics(withUnread(decoded, section), topicsOfFormat)]);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const failure = describeError(error, lines);
    const source = { name: format.name, status: "error", detail: `${origin}: ${failure}` } as const;
    const unread = [{ topics: format.topics, reason: `${source.detail}; that part is left out` }];
    return { ...partOf(format, section, [{ sources: [source], functions: [], unread }]), failure };
  }
}

/**
 * Formats an error with the file's line number. A decoder counts only the lines that it was given.
 */
export function describeError(error: InputError, lines: readonly Line[]): string {
  if (!(error instanceof LineError)) return error.message;
  // topo's own JSON is passed as one `Line`, so its line numbers are already those of the file.
  const number = lines.length > 1 ? (lines[error.line - 1] ?? lines.at(-1))?.number : error.line;
  return `line ${number}: ${error.problem}`;
}

/** All the kernel logs of one host in one file become a single part. */
function kernelLogPart(sections: readonly Section[]): Part[] {
  const facts = sections.flatMap((section) =>
    decodeKernelLog(section.lines, section.command).map((it) => withUnread(it, section))
  );
  return sections[0] && facts.length > 0 ? [partOf(KERNEL_LOG, sections[0], facts)] : [];
}

/** Reports stray evidence as not understood, so that no check of its topics can pass. */
function strayEvidencePart(strays: readonly Section[]): Part[] {
  const lines = strays.flatMap(({ lines }) => lines);
  if (!strays[0] || lines.length === 0) return [];
  const rows = FORMATS.flatMap(({ evidence = [] }) => evidence);
  const problems = lines.map(({ text }, at): Problem => ({
    line: at + 1,
    topics: rows.filter(([pattern]) => pattern.test(text)).map(([, topic]) => topic),
  }));
  const facts = withUnread({ sources: [], functions: [], problems }, { ...strays[0], lines });
  return [{ ...partOf(KERNEL_LOG, strays[0], [facts]), rank: ALL_FORMATS.length }];
}

/** Turns a decoder's problems into `unread` entries that name the file and the line. */
function withUnread({ problems = [], ...facts }: Decoded, { origin, lines }: Section): Facts {
  if (problems.length === 0) return facts;
  const describe = ({ line, topics, reason }: Problem): Unread => {
    const { number, text = "" } = lines[line - 1] ?? {};
    const quoted = JSON.stringify(text.trim().replace(/\s+/g, " ").slice(0, MAX_QUOTE_LENGTH));
    return {
      topics,
      reason: `${origin}: line ${number}: ${reason ?? `${quoted} was not understood`}`,
    };
  };
  const unquoted = problems.slice(MAX_QUOTED_LINES);
  const topics: Topic[] = unique(unquoted.flatMap(({ topics }) => topics));
  const summary = {
    topics,
    reason: `${origin}: ${unquoted.length} more such lines were not understood`,
  };
  const unread = unquoted.length > 1
    ? [...problems.slice(0, MAX_QUOTED_LINES).map(describe), summary]
    : problems.map(describe);
  return { ...facts, unread };
}
