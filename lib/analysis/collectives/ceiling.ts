/** What the wiring inside one node allows a set of GPUs, one way. */
import { memoize, minBy, pairs, sum } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import type { Medium, Traffic } from "../../catalog/collectives.ts";
import { computeGpus, namesOf, showsNvswitches, whyUnreachable } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { hasLooseLinks, rateOf } from "../gpu_links.ts";
import { awakeLanes, lowerEndOf } from "../links.ts";
import type { Topology } from "../topology.ts";
import { busiestCut, narrowestCut } from "./graph.ts";
import { avoidsPcie, busiestLink, type RouteOf, routesSideBySide } from "./pcie_traffic.ts";

export interface Ceiling {
  /** `null` when the input does not give the rate of the links that decide. */
  readonly gbytesPerSec: number | null;
  /** The same, with a usual rate for an unknown one. Good only for comparing sets of GPUs. */
  readonly rank: number;
  readonly medium: Medium;
  readonly bottleneck: string;
  /** How many times this rate could be had by using further routes side by side. */
  readonly lanes: number;
  /** Whether the links alone set the pace, so that healthy machines come near this rate. */
  readonly isTight: boolean;
  /** What was assumed, or why the ceiling is out of reach. */
  readonly assumption: string | null;
}

const USUAL_LINK_GBYTES_PER_SEC = 25;

/** Every split of this many GPUs can be tried. */
const MAX_GPUS_TO_SPLIT = 16;

/** Why this GPU can take no part in a collective; `null` when it can. */
export function whyUnusable(device: GpuDevice): string | null {
  return whyUnreachable(device) ?? (device.gpu.mig ? "is in MIG mode" : null);
}

/** The function remembers routes, for a search that asks about many sets. Each has two or more. */
export function ceilings(
  topology: Topology,
  traffic: Traffic = "ring",
): (gpus: readonly GpuDevice[]) => Ceiling {
  const { machine } = topology;
  const routesFrom = memoize((a: GpuDevice) => memoize((b: GpuDevice) => topology.route(a, b)));
  const route: RouteOf = (a, b) => routesFrom(a)(b);
  const hasSwitch = showsNvswitches(machine);
  // On POWER, some of each GPU's links lead to the CPU.
  const wholeBoard = /POWER/.test(machine.host.cpuModel ?? "") ? null : computeGpus(machine).length;
  const isUnseen = (it: GpuDevice) =>
    it.gpu.nvlink ? hasLooseLinks(it) : it.gpu.product?.nvlink?.by === "board" ||
      Boolean(it.gpu.c2c && it.gpu.product?.nvlink);

  return (gpus) =>
    gpus.some(isUnseen)
      ? fromLinkCounts(gpus, hasSwitch || gpus.length === wholeBoard)
      : overGpuLinks(gpus, route, traffic) ?? overPcie(gpus, route, traffic);
}

function linkRate(device: GpuDevice | undefined): number {
  return (device && rateOf(device.gpu)?.payload) ?? USUAL_LINK_GBYTES_PER_SEC;
}

/** `null` when NVLink or xGMI does not join them all. */
function overGpuLinks(
  gpus: readonly GpuDevice[],
  route: RouteOf,
  traffic: Traffic,
): Ceiling | null {
  const { medium, capacities, isKnown } = gpuLinkGraph(gpus, route);
  const narrowest = narrowestCut(capacities);
  if (narrowest.capacity === 0) return null;
  const isMesh = capacities.length === gpus.length && gpus.length <= MAX_GPUS_TO_SPLIT;
  const { capacity, side, load = 1 } = traffic === "all-pairs" && isMesh
    ? busiestCut(capacities)
    : narrowest;

  const inside = gpus.filter((_, at) => side.includes(at));
  const outside = gpus.filter((_, at) => !side.includes(at));
  const fewer = inside.length > 0 && inside.length <= outside.length ? inside : outside;
  const isEven = capacities.slice(0, gpus.length).every((row) => sum(row) === capacity / load);
  const links = medium === "xgmi"
    ? "xGMI links"
    : counted(Math.round(capacity / (isEven ? load : 1) / linkRate(fewer[0])), "NVLink");
  // A package has fewer links than its pairs could have between them.
  const published = isKnown ? undefined : gpus[0]?.gpu.product?.xgmi;
  const rank = Math.min(capacity / load, published?.total ?? Infinity);
  return {
    gbytesPerSec: isKnown || published ? rank : null,
    rank,
    medium,
    bottleneck: isEven
      ? `each GPU's ${links}`
      : `the ${links} between ${namesOf(fewer)} and the rest`,
    lanes: 1,
    isTight: isKnown,
    assumption: published ? "the input gives no xGMI rates, so this is the product's best" : null,
  };
}

