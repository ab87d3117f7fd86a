/** The matrix of routes, in topo's layout and in that of `nvidia-smi topo -m`. */
import { formatCpuList } from "../../base/cpu_set.ts";
import { present, sum } from "../../base/lists.ts";
import { round } from "../../base/units.ts";
import type { Route } from "../../analysis/route.ts";
import type { Topology } from "../../analysis/topology.ts";
import type { Device } from "../../model/machine.ts";
import { printable } from "../printable.ts";
import {
  bold,
  clip,
  dim,
  type Line,
  pack,
  pad,
  sections,
  type Span,
  type Style,
  styled,
  widthOf,
  wrap,
} from "./lines.ts";
import { UNKNOWN } from "./table.ts";

export interface MatrixView {
  readonly rows: readonly Device[];
  readonly columns: readonly Device[];
  readonly by: "class" | "bandwidth" | "p2p";
  /** Leaves NVLink and xGMI out. */
  readonly pcieOnly: boolean;
}

const MEANINGS: Readonly<Record<string, readonly [string, Style | null]>> = {
  "NV#": ["that many NVLinks", "green"],
  XGMI: ["AMD's Infinity Fabric", "green"],
  PIX: ["one PCIe switch", "cyan"],
  PXB: ["several PCIe switches", "cyan"],
  PHB: ["one CPU host bridge", null],
  NODE: ["within a NUMA node", null],
  SYS: ["between NUMA nodes", "dim"],
  [UNKNOWN]: ["unknown", "dim"],
};

const CAPTIONS = {
  bandwidth: "GB/s one way: the ceiling of each route once it is awake.",
  p2p: `Whether the two can read and write each other's memory; ${UNKNOWN} is unknown.`,
};

const classOf = (route: Route, pcieOnly: boolean) =>
  (pcieOnly ? route.pcieClass : route.label) ?? UNKNOWN;
const legendKey = (label: string) => label.replace(/^NV\d+/, "NV#");

export function matrixText({ route }: Topology, view: MatrixView, width: number): Line[] {
  const { rows, columns, by, pcieOnly } = view;
  const classesShown = new Set<string>();
  const cell = (a: Device, b: Device): Span => {
    if (a === b) return dim("·");
    const pair = route(a, b);
    if (by === "p2p") return peerAccessCell(pair);
    const label = classOf(pair, pcieOnly);
    classesShown.add(legendKey(label));
    const style = MEANINGS[legendKey(label)]?.[1];
    if (by === "class") return styled(style, label);
    const rate = pcieOnly ? pair.pcieGbytesPerSec : pair.gbytesPerSec;
    return styled(style, rate === null ? UNKNOWN : String(round(rate, 1)));
  };
  const filled = columns.map((device) => ({ device, cells: rows.map((row) => cell(row, device)) }));
  const grid = layOut(rows, filled, width);
  const legend = by === "class"
    ? legendOf(classesShown, width)
    : wrap(CAPTIONS[by], width, "", "dim");
  return sections(grid, legend);
}

function peerAccessCell({ peerAccess }: Route): Span {
  if (peerAccess === null) return dim(UNKNOWN);
  return peerAccess ? styled("green", "yes") : styled("red", "no");
}

interface Column {
  readonly device: Device;
  readonly cells: readonly Span[];
}

/** A matrix that is too wide is split into blocks of columns, each with one kind of device. */
function layOut(rows: readonly Device[], columns: readonly Column[], width: number): Line[] {
  // A line must have room for the name of one row and of one column.
  const longestName = Math.floor(width / 2) - 1;
  const names = rows.map(({ name }) => clip(bold(name), longestName));
  const margin = Math.max(...names.map(widthOf));
  const sized = columns.map(({ device: { name, kind }, cells }) => {
    const heading = clip(bold(name), longestName);
    return {
      kind,
      lines: [heading, ...cells],
      size: Math.max(...[heading, ...cells].map(widthOf)) + 1,
    };
  });
  const fitsWith = (gap: number) => margin + sum(sized.map(({ size }) => size + gap)) <= width;
  // The extra space between columns is given up only when that avoids a split.
  const isOneBlock = fitsWith(0);
  const gap = isOneBlock && !fitsWith(1) ? 0 : 1;

  const blocks: (typeof sized)[] = [];
  for (const column of sized) {
    const last = blocks.at(-1);
    const used = margin + sum([...last ?? [], column].map(({ size }) => size + gap));
    if (last && used <= width && (isOneBlock || last[0]?.kind === column.kind)) last.push(column);
    else blocks.push([column]);
  }
  return sections(...blocks.map((block) =>
    ["", ...names].map((name, row) => [
      ...pad(name, margin),
      ...block.flatMap(({ lines, size }) => pad(lines[row] ?? "", size + gap, "right")),
    ])
  ));
}

function legendOf(classesShown: ReadonlySet<string>, width: number): Line[] {
  const entries = Object.entries(MEANINGS).filter(([key]) => classesShown.has(key))
    .map(([key, [text, style]]) => [styled(style, key), dim(` = ${text}`)]);
  return pack(entries, width, "", "   ");
}

/** Tab-separated, for scripts that parse `nvidia-smi topo -m`. */
export function smiMatrix({ route }: Topology, { rows, pcieOnly }: MatrixView): string {
  const nics = rows.filter(({ gpu }) => !gpu);
  const label = (device: Device) =>
    device.gpu ? printable(device.name) : `NIC${nics.indexOf(device)}`;
  const affinities = ({ gpu, cpus, numaNode }: Device) =>
    gpu
      ? [cpus ? formatCpuList(cpus) : "", numaNode ?? "", "", gpu.memoryNode ?? "N/A"]
      : ["", "", "", ""];
  const grid = [
    ["", ...rows.map(label), "CPU Affinity", "NUMA Affinity", "GPU NUMA ID"],
    ...rows.map((a) => [
      label(a),
      ...rows.map((b) => a === b ? " X " : classOf(route(a, b), pcieOnly)),
      ...affinities(a),
    ]),
  ];
  const legend = ["SYS", "NODE", "PHB", "PXB", "PIX", "NV#"]
    .map((key) => `  ${key.padEnd(4)} = ${MEANINGS[key]?.[0]}`);
  return present([
    grid.map((cells) => cells.join("\t")).join("\n"),
    "Legend:",
    ["  X    = the same device", ...legend].join("\n"),
    nics.length > 0 && "NIC Legend:",
    nics.length > 0 && nics.map((nic) => `  ${label(nic)}: ${printable(nic.name)}`).join("\n"),
  ]).join("\n\n") + "\n";
}
