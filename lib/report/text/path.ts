/** `topo path`: one route, hop by hop. */
import { present, unique } from "../../base/lists.ts";
import { formatRate } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { type Link, lowerEndOf } from "../../analysis/links.ts";
import type { Route } from "../../analysis/route.ts";
import type { Topology } from "../../analysis/topology.ts";
import { ucxDistance } from "../../analysis/ucx.ts";
import type { Device } from "../../model/machine.ts";
import { busIdOf } from "../json/report.ts";
import { describeLink, describeSwitch, linkCell, shortModel } from "./cells.ts";
import { bold, definitions, dim, type Line, pack, sections, styled } from "./lines.ts";
import { UNKNOWN } from "./table.ts";

export function bottleneckOf({ gpuLink, narrowest, fromA, fromB, staged }: Route): string | null {
  if (gpuLink && !staged) {
    return gpuLink.kind === "xgmi" ? "the xGMI link" : counted(gpuLink.links, "NVLink");
  }
  if (!narrowest) return null;
  const wires = [...fromA, ...fromB].filter(({ nature }) => nature === "wire");
  const isEven = wires.length > 1 && wires.every(({ ceiling }) => ceiling === narrowest.ceiling);
  const place = isEven ? "every PCIe link alike" : `the PCIe link of ${lowerEndOf(narrowest)}`;
  return `${place}, ${describeLink(narrowest)}`;
}

export function pathText(topology: Topology, route: Route, width: number): Line[] {
  const { a, b, gpuLink, pcieClass } = route;
  const speed = (rate: number | null) =>
    rate === null ? "rate unknown" : `${formatRate(rate)} one way`;
  const ucx = ucxDistance(a, b);
  const ucxRate = (mbytesPerSec: number | null) =>
    mbytesPerSec === null ? "unlimited" : `${Math.round(mbytesPerSec)} MB/s`;
  const facts = present<readonly [string, string]>([
    ["Bottleneck", bottleneckOf(route) ?? "unknown"],
    gpuLink?.kind === "nvswitch" && ["NVSwitch", "these links are shared by all of a GPU's peers"],
    route.staged && ["No peer access", "copies go through host memory"],
    pcieClass === "SYS" && !gpuLink && ["Not counted", "the link between the NUMA nodes"],
    [...route.fromA, ...route.fromB].some(({ nature }) => nature === "tunnel") &&
    ["Not counted", "the Thunderbolt tunnel, which may be slower still"],
    ucx && ["UCX distance", `${ucx.latencyNs} ns, ${ucxRate(ucx.mbytesPerSec)}`],
  ]);
  return sections(
    [[bold(`${a.name} to ${b.name}`), `: ${route.label ?? UNKNOWN}, ${speed(route.gbytesPerSec)}`]],
    gpuLink
      ? [dim(`Over PCIe instead: ${pcieClass ?? UNKNOWN}, ${speed(route.pcieGbytesPerSec)}`)]
      : [],
    hops(topology, route),
  ).flatMap((line) => pack([line], width)).concat("", definitions(facts, width));
}

function hops({ pathToRoot }: Topology, route: Route): Line[] {
  const { a, b, fromA, fromB } = route;
  const wire = (link: Link): Line => [
    dim("  │ "),
    linkCell(link) ?? dim("link unknown"),
    link.ceiling !== null && Number.isFinite(link.ceiling)
      ? dim(`  ${formatRate(link.ceiling)}`)
      : "",
    link === route.narrowest &&
      [...fromA, ...fromB].some((it) => it.nature === "wire" && it.ceiling !== link.ceiling)
      ? styled("yellow", "  ← narrowest")
      : "",
  ];
  const lowerEnd = (link: Link): Line => {
    const { device } = link;
    if (!device) return describeSwitch(link);
    return [
      bold(device.name),
      dim(`  ${present([busIdOf(device), shortModel(device)]).join("  ")}`),
    ];
  };
  const hostBridge = ({ root, numaNode }: Device) =>
    present([`host bridge${root ? ` ${root}` : ""}`, numaNode !== null && `NUMA node ${numaNode}`])
      .join(", ");
  // The route climbs to a switch that both devices are below, or else to their host bridges.
  const sharedSwitch = pathToRoot(a).links[fromA.length];
  const top = sharedSwitch ? [lowerEnd(sharedSwitch)] : unique([a, b].map(hostBridge));
  return [
    ...fromA.flatMap((link) => [lowerEnd(link), wire(link)]),
    ...top.flatMap((line, at) => at > 0 ? [dim("  │"), line] : [line]),
    ...fromB.toReversed().flatMap((link) => [wire(link), lowerEnd(link)]),
  ];
}
