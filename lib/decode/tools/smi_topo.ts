/** `nvidia-smi topo -m`, with tabs or with the spaces that they became. */
import { cutShort, LineError, quote } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { pairs, present, range, sum } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import { FULL_LINK_COUNTS } from "../../catalog/nvlink.ts";
import type { Facts, FunctionFacts, Ref, StatedClass } from "../../model/source_facts.ts";
import { type NumaNode, type Nvlink, PCIE_CLASSES } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { isPeerTable } from "./smi_p2p.ts";
import {
  AFFINITIES,
  affinitiesIn,
  localityOf,
  withNodeSplitFromCpus,
} from "./smi_topo_affinity.ts";
import { namesFromLegend } from "./smi_topo_legend.ts";
import { nvlinksFromPairs } from "./nvlink_matrix.ts";

const MATRIX_HEADING = /^\s*GPU\d+(?:\s+(?:GPU\d|NIC\d|mlx\d|CPU Affinity)|\s+\S+\s.*CPU Aff)/;

const CELL = /^(?:X|NV\d{1,3}|PIX|PXB|PHB|NODE|SYS)$/;

const CUT_AT_THE_RIGHT = "the lines were cut at the terminal's edge";

const CUT_CPU_LIST = "nvidia-smi cuts a long list of CPUs short; add the output of `lscpu`";
const NO_PEER = "the matrix shows only links between GPUs, and has no peer for this one";
const ONE_SIDED = "its row of the matrix shows no NVLink but its column does, as in MIG mode";

interface Row {
  readonly label: string;
  readonly line: number;
  readonly cells: readonly string[];
  /** What follows the cells, in the order of `AFFINITIES`. */
  readonly affinities: readonly string[];
}

const isGpu = ({ label }: Row) => /^GPU\d{1,4}$/.test(label);

export const SMI_TOPO: Format = {
  name: "nvidia-smi-topo",
  madeBy: "nvidia-smi topo -m",
  topics: ["driver", "gpus", "nvlinks"],
  uniqueKey: (line) =>
    line.includes("GPU") && MATRIX_HEADING.test(separateCells(line)) ? "heading" : undefined,
  starts: (line, next) =>
    line.includes("GPU") && MATRIX_HEADING.test(separateCells(line)) && !isPeerTable(line, next),
  decode: (lines) => decodeSmiTopo(lines, true),
};

/** The same matrix without NVLink. Only the command line tells the two apart. */
export const SMI_TOPO_PCIE: Format = {
  ...SMI_TOPO,
  madeBy: "nvidia-smi topo -mp",
  starts: (line, next, command) =>
    /topo +(?:-mp|--matrix_pci)\b/.test(command) && SMI_TOPO.starts(line, next, command),
  decode: (lines) => decodeSmiTopo(lines, false),
};

/** Removes the bars of a Markdown table, and separates cells that a paste has run together. */
function separateCells(line: string): string {
  if (/^[\s|:-]*$/.test(line)) return "";
  if (!/^[\s|]*(?:GPU|NIC|mlx)\d/.test(line)) return line;
  return line.replaceAll("|", " ")
    .replace(
      /(?<=PIX|PXB|PHB|NODE|SYS|(?:NV|GPU|NIC)\d{1,3})(?=PIX|PXB|PHB|NODE|SYS|NV\d|GPU\d|NIC\d|CPU Aff|X\s)/g,
      "\t",
    )
    .replace(/(?<=PIX|PXB|PHB|NODE|SYS)(?=\d)|(?<=\d)(?=N\/A)/g, "\t");
}

function decodeSmiTopo(pasted: readonly string[], showsNvlink: boolean): Facts {
  const lines = pasted.map(separateCells);
  const { rows: rawRows, end } = readRows(lines);
  const rows = withNodeSplitFromCpus(rawRows, isGpu);
  const { names, gaps: nameGaps } = namesFromLegend(rows.map(({ label }) => label), lines, end);
  const cell = (a: number, b: number) => rows[a]?.cells[b] ?? "";
  const links = (a: number, b: number) => parseCount(/^NV(\d+)/.exec(cell(a, b))?.[1]) ?? 0;
  const gpus = range(rows.length).filter((at) => rows[at] && isGpu(rows[at]));
  // In MIG mode, a GPU's row shows no NVLink, while its column still does.
  const oneSided = gpus.filter((a) =>
    gpus.every((b) => links(a, b) === 0) && gpus.some((b) => links(b, a) > 0)
  );
  const classes = pairs(range(rows.length)).flatMap(([a, b]): StatedClass[] => {
    const isHidden = (from: number, to: number) => oneSided.includes(to) && links(from, to) > 0;
    if (cell(a, b) !== cell(b, a) && !isHidden(a, b) && !isHidden(b, a)) {
      throw new LineError(
        rows[b]?.line ?? 0,
        `${names[b]} to ${names[a]} is ${cell(b, a)}, ` +
          `but the other way it is ${cell(a, b)}; paste the matrix again, unedited`,
      );
    }
    const pcieClass = PCIE_CLASSES.find((name) => name === cell(a, b) || name === cell(b, a));
    return pcieClass ? [{ a: names[a] ?? "", b: names[b] ?? "", pcieClass }] : [];
  });

  const nvlinks = showsNvlink ? nvlinksOf(gpus, oneSided, names, links) : null;
  const localities = rows.map(localityOf);
  const functions = rows.map((row, at): FunctionFacts => {
    const name = names[at];
    if (isGpu(row)) {
      const { memoryNode, ...locality } = localities[at] ?? {};
      const gpu = {
        index: Number(row.label.slice(3)),
        memoryNode,
        nvlink: nvlinks?.get(at) ?? null,
      };
      return { name, kind: "gpu", ...locality, gpu };
    }
    // A NIC's row has no affinity, but any class closer than SYS puts it on that GPU's NUMA node.
    const near = gpus.find((gpu) => cell(at, gpu) !== "SYS");
    return { name, kind: "nic", numaNode: localities[near ?? -1]?.numaNode, nic: { rdma: true } };
  });
  const numaNodes = localities.flatMap(({ numaNode: id, cpus }): NumaNode[] =>
    id === null ? [] : [{ id, cpus, memoryBytes: null, distances: null }]
  );
  const gaps = gpus.flatMap((at) => {
    const gap = (field: string, reason: string) => ({ subject: names[at] ?? "", field, reason });
    return present([
      localities[at]?.truncatedCpus && gap("cpus", CUT_CPU_LIST),
      nvlinks && !nvlinks.has(at) && gap("gpu.nvlink", oneSided.includes(at) ? ONE_SIDED : NO_PEER),
    ]);
  });
  return {
    sources: [{ name: "nvidia-smi-topo", status: "ok" }],
    coverage: "gpus",
    numaNodes,
    functions,
    classes,
    gaps: [...nameGaps, ...gaps],
  };
}

