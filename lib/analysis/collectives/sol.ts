/**
 * The "speed of light" of a collective, which is the best that the wiring allows, and how a
 * measured time compares with it.
 */
import { NoAnswer } from "../../base/errors.ts";
import { present } from "../../base/lists.ts";
import { type Collective, type Medium, TYPICAL_SHARES } from "../../catalog/collectives.ts";
import type { Topology } from "../topology.ts";
import { type Ceiling, ceilings, fromLinkCounts } from "./ceiling.ts";
import { isRackTray, type JobShape, overNetwork, TRAYS_PER_RACK } from "./network.ts";

/** All rates are busbw in GB/s, one way. */
export interface Limit {
  readonly collective: Collective;
  readonly ranks: number;
  readonly nodes: number;
  readonly peak: number;
  readonly bottleneck: string;
  readonly typical: readonly [low: number, high: number] | null;
  /** The rates with NVLink SHARP (NVLS), where the NVSwitches can do the reduction. */
  readonly nvls: { readonly limit: number; readonly typical: readonly [number, number] } | null;
  /** No algorithm can exceed this. */
  readonly hardLimit: number;
  /** `peak` is only an upper bound for the GPU product, so a run far below it may be healthy. */
  readonly isBound: boolean;
  readonly notes: readonly string[];
}

export interface Grade {
  readonly algbw: number;
  readonly busbw: number;
  readonly percent: number;
  readonly isImpossible: boolean;
  readonly isBelowTypical: boolean;
}

/** Rates are rounded where they are printed, and timers are coarse. */
const TOLERANCE = 1.01;

export function limitOf(topology: Topology, job: JobShape, collective: Collective): Limit {
  const { gpus, nodes } = job;
  const ranks = gpus.length * nodes;
  const isRack = nodes > 1 && isRackTray(topology, gpus);
  const domains = isRack ? Math.ceil(nodes / TRAYS_PER_RACK) : nodes;
  const inside = insideDomain(topology, job, collective, isRack);
  const network = domains > 1 ? overNetwork(topology, job, collective, nodes / domains) : null;
  // In all-to-all, the links inside a domain carry only the data that stays in the domain.
  const intraNodeFactor = collective.traffic === "all-pairs" && inside?.medium !== "pcie"
    ? (ranks - 1) / (ranks / domains - 1)
    : 1;
  const insideRate = inside ? inside.rank * intraNodeFactor : Infinity;
  const ceiling = network && network.rank < insideRate ? network : inside;
  if (!ceiling) {
    throw new NoAnswer("a collective needs two GPUs; give --nodes for several machines");
  }

  const peak = Math.min(insideRate, network?.rank ?? Infinity);
  const isLinkLimited = present([inside, network]).every((it) => it.isLinkLimited);
  const hasNvls = domains === 1 && inside?.medium === "nvswitch" &&
    gpus.every(({ gpu }) => supportsNvls(gpu.capability));
  const nvls = hasNvls ? nvlsOf(collective, ranks, peak) : null;
  // Between nodes, tree algorithms and in-switch reduction send less data than a ring does.
  const gainOverRing = collective.name === "all-reduce"
    ? collective.factor(ranks)
    : domains / (domains - 1);
  const basis = gpus.every(({ gpu }) => gpu.nvlinkDomain) ? "this tray's" : "one";
  return {
    collective,
    ranks,
    nodes,
    peak,
    bottleneck: ceiling.bottleneck,
    typical: isLinkLimited && collective.hasTypicalShare
      ? typicalRange(ceiling.medium, peak)
      : null,
    nvls,
    hardLimit: nvls?.limit ?? peak * (domains > 1 ? gainOverRing : 1) * ceiling.parallelFactor,
    isBound: false,
    notes: present([
      isRack &&
      (domains === 1
        ? `the ${nodes} trays are taken to be in ${basis} NVLink domain, so they use no NIC`
        : `the ${nodes} trays are taken to be in ${domains} NVLink domains of equal size`),
      inside?.assumption,
      network?.assumption,
    ]),
  };
}

function insideDomain(
  topology: Topology,
  { gpus }: JobShape,
  { traffic }: Collective,
  isRack: boolean,
): Ceiling | null {
  if (!isRack && gpus.length < 2) return null;
  const ceiling: Ceiling = isRack
    ? { ...fromLinkCounts(gpus, true), medium: "nvswitch" }
    : ceilings(topology, traffic)(gpus);
  if (ceiling.gbytesPerSec !== null) return ceiling;
  const links = ceiling.medium === "pcie" ? "the PCIe links" : "the links between these GPUs";
  throw new NoAnswer(
    `the rate of ${links} is unknown; run on the node itself, or add \`lspci -vvv\` and ` +
      "`nvidia-smi nvlink -s` with --from",
  );
}

function typicalRange(medium: Medium | "nvls", peak: number): readonly [number, number] | null {
  const [low, high] = TYPICAL_SHARES[medium] ?? [];
  return low && high ? [low * peak, high * peak] : null;
}

/** From Hopper on, NVSwitches can do reductions. */
export const supportsNvls = (capability: number | null): boolean => (capability ?? 0) >= 90;

export function nvlsOf({ name }: Collective, ranks: number, peak: number): Limit["nvls"] {
  const typical = name === "all-reduce" && ranks > 3 ? typicalRange("nvls", peak) : null;
  return typical && { limit: peak * 2 * (ranks - 1) / (ranks + 1), typical };
}

export function bandwidthsOf(
  collective: Collective,
  ranks: number,
  bytes: number,
  microseconds: number,
) {
  const algbw = microseconds > 0 ? bytes * collective.counted(ranks) / microseconds / 1e3 : 0;
  return { algbw, busbw: algbw * collective.factor(ranks) };
}

export function minMicroseconds({ collective, ranks, peak }: Limit, bytes: number): number {
  return bandwidthsOf(collective, ranks, bytes, 1).busbw / peak;
}

export function grade(limit: Limit, bytes: number, microseconds: number): Grade {
  const { algbw, busbw } = bandwidthsOf(limit.collective, limit.ranks, bytes, microseconds);
  const isImpossible = busbw > limit.hardLimit * TOLERANCE;
  const isBelowTypical = busbw * TOLERANCE < (limit.typical?.[0] ?? 0);
  return { algbw, busbw, percent: busbw / limit.peak * 100, isImpossible, isBelowTypical };
}
