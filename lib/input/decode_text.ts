/** Cuts a text into sections, finds the format of each, and decodes each by itself. */
import { InputError, LineError } from "../base/errors.ts";
import type { Format } from "../decode/format.ts";
import { FORMATS, LOOK_ALIKES } from "../decode/formats.ts";
import { linesOf, textOf } from "../decode/text.ts";
import { TOPO_JSON } from "../decode/topo_json.ts";
import { splitByHost } from "./containers/hosts.ts";
import { splitAtPrompts, unquote } from "./containers/ticket.ts";
import { type Part, snapshotPart } from "./part.ts";
import { concatenate, type Section, slice } from "./section.ts";

/** Throws when the file holds no known format. A damaged section becomes a part that has failed. */
export function decodeFile(origin: string, bytes: Uint8Array, command = ""): Part[] {
  const text = textOf(bytes);
  const file = { origin, host: null, command, lineNumbers: [] };
  // What topo wrote itself is nearly always untouched, and a fleet reads thousands of these.
  if (/^\{\s*"/.test(text) && /[\]}]\s*\}\s*$/.test(text.slice(-16))) {
    return [decodeSection(TOPO_JSON, { ...file, lines: [text] })];
  }
  const lines = linesOf(text);
  const whole = unquote({ ...file, lines, lineNumbers: lines.map((_, at) => at + 1) });
  const startsFormat = (line: string, next: string) => formatAt(line, next, "") !== undefined;
  const parts = splitByHost(whole, startsFormat).flatMap(decodeOneHost);
  if (parts.length > 0) return parts;

  const [, advice] = LOOK_ALIKES.find(([pattern]) => lines.some((it) => pattern.test(it))) ?? [];
  const accepted = FORMATS.map(({ madeBy }) => madeBy).join("; ");
  throw new InputError(
    advice ?? `not a format that topo reads; it takes the output of ${accepted}`,
  );
}

function formatAt(line: string, next: string, command: string): Format | undefined {
  return FORMATS.find((format) => format.starts(line, next, command));
}

function decodeOneHost(section: Section): Part[] {
  const found = Map.groupBy(splitAtPrompts(section).flatMap(splitByFormat), ([format]) => format);
  return [...found].flatMap(([format, runs]) => {
    const [first, ...rest] = runs.map(([, run]) => run)
      .filter(({ lines }) => lines.some((line) => format.signature?.test(line) ?? true));
    return first ? [decodeSection(format, concatenate(first, rest))] : [];
  });
}

function splitByFormat(section: Section): [Format, Section][] {
  const { lines, command } = section;
  const starts: { format: Format; at: number }[] = [];
  const filled = lines.flatMap((line, at) => /\S/.test(line) ? [at] : []);
  filled.forEach((at, index) => {
    const format = formatAt(lines[at] ?? "", lines[filled[index + 1] ?? -1] ?? "", command);
    if (format && format !== starts.at(-1)?.format) starts.push({ format, at });
  });
  return starts.map(({ format, at }, index) => [format, slice(section, at, starts[index + 1]?.at)]);
}

function decodeSection(format: Format, section: Section): Part {
  const { origin, host, lines, lineNumbers, command } = section;
  const part = { name: origin, label: host, rank: FORMATS.indexOf(format) };
  try {
    const decoded = format.decode(lines, command);
    return "files" in decoded
      ? { ...snapshotPart(origin, decoded), label: host }
      : { ...part, facts: [decoded] };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const failure = error instanceof LineError
      ? `line ${lineNumbers[error.line - 1] ?? error.line}: ${error.problem}`
      : error.message;
    const source = { name: format.name, status: "error", detail: `${origin}: ${failure}` } as const;
    return { ...part, facts: [{ sources: [source], functions: [] }], failure };
  }
}
