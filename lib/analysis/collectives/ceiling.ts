/** What the wiring inside one node allows a set of GPUs, one way. */
import { memoize, minBy, sum } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import type { Medium } from "../../catalog/collectives.ts";
import { computeGpus, namesOf, showsNvswitches, whyUnreachable } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { hasLooseLinks, rateOf } from "../gpu_links.ts";
import { awakeLanes, lowerEndOf } from "../links.ts";
import type { Route } from "../route.ts";
import type { Topology } from "../topology.ts";
import { narrowestCut, weakestNeededEdge } from "./graph.ts";

export interface Ceiling {
  /** `null` when the input does not give the rate of the links that decide. */
  readonly gbytesPerSec: number | null;
  /** The same, with a usual rate for an unknown one. Good only for comparing sets of GPUs. */
  readonly rank: number;
  readonly medium: Medium;
  readonly bottleneck: string;
  /** How many times this rate could be had by using further routes side by side. */
  readonly lanes: number;
  /** What was taken from the product's data sheet, for want of the driver's word. */
  readonly assumption: string | null;
}

const USUAL_LINK_GBYTES_PER_SEC = 25;

/** Why this GPU can take no part in a collective; `null` when it can. */
export function whyUnusable(device: GpuDevice): string | null {
  return whyUnreachable(device) ?? (device.gpu.mig ? "is in MIG mode" : null);
}

/** The function remembers routes, for a search that asks about many sets. Each has two or more. */
export function ceilings(topology: Topology): (gpus: readonly GpuDevice[]) => Ceiling {
  const { machine } = topology;
  const routesFrom = memoize((a: GpuDevice) => memoize((b: GpuDevice) => topology.route(a, b)));
  const route = (a: GpuDevice, b: GpuDevice) => routesFrom(a)(b);
  const hasSwitch = showsNvswitches(machine);
  // On POWER, some of each GPU's links lead to the CPU.
  const wholeBoard = /POWER/.test(machine.host.cpuModel ?? "") ? null : computeGpus(machine).length;

  return (gpus) => {
    const isUnseen = (it: GpuDevice) =>
      it.gpu.nvlink ? hasLooseLinks(it) : it.gpu.product?.nvlink?.by === "board";
    if (gpus.some(isUnseen)) return fromLinkCounts(gpus, hasSwitch || gpus.length === wholeBoard);
    const { medium, capacities, isKnown } = gpuLinkGraph(gpus, route);
    const { capacity, side } = narrowestCut(capacities);
    if (capacity === 0) return overPcie(gpus, route);

    const inside = gpus.filter((_, at) => side.includes(at));
    const outside = gpus.filter((_, at) => !side.includes(at));
    const fewer = inside.length > 0 && inside.length <= outside.length ? inside : outside;
    const isEven = capacities.slice(0, gpus.length).every((row) => sum(row) === capacity);
    const links = medium === "xgmi"
      ? "xGMI links"
      : counted(Math.round(capacity / linkRate(fewer[0])), "NVLink");
    const bottleneck = isEven
      ? `each GPU's ${links}`
      : `the ${links} between ${namesOf(fewer)} and the rest`;
    const gbytesPerSec = isKnown ? capacity : null;
    return { gbytesPerSec, rank: capacity, medium, bottleneck, lanes: 1, assumption: null };
  };
}

function linkRate(device: GpuDevice | undefined): number {
  return (device && rateOf(device.gpu)?.payload) ?? USUAL_LINK_GBYTES_PER_SEC;
}

/** The GPUs in order, and after them the NVSwitches as one node. */
function gpuLinkGraph(gpus: readonly GpuDevice[], route: (a: GpuDevice, b: GpuDevice) => Route) {
  let medium: Medium = "nvlink";
  let isKnown = true;
  const capacities = gpus.map((a) =>
    gpus.map((b) => {
      const link = a === b ? null : route(a, b).gpuLink;
      if (!link) return 0;
      medium = link.kind;
      isKnown &&= link.gbytesPerSec !== null;
      if (link.kind === "nvswitch") return 0;
      return link.gbytesPerSec ?? Math.max(link.links, 1) * USUAL_LINK_GBYTES_PER_SEC;
    })
  );
  const toSwitch = gpus.map((it) => (it.gpu.nvlink?.toSwitch ?? 0) * linkRate(it));
  if (toSwitch.some(Boolean)) {
    capacities.forEach((row, at) => row.push(toSwitch[at] ?? 0));
    capacities.push([...toSwitch, 0]);
  }
  return { medium: medium as Medium, capacities, isKnown };
}

/** NVLink does not join them all, so at least one step is over PCIe. */
function overPcie(
  gpus: readonly GpuDevice[],
  route: (a: GpuDevice, b: GpuDevice) => Route,
): Ceiling {
  const rates = gpus.map((a) =>
    gpus.map((b) =>
      a === b ? 0 : route(a, b).gpuLink ? Infinity : route(a, b).pcieGbytesPerSec ?? 0
    )
  );
  const [a, b] = weakestNeededEdge(rates).map((at) => gpus[at]);
  const link = a && b ? route(a, b).narrowest : null;
  const lanes = link && awakeLanes(link);
  const mayBeBridged = gpus.filter(({ gpu }) => gpu.nvlink === null);
  return {
    gbytesPerSec: link?.ceiling ?? null,
    rank: link?.ceiling ?? 0,
    medium: "pcie",
    bottleneck: link ? `the PCIe link of ${lowerEndOf(link)}${lanes ? `, ${lanes}` : ""}` : "PCIe",
    // Links that are unknown may carry anything.
    lanes: mayBeBridged.length > 1
      ? Infinity
      : Math.min(...rates.map((row) => row.filter((rate) => rate === Infinity).length + 1)),
    assumption: mayBeBridged.length > 1
      ? `the NVLinks of ${namesOf(mayBeBridged)} are unknown, and are not counted`
      : null,
  };
}

/** Where the links lead is unknown, which does not matter when they all stay within the set. */
function fromLinkCounts(gpus: readonly GpuDevice[], isClosed: boolean): Ceiling {
  const linksOf = ({ gpu }: GpuDevice) => gpu.nvlink?.active ?? gpu.product?.nvlink?.links ?? 0;
  const weakest = minBy(gpus, (it) => [linksOf(it)]);
  const links = weakest ? linksOf(weakest) : 0;
  const rank = links * linkRate(weakest);
  const isKnown = isClosed && links > 0 && gpus.every(({ gpu }) => rateOf(gpu) !== null);
  const isEven = gpus.every((it) => linksOf(it) === links);
  return {
    gbytesPerSec: isKnown ? rank : null,
    rank,
    medium: "nvlink",
    bottleneck: `${isEven ? "each GPU" : weakest?.name}'s ${counted(links, "NVLink")}`,
    lanes: 1,
    assumption: gpus.some(({ gpu }) => gpu.nvlink === null)
      ? "the driver gave no NVLink state, so this is for the product with every link up"
      : "the input does not say where the NVLinks lead; all are taken to join these GPUs",
  };
}
