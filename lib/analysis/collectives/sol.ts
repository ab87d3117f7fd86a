/** The speed of light of a collective, and how a measured time compares with it. */
import { NoAnswer } from "../../base/errors.ts";
import { leastKnown, present, sum, unique } from "../../base/lists.ts";
import { counted, foldNames } from "../../base/words.ts";
import { type Collective, type Medium, TYPICAL_SHARES } from "../../catalog/collectives.ts";
import { cardKey } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { gbitsPerSecOf } from "../nic_state.ts";
import { computeNics, ownLink, type Topology } from "../topology.ts";
import { usableNic } from "../usable_nics.ts";
import { type Ceiling, ceilings } from "./ceiling.ts";

/** All rates are busbw in GB/s, one way. */
export interface Limit {
  readonly collective: Collective;
  readonly ranks: number;
  readonly nodes: number;
  readonly peak: number;
  readonly bottleneck: string;
  readonly typical: readonly [low: number, high: number] | null;
  /** Where the NVSwitches can do the adding. */
  readonly nvls: { readonly limit: number; readonly typical: readonly [number, number] } | null;
  /** No algorithm can pass this. */
  readonly utmost: number;
  readonly notes: readonly string[];
}

export interface Grade {
  readonly algbw: number;
  readonly busbw: number;
  readonly percent: number;
  readonly isImpossible: boolean;
}

/** Rates are rounded where they are printed, and timers are coarse. */
const TOLERANCE = 1.01;

export function limitOf(
  topology: Topology,
  gpus: readonly GpuDevice[],
  collective: Collective,
  nodes: number,
): Limit {
  const inside = gpus.length > 1 ? ceilings(topology)(gpus) : null;
  if (inside?.gbytesPerSec === null) {
    throw new NoAnswer(
      `the rate of ${
        inside.medium === "pcie" ? "the PCIe links" : "the links between these GPUs"
      } ` +
        "is unknown; run on the node itself, or add `lspci -vvv` and `nvidia-smi nvlink -s` with --from",
    );
  }
  const network = nodes > 1 ? networkOf(topology, gpus, collective, nodes) : null;
  const canReduce = gpus.every(({ gpu }) => (gpu.capability ?? 0) >= 90);
  return combine(collective, gpus.length, nodes, inside, network, canReduce);
}

export function combine(
  collective: Collective,
  perNode: number,
  nodes: number,
  inside: Ceiling | null,
  network: Ceiling | null,
  canReduce: boolean,
): Limit {
  const ceiling = network && network.rank < (inside?.rank ?? Infinity) ? network : inside;
  if (!ceiling) {
    throw new NoAnswer("a collective needs two GPUs; give --nodes for several machines");
  }
  const [peak, ranks] = [ceiling.rank, perNode * nodes];
  const share = (medium: Medium | "nvls") => {
    const [low, high] = TYPICAL_SHARES[medium] ?? [];
    return low && high ? [low * peak, high * peak] as const : null;
  };
  const isAllReduce = collective.name === "all-reduce";
  const usesNvls = isAllReduce && canReduce && inside?.medium === "nvswitch" && perNode > 3;
  const typical = share("nvls");
  const nvls = usesNvls && nodes === 1 && typical
    ? { limit: peak * 2 * (ranks - 1) / (ranks + 1), typical }
    : null;
  // Between nodes, trees and switches that add or copy send less over the network than a ring.
  const beyondRing = isAllReduce ? collective.factor(ranks) : nodes / (nodes - 1);
  return {
    collective,
    ranks,
    nodes,
    peak,
    bottleneck: ceiling.bottleneck,
    typical: share(ceiling.medium),
    nvls,
    utmost: nvls?.limit ?? peak * (nodes > 1 ? beyondRing : 1) * ceiling.lanes,
    notes: present([inside?.assumption, network?.assumption]),
  };
}

function networkOf(
  topology: Topology,
  gpus: readonly GpuDevice[],
  collective: Collective,
  nodes: number,
): Ceiling {
  const nics = unique(present(gpus.map((gpu) => usableNic(topology, gpu))));
  if (nics.length === 0) {
    throw new NoAnswer("these GPUs have no RDMA NIC that is up to join nodes with");
  }
  // The ports of one card share its PCIe link.
  const rates = [...Map.groupBy(nics, cardKey).values()].map((ports) => {
    const wire = sum(ports.map((nic) => gbitsPerSecOf(nic) ?? 0)) / 8 || null;
    const bus = ports.map((nic) => ownLink(topology, nic).ceiling).filter(Number.isFinite);
    return leastKnown([wire, ...bus]);
  });
  if (rates.includes(null)) {
    throw new NoAnswer("the NICs' rates are unknown; run on the node itself");
  }

  const ranks = gpus.length * nodes;
  const total = sum(present(rates));
  // In these two, what a rank sends to another node cannot be passed on from within that node.
  const rank = collective.name === "alltoall"
    ? total / gpus.length * (ranks - 1) / (ranks - gpus.length)
    : collective.name === "sendrecv"
    ? Math.max(...present(rates))
    : total;
  // A job may also use the NICs that are paired with none of its GPUs.
  const all = computeNics(topology);
  const unrated = nics.filter((nic) => gbitsPerSecOf(nic) === null).map(({ name }) => name);
  return {
    gbytesPerSec: rank,
    rank,
    medium: "network",
    bottleneck: `the network: ${counted(nics.length, "paired NIC")} on each node`,
    lanes: collective.name === "sendrecv" ? all.length : all.length / nics.length,
    assumption: unrated.length > 0
      ? `the port rate of ${foldNames(unrated)} is unknown, so only the PCIe link counts`
      : null,
  };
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

export function leastMicroseconds({ collective, ranks, peak }: Limit, bytes: number): number {
  return bandwidthsOf(collective, ranks, bytes, 1).busbw / peak;
}

export function grade(limit: Limit, bytes: number, microseconds: number): Grade {
  const { algbw, busbw } = bandwidthsOf(limit.collective, limit.ranks, bytes, microseconds);
  const isImpossible = busbw > limit.utmost * TOLERANCE;
  return { algbw, busbw, percent: busbw / limit.peak * 100, isImpossible };
}