/**
 * The NVLinks by row index. The matrix shows only links between GPUs, so a single GPU gets no
 * entry.
 */
function nvlinksOf(
  gpus: readonly number[],
  oneSided: readonly number[],
  names: readonly string[],
  links: (a: number, b: number) => number,
): Map<number, Nvlink<Ref>> {
  const mutual = gpus.filter((at) => !oneSided.includes(at));
  if (mutual.length < 2) return new Map();
  const nvlinks = nvlinksFromPairs(
    mutual.map((at) => names[at] ?? ""),
    (a, b) => links(mutual[a] ?? 0, mutual[b] ?? 0),
  );
  return new Map(nvlinks.map((nvlink, position) => {
    const at = mutual[position] ?? 0;
    const toOther = sum(oneSided.map((peer) => links(at, peer)));
    const active = nvlink.active + toOther;
    // Through an NVSwitch, the same links lead to every GPU.
    const areSameLinks = nvlink.toSwitch > 0 || active > Math.max(...FULL_LINK_COUNTS);
    return [at, areSameLinks ? nvlink : { ...nvlink, active, toOther }];
  }));
}

/** Returns the devices' labels, and how many of the affinity columns follow them. */
function readHeading(line: string, lineNumber: number): { labels: string[]; columns: number } {
  const heading = line.trim().replace(/\s+/g, " ");
  const labels = heading.split(" CPU Affinity")[0]?.split(" ") ?? [];
  enforce("listed devices", labels.length);
  if (new Set(labels).size < labels.length) {
    throw new LineError(lineNumber, `the heading names a device twice`);
  }
  const columns = AFFINITIES.filter((name) => heading.includes(name)).length;
  const recognised = [...labels, ...AFFINITIES.slice(0, columns)].join("");
  const hasExtraText = heading.replaceAll(" ", "") !== recognised.replaceAll(" ", "");
  const lastWord = heading.split(" ").at(-1) ?? "";
  const affinityWords = AFFINITIES.flatMap((name) => name.split(" "));
  if (hasExtraText && affinityWords.some((word) => word.startsWith(lastWord))) {
    throw cutShort(lineNumber, CUT_AT_THE_RIGHT);
  }
  return { labels, columns };
}

function readRows(lines: readonly string[]): { rows: Row[]; end: number } {
  const start = lines.findIndex((line) => MATRIX_HEADING.test(line));
  const { labels, columns } = readHeading(lines[start] ?? "", start + 1);
  let at = start;
  const rows = labels.map((label, position): Row => {
    const previous = at + 1;
    do at++; while (lines[at]?.trim() === "");
    const [first, ...rest] = lines[at]?.trim().split(/\s+/) ?? [];
    if (first !== label) throw cutShort(first ? at + 1 : previous, `no row for ${quote(label)}`);
    const cells = rest.slice(0, labels.length).map((cell) => cell === "SOC" ? "SYS" : cell);
    const endsInPartOfACell = columns === 0 && !CELL.test(cells.at(-1) ?? "");
    if (endsInPartOfACell) throw cutShort(at + 1, CUT_AT_THE_RIGHT);
    checkCells(cells, labels.length, position, at + 1);
    return {
      label,
      line: at + 1,
      cells,
      affinities: affinitiesIn(lines[at] ?? "", labels.length, columns),
    };
  });

  const nextLine = lines.slice(at + 1, at + 3).find((line) => line.trim()) ?? "";
  const [, ...next] = nextLine.trim().split(/\s+/);
  if (next.length > 0 && next.slice(0, 2).every((cell) => CELL.test(cell))) {
    throw cutShort(start + 1, `there are more rows than columns, so ${CUT_AT_THE_RIGHT}`);
  }
  const [first, last] = [rows[0], rows.at(-1)];
  const filled = (row: Row) => row.affinities.filter(Boolean).length;
  const bothEndInNa = first?.affinities.at(-1) === "N/A" && last?.affinities.at(-1) === "N/A";
  if (first && last && isGpu(last) && filled(last) < filled(first) && !bothEndInNa) {
    throw cutShort(last.line, `the row for ${last.label} lacks its affinities`);
  }
  return { rows, end: at + 1 };
}

function checkCells(cells: readonly string[], count: number, self: number, line: number): void {
  if (cells.length < count) throw cutShort(line, `the row has ${cells.length} of ${count} cells`);
  const invalid = cells.find((cell, at) => !CELL.test(cell) || (cell === "X") !== (at === self));
  if (invalid !== undefined) {
    throw new LineError(line, `${quote(invalid)} is not a path class that belongs there`);
  }
}
