/** `topo tree`: NUMA nodes, root complexes, switches and devices, each with its link. */
import { formatCpuList } from "../../base/cpu_set.ts";
import { present } from "../../base/lists.ts";
import { formatSize } from "../../base/units.ts";
import { type Branch, byNumaNode, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import { isNic } from "../../model/devices.ts";
import type { Machine } from "../../model/machine.ts";
import { busIdOf } from "../json/report.ts";
import { hostTitle, linkCell, portCell, shortModel, switchModel } from "./cells.ts";
import { bold, dim, type Line, pack, pad, type Span, widthOf, wrap } from "./lines.ts";

interface Entry {
  readonly name: Span;
  /** `null` when the link is unknown. NUMA nodes and root complexes have none. */
  readonly link?: Span | null;
  readonly details: readonly Span[];
  readonly children: readonly Entry[];
}

interface Row extends Entry {
  /** The name, after the branches of the tree that lead to it. */
  readonly label: Line;
  /** The vertical lines of the tree that run past a second line of this row. */
  readonly guides: string;
}

const COLUMN_GAP = 2;

export function treeText(topology: Topology, width: number): Line[] {
  const { machine } = topology;
  const rows = byNumaNode(switchTree(topology, machine.devices))
    .flatMap(([id, branches]) => rowsOf(numaEntry(machine, id, branches), "", ""));
  const columnFor = (cells: Line[]) => {
    const widest = Math.max(0, ...cells.map(widthOf));
    return widest > 0 ? widest + COLUMN_GAP : 0;
  };
  const labelColumn = Math.min(columnFor(rows.map(({ label }) => label)), Math.floor(width / 2));
  const linkColumn = columnFor(rows.map(({ link }) => link ?? ""));

  const linesOf = ({ label, guides, link, details }: Row) => {
    const cells = [pad(label, labelColumn - COLUMN_GAP)];
    if (link !== undefined && linkColumn > 0) cells.push(pad(link ?? "", linkColumn - COLUMN_GAP));
    // Further lines start at the column of the details, or further left if a detail needs the room.
    const start = Math.min(labelColumn + linkColumn, width - Math.max(0, ...details.map(widthOf)));
    return pack([...cells, ...details], width, dim(guides.padEnd(start)));
  };
  return [
    ...wrap(hostTitle(machine.host), width, "", "bold"),
    ...rows.length === 0 ? ["No GPUs, NICs or NVMe drives."] : rows.flatMap(linesOf),
  ];
}

export function describeNode({ numaNodes }: Machine, id: number | null): string {
  const { cpus, memoryBytes } = numaNodes.find((node) => node.id === id) ?? {};
  return present([
    cpus?.length ? `CPUs ${formatCpuList(cpus)}` : null,
    memoryBytes ? formatSize(memoryBytes) : null,
  ]).join(", ");
}

function numaEntry(machine: Machine, id: number | null, branches: readonly Branch[]): Entry {
  const byRoot = Map.groupBy(branches, ({ link }) => link.lower.root);
  return {
    name: bold(id === null ? "NUMA node unknown" : `NUMA node ${id}`),
    details: [dim(describeNode(machine, id))],
    children: [...byRoot].flatMap(([root, below]) => {
      const children = below.map(branchEntry);
      return root === null ? children : [{ name: dim(root), details: [], children }];
    }),
  };
}

function branchEntry({ link, children }: Branch): Entry {
  const { device, lower } = link;
  const name = device?.name ?? switchModel(link);
  const busId = busIdOf(device ?? lower);
  return {
    name: device?.gpu ? bold(name) : name,
    link: linkCell(link),
    details: present<Span>([
      busId !== name && busId,
      device && shortModel(device),
      device && isNic(device) && portCell(device),
      device?.virtualFunctions ? dim(`${device.virtualFunctions} VFs`) : null,
      lower.slot !== null && dim(`slot ${lower.slot}`),
    ]),
    children: children.map(branchEntry),
  };
}

function rowsOf(entry: Entry, branches: string, indent: string): Row[] {
  const below = entry.children.flatMap((child, at) =>
    at === entry.children.length - 1
      ? rowsOf(child, `${indent}└─ `, `${indent}   `)
      : rowsOf(child, `${indent}├─ `, `${indent}│  `)
  );
  const guides = indent + (below.length > 0 ? "│  " : "   ");
  return [{ ...entry, label: [dim(branches), entry.name], guides }, ...below];
}
