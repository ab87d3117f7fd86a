/** `topo tree`: NUMA nodes, root complexes, switches and devices, each with its link. */
import { formatCpuList } from "../../base/cpu_set.ts";
import { present } from "../../base/lists.ts";
import { formatSize } from "../../base/units.ts";
import { type Branch, byNumaNode, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import { isNic } from "../../model/devices.ts";
import type { Machine } from "../../model/machine.ts";
import { busIdOf } from "../json/report.ts";
import { describeSwitch, hostTitle, linkCell, portCell, shortModel } from "./cells.ts";
import { bold, clip, dim, type Line, type Span, spansOf, widthOf } from "./lines.ts";
import { pad } from "./table.ts";

interface Entry {
  readonly label: Line;
  readonly link?: Line | null;
  readonly detail?: Line;
  readonly children: readonly Entry[];
}

export function treeText(topology: Topology, width: number): Line[] {
  const { machine } = topology;
  const top = switchTree(topology, machine.devices);
  const nodes = byNumaNode(top).map(([id, branches]): Entry => ({
    label: bold(id === null ? "NUMA node unknown" : `NUMA node ${id}`),
    detail: dim(describeNode(machine, id)),
    children: [...Map.groupBy(branches, ({ link }) => link.lower.root)].flatMap(([root, below]) =>
      root === null ? below.map(entryOf) : [{ label: dim(root), children: below.map(entryOf) }]
    ),
  }));
  const rows = nodes.flatMap((node) => flatten(node, "", ""));
  const widest = (lines: Line[]) => Math.max(0, ...lines.map(widthOf));
  const labels = Math.min(widest(rows.map(({ label }) => label)), Math.max(width - 30, 20));
  const links = widest(rows.map(({ link }) => link ?? ""));
  return [
    clip(bold(hostTitle(machine.host)), width),
    ...rows.length === 0 ? ["No GPUs, NICs or NVMe drives."] : [],
    ...rows.map(({ label, link, detail = "" }) =>
      clip([
        ...pad(clip(label, labels), labels + 2),
        ...link === undefined ? [] : pad(link ?? "", links + (links > 0 ? 2 : 0)),
        ...spansOf(detail),
      ], width)
    ),
  ];
}

export function describeNode({ numaNodes }: Machine, id: number | null): string {
  const { cpus, memoryBytes } = numaNodes.find((node) => node.id === id) ?? {};
  return present([
    cpus?.length ? `CPUs ${formatCpuList(cpus)}` : null,
    memoryBytes ? formatSize(memoryBytes) : null,
  ]).join(", ");
}

function entryOf({ link, children }: Branch): Entry {
  const { device, lower } = link;
  const port = device && isNic(device) && portCell(device);
  // A narrow terminal cuts the end of the line, so a port that is not up comes first.
  const isAlarm = typeof port === "object";
  const details = present<Span>([
    isAlarm && port,
    device && busIdOf(device) !== device.name && busIdOf(device),
    device && shortModel(device),
    !isAlarm && port,
    device?.virtualFunctions ? dim(`${device.virtualFunctions} VFs`) : null,
    lower.slot !== null && dim(`slot ${lower.slot}`),
  ]);
  return {
    label: device ? device.gpu ? bold(device.name) : device.name : describeSwitch(link),
    link: linkCell(link),
    detail: details.flatMap((span, at) => at > 0 ? ["  ", span] : [span]),
    children: children.map(entryOf),
  };
}

function flatten(entry: Entry, lead: string, indent: string): Entry[] {
  const below = entry.children.flatMap((child, at) =>
    at === entry.children.length - 1
      ? flatten(child, `${indent}└─ `, `${indent}   `)
      : flatten(child, `${indent}├─ `, `${indent}│  `)
  );
  return [{ ...entry, label: [dim(lead), ...spansOf(entry.label)] }, ...below];
}
