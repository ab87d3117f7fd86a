/** `nvidia-smi topo -m`, with tabs or with the spaces that they became. */
import { parseCpuList, runsOf } from "../../base/cpu_set.ts";
import { cutShort, LineError, quote } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { pairs, range, unique } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts, FunctionFacts, StatedClass } from "../../model/facts.ts";
import { type NumaNode, PCIE_CLASSES } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { isPeerTable } from "./smi_p2p.ts";
import { nvlinksFromPairs } from "./nvlink_matrix.ts";

const MATRIX_HEADING = /^\s*GPU\d+(?:\s+(?:GPU\d|NIC\d|mlx\d|CPU Affinity)|\s+\S+\s.*CPU Aff)/;

const AFFINITIES = ["CPU Affinity", "NUMA Affinity", "GPU NUMA ID"];
const CELL = /^(?:X|NV\d{1,3}|PIX|PXB|PHB|NODE|SYS)$/;

const CUT_AT_THE_RIGHT = "the lines were cut at the terminal's edge";

/** Each GPU on Grace brings this many NUMA nodes without CPUs. */
const NODES_PER_GRACE_GPU = 8;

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
  starts: (line, next) =>
    line.includes("GPU") && MATRIX_HEADING.test(separate(line)) && !isPeerTable(line, next),
  decode: (lines) => decodeSmiTopo(lines, true),
};

/** The same matrix with NVLink left out, which only its command gives away. */
export const SMI_TOPO_PCIE: Format = {
  ...SMI_TOPO,
  madeBy: "nvidia-smi topo -mp",
  starts: (line, next, command) =>
    /topo +(?:-mp|--matrix_pci)\b/.test(command) && SMI_TOPO.starts(line, next, command),
  decode: (lines) => decodeSmiTopo(lines, false),
};

/** Takes the bars out of a Markdown table, and parts the cells that a paste has run together. */
function separate(line: string): string {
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
  const lines = pasted.map(separate);
  const { rows: readRowsAsPasted, end } = readRows(lines);
  const rows = withNodesApart(readRowsAsPasted);
  const names = deviceNames(rows, lines, end);
  const cell = (a: number, b: number) => rows[a]?.cells[b] ?? "";
  const classes = pairs(range(rows.length)).flatMap(([a, b]): StatedClass[] => {
    if (cell(a, b) !== cell(b, a)) {
      throw new LineError(
        rows[b]?.line ?? 0,
        `${names[b]} to ${names[a]} is ${cell(b, a)}, ` +
          `but the other way it is ${cell(a, b)}; paste the matrix again, unedited`,
      );
    }
    const pcieClass = PCIE_CLASSES.find((name) => name === cell(a, b));
    return pcieClass ? [{ a: names[a] ?? "", b: names[b] ?? "", pcieClass }] : [];
  });

  const gpus = range(rows.length).filter((at) => rows[at] && isGpu(rows[at]));
  const nvlinks = nvlinksFromPairs(
    gpus.map((at) => names[at] ?? ""),
    (a, b) => parseCount(/^NV(\d+)/.exec(cell(gpus[a] ?? 0, gpus[b] ?? 0))?.[1]) ?? 0,
  );
  const places = rows.map(placeOf);
  const functions = rows.map((row, at): FunctionFacts => {
    const name = names[at];
    if (isGpu(row)) {
      const { memoryNode, ...place } = places[at] ?? {};
      const gpu = {
        index: Number(row.label.slice(3)),
        memoryNode,
        nvlink: showsNvlink ? nvlinks[gpus.indexOf(at)] : null,
      };
      return { name, kind: "gpu", ...place, gpu };
    }
    // A NIC's row has no affinity, but any class short of SYS puts it on that GPU's node.
    const near = gpus.find((gpu) => cell(at, gpu) !== "SYS");
    return { name, kind: "nic", numaNode: places[near ?? -1]?.numaNode, nic: { rdma: true } };
  });
  const numaNodes = places.flatMap(({ numaNode: id, cpus }): NumaNode[] =>
    id === null ? [] : [{ id, cpus, memoryBytes: null, distances: null }]
  );
  return {
    sources: [{ name: "nvidia-smi-topo", status: "ok" }],
    coverage: "gpus",
    numaNodes,
    functions,
    classes,
  };
}

