/** Decodes one text into its contents: machines, network cables and benchmark tables. */
import { InputError } from "../base/errors.ts";
import { TOPICS } from "../base/evidence.ts";
import { ALL_FORMATS, LOOK_ALIKES } from "../decode/formats.ts";
import { SMALL_TEXT } from "../decode/json.ts";
import { isBlank, type Line, plainLine } from "../decode/line.ts";
import { decodeIbnetdiscover } from "../decode/tools/ibnetdiscover.ts";
import { decodeNcclTests } from "../decode/tools/nccl_tests.ts";
import { decodeNvbandwidth } from "../decode/tools/nvbandwidth.ts";
import { decodeP2pBandwidth } from "../decode/tools/p2p_bandwidth.ts";
import { TOPO_JSON } from "../decode/topo_json.ts";
import type { CopyRun } from "../model/copy_run.ts";
import type { Fabric } from "../model/fabric.ts";
import type { NcclRun } from "../model/nccl_run.ts";
import { SnapshotCache } from "../snapshot/cache.ts";
import { readByLine } from "../snapshot/read_by_line.ts";
import { decodeRun, decodeSections, describeError } from "./decode_sections.ts";
import { type LldpReading, readLldp } from "./lldp.ts";
import { type Part, snapshotPart } from "./part.ts";
import { type Section, senderOf } from "./section.ts";
import { sectionsOf } from "./split_sections.ts";

export interface Contents {
  readonly parts: readonly Part[];
  readonly fabrics: readonly Fabric[];
  readonly lldp: readonly LldpReading[];
  readonly benchmarks: readonly NcclRun[];
  readonly copyRuns: readonly CopyRun[];
}

/** The kinds of content that a command needs. Other kinds are not decoded, and cause no errors. */
export type Wanted = readonly (keyof Contents)[];

export const NO_CONTENTS: Contents = {
  parts: [],
  fabrics: [],
  lldp: [],
  benchmarks: [],
  copyRuns: [],
};

export function joinContents(all: readonly Contents[]): Contents {
  return {
    parts: all.flatMap(({ parts }) => parts),
    fabrics: all.flatMap(({ fabrics }) => fabrics),
    lldp: all.flatMap(({ lldp }) => lldp),
    benchmarks: all.flatMap(({ benchmarks }) => benchmarks),
    copyRuns: all.flatMap(({ copyRuns }) => copyRuns),
  };
}

/** The text is undamaged, but holds nothing that the command needs. */
export class NothingWanted extends InputError {}

/** A placeholder for an unreadable file. It may have held any evidence, so no check can pass. */
export function unreadablePart(file: Omit<Section, "lines">, failure: string): Part {
  const unread = [{ topics: TOPICS, reason: `${file.origin}: ${failure}` }];
  const facts = [{ sources: [], functions: [], unread }];
  return { name: file.origin, sender: senderOf(file), rank: ALL_FORMATS.length, facts, failure };
}

/**
 * Marks the contents of a truncated file as incomplete. LLDP tables are dropped, because a
 * truncated one can look complete.
 */
export function withDamage(
  contents: Contents,
  file: Omit<Section, "lines">,
  damage: Error,
): Contents {
  return {
    ...contents,
    lldp: [],
    parts: [unreadablePart(file, damage.message), ...contents.parts],
  };
}

/** Detects topo's own JSON, which has a fast path because a fleet has thousands of such files. */
export const startsAsOwnJson = (start: string): boolean =>
  /^\{\s*"(?:schema|snapshot)_version"/.test(start);

/**
 * Decodes topo's own JSON. Returns `null` when the document is damaged or other text follows it;
 * the caller then reads it like any other text.
 */
export function ownJsonContents(
  file: Omit<Section, "lines">,
  text: string,
  cache = new SnapshotCache(),
): Contents | null {
  if (!/[\]}]\s*\}\s*$/.test(text.slice(-16))) return null;
  try {
    const snapshot = text.length < SMALL_TEXT ? readByLine(text, cache) : null;
    if (snapshot) {
      const part = { ...snapshotPart(file.origin, snapshot, cache), sender: senderOf(file) };
      return { ...NO_CONTENTS, parts: [part] };
    }
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
  const part = decodeRun({ format: TOPO_JSON, section: { ...file, lines: [plainLine(text, 1)] } });
  return part.failure ? null : { ...NO_CONTENTS, parts: [part] };
}

/**
 * Numbers the lines, and splits them at runs of NUL bytes. A crash leaves such a run in a log, and
 * the next line begins right after it.
 */
export function toNumberedLines(texts: readonly string[], firstNumber: number): Line[] {
  const lines: Line[] = [];
  texts.forEach((text, at) => {
    const number = firstNumber + at;
    if (text.includes("\0")) {
      for (const piece of text.split(/\0+/)) lines.push(plainLine(piece, number));
    } else {
      lines.push(plainLine(text, number));
    }
  });
  return lines;
}

export function contentsOf(file: Section, wanted: Wanted): Contents {
  if (file.lines.every(isBlank)) throw new NothingWanted("the input is empty");
  const sections = sectionsOf(file);
  const decodeWholeText = <T>(decode: (texts: readonly string[]) => T[]) => {
    const lines = inFileOrder(sections);
    try {
      return decode(lines.map(({ text }) => text));
    } catch (error) {
      throw error instanceof InputError ? new InputError(describeError(error, lines)) : error;
    }
  };
  const copyRuns = wanted.includes("copyRuns")
    ? [decodeNvbandwidth, decodeP2pBandwidth].flatMap(decodeWholeText)
    : [];
  const lldp = readLldp(file, sections);
  // A machine described beside a copy benchmark gives the ceilings to compare the benchmark with.
  const parts = wanted.includes("parts") || copyRuns.length > 0
    ? decodeSections(lldp.otherSections)
    : [];
  const fabrics = wanted.includes("fabrics") ? decodeWholeText(decodeIbnetdiscover) : [];
  // A general error, such as ssh's, counts as an LLDP failure only if the file has nothing else.
  const isAboutLldp = lldp.hasRunLldpctl || parts.length + fabrics.length === 0;
  const contents = {
    copyRuns,
    parts,
    fabrics,
    lldp: wanted.includes("lldp") && isAboutLldp ? lldp.readings() : [],
    benchmarks: wanted.includes("benchmarks") ? decodeWholeText(decodeNcclTests) : [],
  };
  if (wanted.some((kind) => contents[kind].length > 0)) return contents;
  throw new NothingWanted(
    lldp.hasRunLldpctl
      ? "this is lldpctl's output; run `topo network` on it"
      : whyNothingWanted(inFileOrder(sections), wanted),
  );
}

/**
 * All lines in file order. Prompts are included, because the comment lines of ibnetdiscover and
 * nccl-tests look like prompts.
 */
function inFileOrder(sections: readonly Section[]): Line[] {
  const lines = new Set(
    sections.flatMap(({ prompt, lines }) => prompt ? [prompt, ...lines] : lines),
  );
  return [...lines].sort((a, b) => a.number - b.number);
}

function whyNothingWanted(lines: readonly Line[], wanted: Wanted): string {
  if (wanted.includes("benchmarks")) {
    return "not the output of nccl-tests: it lists no ranks and has no table of sizes; " +
      "nor has it a matrix of nvbandwidth or p2pBandwidthLatencyTest";
  }
  if (lines.every(isBlank)) return "the input is empty";
  const lookAlike = LOOK_ALIKES.find(({ pattern }) => lines.some(({ text }) => pattern.test(text)));
  return lookAlike?.advice ?? "not a format that topo reads; `topo --help` lists those";
}
