/** `rocm-smi --showtopo` and `amd-smi topology`: tables with a row and a column for each GPU. */
import { parseBusId } from "../../base/bus_id.ts";
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { present, unique } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts, FunctionFacts, Ref } from "../../model/source_facts.ts";
import type { Format } from "../format.ts";
import { lastLine, matchesIn } from "../text.ts";

/** The tables' headings and rows, which could be mistaken for nvidia-smi's matrix or for lspci. */
const TABLE_LINE = /^\s*(?:GPU\d+|[\da-f]{4}:[\da-f:.]{7})\s(?!.*(?:\sX\s|Affinity|: ))/;

export const ROCM_SMI: Format = {
  name: "rocm-smi",
  madeBy: "rocm-smi --showtopo",
  topics: ["gpus"],
  uniqueKey: (line) => /Weight between|Hops between|Link Type between|Numa Nodes/.exec(line)?.[0],
  starts: (line) =>
    /^\s*=+ *(?:(?:Weight|Hops|Link Type) between two GPUs|Numa Nodes) *=/.test(line),
  keeps: TABLE_LINE,
  decode: (lines) => decode(ROCM_SMI.name, lines),
};

export const AMD_SMI: Format = {
  name: "amd-smi",
  madeBy: "amd-smi topology",
  topics: ["gpus", "peer-access"],
  uniqueKey: (line) => /(?:ACCESS|WEIGHT|HOPS|LINK TYPE) TABLE/.exec(line)?.[0],
  starts: (line) => /^\s*(?:ACCESS|WEIGHT|HOPS|LINK TYPE) TABLE:/.test(line),
  keeps: TABLE_LINE,
  decode: (lines) => decode(AMD_SMI.name, lines),
};

/** The driver gives each xGMI hop a weight of 15, and a PCIe route 20, 40 or more than 50. */
const XGMI_WEIGHTS = ["15", "30", "45"];

/** Enough for the largest table, with a blank line after each row. */
const MAX_TABLE_LINES = 2100;

function tableAfter(
  lines: readonly string[],
  title: RegExp,
): { names: string[]; cells: string[][] } | null {
  const start = lines.findIndex((line) => title.test(line));
  if (start < 0) return null;
  const [names = [], ...rows] = lines.slice(start + 1, start + MAX_TABLE_LINES).filter((line) =>
    line.trim()
  )
    .map((line) => line.trim().split(/\s+/));
  enforce("listed devices", names.length);
  if (
    names.length === 0 ||
    names.some((name, at) => rows[at]?.[0] !== name || rows[at].length <= names.length)
  ) {
    throw cutShort(start + 1, "this table lacks a row or a cell");
  }
  return { names, cells: rows.slice(0, names.length).map((row) => row.slice(1)) };
}

function decode(name: string, lines: readonly string[]): Facts {
  const types = tableAfter(lines, /link type (?:between|table)/i);
  const weights = tableAfter(lines, /weight (?:between|table)/i);
  const access = tableAfter(lines, /^\s*ACCESS TABLE/);
  const nodes = new Map(
    matchesIn(lines, /^\s*GPU\[(\d{1,4})\]\s*: \(Topology\) Numa Node: (\S+)/)
      .map(([, index, node]) => [`GPU${index}`, parseCount(node)]),
  );
  const names = (types ?? weights ?? access)?.names ?? [...nodes.keys()];
  if (names.length === 0) throw cutShort(lastLine(lines), "there is no table of GPUs");
  const refOf = (name: string): Ref => parseBusId(name) ?? name;
  const isLinked = (a: number, b: number) =>
    types ? types.cells[a]?.[b] === "XGMI" : XGMI_WEIGHTS.includes(weights?.cells[a]?.[b] ?? "");

  const functions = names.map((label, a): FunctionFacts => {
    const peers = (test: (b: number) => boolean) =>
      names.filter((_, b) => a !== b && test(b)).map(refOf);
    return {
      busId: parseBusId(label),
      name: label,
      kind: "gpu",
      vendorId: VENDOR.amd,
      numaNode: nodes.get(label),
      gpu: {
        index: parseCount(/^GPU(\d{1,4})$/.exec(label)?.[1]),
        xgmi: (types ?? weights) &&
          peers((b) => isLinked(a, b)).map((peer) => ({ peer, gbytesPerSec: null })),
        peerAccess: access && peers((b) => access.cells[a]?.[b] === "ENABLED"),
      },
    };
  });
  const numaNodes = unique(present([...nodes.values()])).map((id) => ({
    id,
    cpus: null,
    memoryBytes: null,
    distances: null,
  }));
  return { sources: [{ name, status: "ok" }], coverage: "gpus", numaNodes, functions };
}