function readRows(lines: readonly string[]): { rows: Row[]; end: number } {
  const start = lines.findIndex((line) => MATRIX_HEADING.test(line));
  const again = lines.findIndex((line, at) => at > start && MATRIX_HEADING.test(line));
  if (again >= 0) {
    throw new LineError(again + 1, `a second matrix; keep one host's in each file`);
  }
  const heading = lines[start]?.trim().replace(/\s+/g, " ") ?? "";
  const labels = heading.split(" CPU Affinity")[0]?.split(" ") ?? [];
  enforce("listed devices", labels.length);
  if (new Set(labels).size < labels.length) {
    throw new LineError(start + 1, `the heading names a device twice`);
  }
  const columns = AFFINITIES.filter((name) => heading.includes(name)).length;
  if (
    heading.replaceAll(" ", "") !==
      [...labels, ...AFFINITIES.slice(0, columns)].join("").replaceAll(" ", "")
  ) {
    const cut = heading.split(" ").at(-1) ?? "";
    if (AFFINITIES.some((name) => name.split(" ").some((word) => word.startsWith(cut)))) {
      throw cutShort(start + 1, CUT_AT_THE_RIGHT);
    }
  }

  let at = start;
  const rows = labels.map((label, position): Row => {
    const previous = at + 1;
    do at++; while (lines[at]?.trim() === "");
    const [first, ...rest] = lines[at]?.trim().split(/\s+/) ?? [];
    if (first !== label) throw cutShort(first ? at + 1 : previous, `no row for ${quote(label)}`);
    const cells = rest.slice(0, labels.length).map((cell) => cell === "SOC" ? "SYS" : cell);
    const endsInPartOfACell = columns === 0 &&
      !CELL.test(cells.at(-1) ?? "");
    if (endsInPartOfACell) throw cutShort(at + 1, CUT_AT_THE_RIGHT);
    checkCells(cells, labels.length, position, at + 1);
    return {
      label,
      line: at + 1,
      cells,
      affinities: affinitiesIn(lines[at] ?? "", labels.length, columns),
    };
  });

  const [, ...next] =
    lines.slice(at + 1, at + 3).find((line) => line.trim())?.trim().split(/\s+/) ??
      [];
  if (next.length > 0 && next.slice(0, 2).every((cell) => CELL.test(cell))) {
    throw cutShort(start + 1, `there are more rows than columns, so ${CUT_AT_THE_RIGHT}`);
  }
  const [first, last] = [rows[0], rows.at(-1)];
  const filled = (row: Row) => row.affinities.filter(Boolean).length;
  const endsAlike = first?.affinities.at(-1) === "N/A" && last?.affinities.at(-1) === "N/A";
  if (first && last && isGpu(last) && filled(last) < filled(first) && !endsAlike) {
    throw cutShort(last.line, `the row for ${last.label} lacks its affinities`);
  }
  return { rows, end: at + 1 };
}

/**
 * A terminal can run the CPUs and the node together: `48-95,144-1911`. That shows where taking one
 * digit off gives every range of CPUs the same length.
 */
function withNodesApart(rows: readonly Row[]): readonly Row[] {
  const isRegular = (list: readonly Row[]) => {
    const lengths = list.filter(isGpu).flatMap(({ affinities: [cpus = ""] }) =>
      /^[\d,-]+$/.test(cpus) && !/\d{5}/.test(cpus)
        ? runsOf(parseCpuList(cpus) ?? [NaN]).map(([a, b]) => b - a)
        : [NaN]
    );
    return unique(lengths).length === 1 && !lengths.includes(NaN);
  };
  const parted = rows.map((row) => {
    const [cpus = "", ...rest] = row.affinities;
    const lacksNode = rest.length === 0 || (rest.length === 1 && rest[0] === "N/A");
    return lacksNode && /-\d{2,}$/.test(cpus)
      ? { ...row, affinities: [cpus.slice(0, -1), cpus.slice(-1), ...rest] }
      : row;
  });
  return !isRegular(rows) && isRegular(parted) ? parted : rows;
}

function checkCells(cells: readonly string[], count: number, self: number, line: number): void {
  if (cells.length < count) throw cutShort(line, `the row has ${cells.length} of ${count} cells`);
  const odd = cells.find((cell, at) => !CELL.test(cell) || (cell === "X") !== (at === self));
  if (odd !== undefined) {
    throw new LineError(line, `${quote(odd)} is not a path class that belongs there`);
  }
}

/** A driver that knows no affinity leaves those columns empty, and only tabs still show which. */
function affinitiesIn(line: string, cells: number, columns: number): string[] {
  const words = line.trim().split(/\s+/).slice(1 + cells);
  if (words.length === 0 || words.length >= columns) return words;
  const tabbed = line.trim().split("\t").slice(1 + cells).map((field) => field.trim());
  // Two tabs stand before the last column.
  if (tabbed.length > columns) return [...tabbed.slice(0, columns - 1), tabbed.at(-1) ?? ""];
  return words;
}

function placeOf({ affinities: [cpus, nodes, memory] }: Row) {
  const memoryNode = parseCount(memory);
  const ids = parseCpuList(nodes ?? "") ?? [];
  // Grace lists its GPUs' nodes after the CPU's: `0,2-17`. Elsewhere a range means "no locality".
  const isOneNode = ids.length % NODES_PER_GRACE_GPU === 1 || memoryNode !== null;
  const numaNode = isOneNode ? ids[0] ?? null : null;
  return { cpus: cpus ? parseCpuList(cpus) : null, numaNode, memoryNode };
}

/** Newer drivers call the NICs `NIC0`, `NIC1`… and name them in a legend. */
function deviceNames(rows: readonly Row[], lines: readonly string[], end: number): string[] {
  const start = lines.findIndex((line, at) => at >= end && line.trim() === "NIC Legend:");
  if (start < 0) return rows.map((row) => row.label);
  const legend = new Map<string, string>();
  let last = start;
  for (let at = start + 1; at < lines.length; at++) {
    const [, label, name] = /^\s*(NIC\d+):\s+(\S+)\s*$/.exec(lines[at] ?? "") ?? [];
    if (!label || !name) continue;
    legend.set(label, name);
    last = at;
  }
  const extra = [...legend.keys()].find((label) => !rows.some((row) => row.label === label));
  if (extra) throw cutShort(last + 1, `the NIC legend lists ${extra}, but the matrix lacks it`);
  const names = rows.map(({ label }) => {
    const name = /^NIC\d+$/.test(label) ? legend.get(label) : label;
    if (!name) throw cutShort(last + 1, `the NIC legend lacks ${label}`);
    return name;
  });
  if (new Set(names).size < names.length) throw cutShort(last + 1, "the NIC legend repeats a name");
  return names;
}
