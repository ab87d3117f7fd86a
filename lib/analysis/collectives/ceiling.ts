/** The highest one-way bandwidth that the links inside one node allow a set of GPUs. */
import { memoize, minBy, pairs, sum } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import type { Medium, Traffic } from "../../catalog/collectives.ts";
import { computeGpus, namesOf, showsNvswitches, whyUnreachable } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { hasUnknownNvlinkPeers, rateOf } from "../gpu_links.ts";
import { awakeLanes, type Link, lowerEndOf } from "../links.ts";
import type { Topology } from "../topology.ts";
import { busiestCut, narrowestCut } from "./graph.ts";
import { avoidsPcie, busiestLink, countParallelRoutes, type RouteOf } from "./pcie_traffic.ts";

export interface Ceiling {
  /** `null` when the input does not give the rate of the links that decide. */
  readonly gbytesPerSec: number | null;
  /** The same, with a typical rate in place of an unknown one. It ranks sets of GPUs. */
  readonly rank: number;
  readonly medium: Medium;
  readonly bottleneck: string;
  /** The factor by which using further routes in parallel could exceed this rate. */
  readonly parallelFactor: number;
  /** Whether only the links limit the rate, so that a healthy machine comes near it. */
  readonly isLinkLimited: boolean;
  /** What was assumed, or why the ceiling is out of reach. */
  readonly assumption: string | null;
}

const TYPICAL_LINK_GBYTES_PER_SEC = 25;

/** Up to this many GPUs, trying every cut is fast enough. */
const MAX_GPUS_TO_SPLIT = 16;

/** Why this GPU can take no part in a collective; `null` when it can. */
export function whyUnusable(device: GpuDevice): string | null {
  return whyUnreachable(device) ?? (device.gpu.mig ? "is in MIG mode" : null);
}

/** Returns a function from two or more GPUs to their ceiling. It caches routes between calls. */
export function ceilings(
  topology: Topology,
  traffic: Traffic = "ring",
): (gpus: readonly GpuDevice[]) => Ceiling {
  const { machine } = topology;
  const routesFrom = memoize((a: GpuDevice) => memoize((b: GpuDevice) => topology.route(a, b)));
  const route: RouteOf = (a, b) => routesFrom(a)(b);
  const hasSwitch = showsNvswitches(machine);
  // On POWER, some of each GPU's links lead to the CPU.
  const gpusOnBoard = /POWER/.test(machine.host.cpuModel ?? "")
    ? null
    : computeGpus(machine).length;

  return (gpus) =>
    gpus.some(hasUntracedNvlinks)
      ? fromLinkCounts(gpus, hasSwitch || gpus.length === gpusOnBoard)
      : overGpuLinks(gpus, route, traffic) ?? overPcie(gpus, route, traffic);
}

/** Whether the GPU has NVLinks, by the driver or by its product, whose far ends are unknown. */
function hasUntracedNvlinks(device: GpuDevice): boolean {
  const { nvlink, product, c2c } = device.gpu;
  if (nvlink) return hasUnknownNvlinkPeers(device);
  return product?.nvlink?.by === "board" || Boolean(c2c && product?.nvlink);
}

function linkRate(device: GpuDevice | undefined): number {
  return (device && rateOf(device.gpu)?.payload) ?? TYPICAL_LINK_GBYTES_PER_SEC;
}

/** `null` when NVLink or xGMI does not connect all the GPUs. */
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
  const smallerSide = inside.length > 0 && inside.length <= outside.length ? inside : outside;
  const isEven = capacities.slice(0, gpus.length).every((row) => sum(row) === capacity / load);
  const links = medium === "xgmi"
    ? "xGMI links"
    : counted(Math.round(capacity / (isEven ? load : 1) / linkRate(smallerSide[0])), "NVLink");
  // A GPU's total xGMI rate is less than the sum of its best rates to each peer.
  const published = isKnown ? undefined : gpus[0]?.gpu.product?.xgmi;
  const rank = Math.min(capacity / load, published?.total ?? Infinity);
  return {
    gbytesPerSec: isKnown || published ? rank : null,
    rank,
    medium,
    bottleneck: isEven
      ? `each GPU's ${links}`
      : `the ${links} between ${namesOf(smallerSide)} and the rest`,
    parallelFactor: 1,
    isLinkLimited: isKnown,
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
        Math.max(link.links, 1) * TYPICAL_LINK_GBYTES_PER_SEC;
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
  const hasUnknownNvlinks = mayBeBridged.length > 1;
  const stagingNote = isStaged
    ? "without P2P every byte goes through the host, so its CPUs and memory may set a slower pace"
    : null;
  return {
    gbytesPerSec: rank || null,
    rank,
    medium: "pcie",
    bottleneck: link ? describePcieLink(link, load) : "PCIe",
    // Unknown NVLinks could carry any rate, and GPUs behind one link can pass its data on.
    parallelFactor: hasUnknownNvlinks
      ? Infinity
      : countParallelRoutes(gpus, route) * Math.max(load, 1),
    isLinkLimited: !isStaged &&
      routes.every(({ pcieClass }) => pcieClass === "PIX" || pcieClass === "PXB"),
    assumption: hasUnknownNvlinks
      ? `the NVLinks of ${namesOf(mayBeBridged)} are unknown, and are not counted`
      : stagingNote,
  };
}

function describePcieLink(link: Link, load: number): string {
  return [
    `the ${link.device ? "PCIe link" : "uplink"} of ${lowerEndOf(link)}`,
    awakeLanes(link),
    load > 1 ? "which several GPUs share" : "",
  ].filter(Boolean).join(", ");
}

/**
 * The ceiling from the number of NVLinks, for when their far ends are unknown. It is exact only if
 * `staysInSet`, which says that every link leads to a GPU of the set or to a switch.
 */
export function fromLinkCounts(gpus: readonly GpuDevice[], staysInSet: boolean): Ceiling {
  const linksOf = ({ gpu: { nvlink, product } }: GpuDevice) =>
    nvlink?.active ?? product?.nvlink?.links ?? product?.nvlink?.published ?? 0;
  const weakest = minBy(gpus, (it) => [linksOf(it)]);
  const links = weakest ? linksOf(weakest) : 0;
  const rank = links * linkRate(weakest);
  const isKnown = staysInSet && links > 0 && gpus.every(({ gpu }) => rateOf(gpu) !== null);
  const isEven = gpus.every((it) => linksOf(it) === links);
  return {
    gbytesPerSec: isKnown ? rank : null,
    rank,
    medium: "nvlink",
    bottleneck: `${isEven ? "each GPU" : weakest?.name}'s ${counted(links, "NVLink")}`,
    parallelFactor: 1,
    isLinkLimited: gpus.every(({ gpu }) => gpu.product?.nvlink?.by === "board"),
    assumption: linkCountAssumption(gpus),
  };
}

function linkCountAssumption(gpus: readonly GpuDevice[]): string | null {
  if (gpus.some(({ gpu }) => gpu.nvlink === null)) {
    return "the driver gave no NVLink state, so this is for the product with every link up";
  }
  return gpus.some(hasUnknownNvlinkPeers)
    ? "the input does not say where the NVLinks lead; all are taken to join these GPUs"
    : null;
}
