/** All that was found in one text: machines, the cables of a network, and tables of a benchmark. */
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
import type { Section } from "./section.ts";
import { sectionsOf } from "./sections.ts";

export interface Contents {
  readonly parts: readonly Part[];
  readonly fabrics: readonly Fabric[];
  readonly lldp: readonly LldpReading[];
  readonly benchmarks: readonly NcclRun[];
  readonly copyRuns: readonly CopyRun[];
}

/** What a command has a use for. The rest is not decoded, so its faults do not matter. */
export type Wanted = readonly (keyof Contents)[];

export const NOTHING: Contents = { parts: [], fabrics: [], lldp: [], benchmarks: [], copyRuns: [] };

export function joinContents(all: readonly Contents[]): Contents {
  return {
    parts: all.flatMap(({ parts }) => parts),
    fabrics: all.flatMap(({ fabrics }) => fabrics),
    lldp: all.flatMap(({ lldp }) => lldp),
    benchmarks: all.flatMap(({ benchmarks }) => benchmarks),
    copyRuns: all.flatMap(({ copyRuns }) => copyRuns),
  };
}

/** The text is whole, but holds nothing that the command has a use for. */
export class NothingWanted extends InputError {}

/** Stands for a file that could not be read. It may have held anything, so no check can pass. */
export function unreadablePart(
  { origin, host, loggedHost, tag }: Omit<Section, "lines">,
  failure: string,
): Part {
  const unread = [{ topics: TOPICS, reason: `${origin}: ${failure}` }];
  const facts = [{ sources: [], functions: [], unread }];
  return {
    name: origin,
    sender: { host, loggedHost, tag },
    rank: ALL_FORMATS.length,
    facts,
    failure,
  };
}

/** The contents of a file that has lost its end. A table of neighbours may not show that, and is dropped. */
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

/** What topo wrote itself is nearly always untouched, and a fleet reads thousands of these. */
export const startsAsOwnJson = (start: string): boolean =>
  /^\{\s*"(?:schema|snapshot)_version"/.test(start);

/** `null` when something follows the document, or it is damaged. It is then read line by line. */
export function ownJsonContents(
  file: Omit<Section, "lines">,
  text: string,
  cache = new SnapshotCache(),
): Contents | null {
  if (!/[\]}]\s*\}\s*$/.test(text.slice(-16))) return null;
  try {
    const snapshot = text.length < SMALL_TEXT && readByLine(text, cache);
    if (snapshot) {
      const { origin, host, loggedHost, tag } = file;
      const part = { ...snapshotPart(origin, snapshot, cache), sender: { host, loggedHost, tag } };
      return { ...NOTHING, parts: [part] };
    }
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
  const part = decodeRun({ format: TOPO_JSON, section: { ...file, lines: [plainLine(text, 1)] } });
  return part.failure ? null : { ...NOTHING, parts: [part] };
}

/** A crash leaves a run of NUL bytes in a log, and the next line begins right after it. */
export function numberLines(texts: readonly string[], firstNumber: number): Line[] {
  const lines: Line[] = [];
  texts.forEach((text, at) => {
    if (!text.includes("\0")) return void lines.push(plainLine(text, firstNumber + at));
    for (const piece of text.split(/\0+/)) lines.push(plainLine(piece, firstNumber + at));
  });
  return lines;
}

export function contentsOf(file: Section, wanted: Wanted): Contents {
  if (file.lines.every(isBlank)) throw new NothingWanted("the input is empty");
  const sections = sectionsOf(file);
  const ofWholeText = <T>(decode: (texts: readonly string[]) => T[]) => {
    const lines = inFileOrder(sections);
    try {
      return decode(lines.map(({ text }) => text));
    } catch (error) {
      throw error instanceof InputError ? new InputError(describeError(error, lines)) : error;
    }
  };
  const copyRuns = wanted.includes("copyRuns")
    ? [decodeNvbandwidth, decodeP2pBandwidth].flatMap(ofWholeText)
    : [];
  const lldp = readLldp(file, sections);
  // What is pasted beside a benchmark of copies may tell its ceilings.
  const parts = wanted.includes("parts") || copyRuns.length > 0 ? decodeSections(lldp.rest) : [];
  const fabrics = wanted.includes("fabrics") ? ofWholeText(decodeIbnetdiscover) : [];
  // A failure of ssh beside another command's output says nothing of LLDP.
  const isAboutLldp = lldp.isCertain || parts.length + fabrics.length === 0;
  const contents = {
    copyRuns,
    parts,
    fabrics,
    lldp: wanted.includes("lldp") && isAboutLldp ? lldp.readings() : [],
    benchmarks: wanted.includes("benchmarks") ? ofWholeText(decodeNcclTests) : [],
  };
  if (wanted.some((kind) => contents[kind].length > 0)) return contents;
  throw new NothingWanted(
    lldp.isCertain
      ? "this is lldpctl's output; run `topo network` on it"
      : adviceFor(inFileOrder(sections), wanted),
  );
}

/** The comments of ibnetdiscover and nccl-tests look like prompts, so those are put back. */
function inFileOrder(sections: readonly Section[]): Line[] {
  const lines = new Set(
    sections.flatMap(({ prompt, lines }) => prompt ? [prompt, ...lines] : lines),
  );
  return [...lines].sort((a, b) => a.number - b.number);
}

function adviceFor(lines: readonly Line[], wanted: Wanted): string {
  if (wanted.includes("benchmarks")) {
    return "not the output of nccl-tests: it lists no ranks and has no table of sizes; " +
      "nor has it a matrix of nvbandwidth or p2pBandwidthLatencyTest";
  }
  if (lines.every(isBlank)) return "the input is empty";
  const lookAlike = LOOK_ALIKES.find(({ pattern }) => lines.some(({ text }) => pattern.test(text)));
  return lookAlike?.advice ?? "not a format that topo reads; `topo --help` lists those";
}