/** The GPUs in order, and after them the NVSwitches as one node. */
function gpuLinkGraph(gpus: readonly GpuDevice[], route: RouteOf) {
  let medium: Medium = "nvlink";
  let isKnown = true;
  const usable = (a: GpuDevice, b: GpuDevice) =>
    a !== b && avoidsPcie(route(a, b)) ? route(a, b).gpuLink : null;
  const capacities = gpus.map((a) =>
    gpus.map((b) => {
      const link = usable(a, b);
      if (!link) return 0;
      medium = link.kind;
      isKnown &&= link.gbytesPerSec !== null;
      if (link.kind === "nvswitch") return 0;
      return link.gbytesPerSec ?? a.gpu.product?.xgmi?.pair ??
        Math.max(link.links, 1) * USUAL_LINK_GBYTES_PER_SEC;
    })
  );
  const toSwitch = gpus.map((a) =>
    gpus.some((b) => usable(a, b)) ? (a.gpu.nvlink?.toSwitch ?? 0) * linkRate(a) : 0
  );
  if (toSwitch.some(Boolean)) {
    capacities.forEach((row, at) => row.push(toSwitch[at] ?? 0));
    capacities.push([...toSwitch, 0]);
  }
  return { medium: medium as Medium, capacities, isKnown };
}

function overPcie(gpus: readonly GpuDevice[], route: RouteOf, traffic: Traffic): Ceiling {
  const { link, load = 1 } = busiestLink(gpus, route, traffic) ?? {};
  const rank = (link?.ceiling ?? 0) / load;
  const routes = pairs(gpus).map(([a, b]) => route(a, b)).filter((it) => !avoidsPcie(it));
  const isStaged = routes.some(({ staged }) => staged);
  const mayBeBridged = gpus.filter(({ gpu }) => gpu.nvlink === null);
  const lanes = link && awakeLanes(link);
  const name = link &&
    `the ${link.device ? "PCIe link" : "uplink"} of ${lowerEndOf(link)}${
      lanes ? `, ${lanes}` : ""
    }`;
  return {
    gbytesPerSec: rank || null,
    rank,
    medium: "pcie",
    bottleneck: name ? name + (load > 1 ? ", which several GPUs share" : "") : "PCIe",
    // Links that are unknown may carry anything, and GPUs that share a link can share its data.
    lanes: mayBeBridged.length > 1 ? Infinity : routesSideBySide(gpus, route) * Math.max(load, 1),
    isTight: !isStaged &&
      routes.every(({ pcieClass }) => pcieClass === "PIX" || pcieClass === "PXB"),
    assumption: mayBeBridged.length > 1
      ? `the NVLinks of ${namesOf(mayBeBridged)} are unknown, and are not counted`
      : isStaged
      ? "without P2P every byte goes through the host, so its CPUs and memory may set a slower pace"
      : null,
  };
}

/** Where the links lead is unknown, which does not matter when they all stay within the set. */
export function fromLinkCounts(gpus: readonly GpuDevice[], isClosed: boolean): Ceiling {
  const linksOf = ({ gpu: { nvlink, product } }: GpuDevice) =>
    nvlink?.active ?? product?.nvlink?.links ?? product?.nvlink?.published ?? 0;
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
    isTight: gpus.every(({ gpu }) => gpu.product?.nvlink?.by === "board"),
    assumption: gpus.some(({ gpu }) => gpu.nvlink === null)
      ? "the driver gave no NVLink state, so this is for the product with every link up"
      : gpus.some(hasLooseLinks)
      ? "the input does not say where the NVLinks lead; all are taken to join these GPUs"
      : null,
  };
}
