/** Chooses the best K GPUs. */
import { type CpuSet, cpuSet } from "../../base/cpu_set.ts";
import { NoAnswer } from "../../base/errors.ts";
import {
  compareKeys,
  memoize,
  minBy,
  pairs,
  present,
  range,
  sortBy,
  sum,
  unique,
} from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { isSameProduct, namesOf } from "../../model/devices.ts";
import { type GpuDevice, type NicDevice, PCIE_CLASSES } from "../../model/machine.ts";
import type { Policy } from "../../model/policy.ts";
import { unhealthyGpus } from "../checks/run.ts";
import { type Ceiling, ceilings, whyUnusable } from "../collectives/ceiling.ts";
import { isDegraded } from "../links.ts";
import type { Topology } from "../topology.ts";
import { nicsOfGpus, usableNic } from "../usable_nics.ts";
import { visibilityVariable } from "./environment.ts";
import { bestGroups, MAX_GPUS_TO_GROUP } from "./groups.ts";

export interface Choice {
  readonly gpus: readonly GpuDevice[];
  readonly nics: readonly NicDevice[];
  readonly cpus: CpuSet | null;
  readonly numaNodes: readonly number[];
  /** `null` for one GPU. */
  readonly ceiling: Ceiling | null;
  readonly isExact: boolean;
  readonly reason: string;
}

/** What makes one set better than another, the most important first. */
const MERITS = [
  "the highest ceiling",
  "the fewest degraded links",
  "the closest PCIe classes",
  "the fewest NUMA nodes",
  "the most NICs of their own",
];

/** With more sets than this, only some are tried. A node of up to 16 GPUs never has more. */
const MAX_SETS = 20_000;

const MAX_SEEDS = 128;

/** Bounds the time of a greedy search, in which one seed is charged the cube of the set's size. */
const SEARCH_BUDGET = 2e7;

type Group = readonly GpuDevice[];

/** Returns a function that says why a GPU must not be given to a job, or `null` when it may be. */
export function unfitGpus(topology: Topology, policy?: Policy): (gpu: GpuDevice) => string | null {
  const sick = unhealthyGpus(topology, policy);
  return (gpu) =>
    whyUnusable(gpu) ?? (sick.has(gpu.name) ? `fails the ${sick.get(gpu.name)} check` : null);
}

/** `withheld` are the GPUs that the job's `CUDA_VISIBLE_DEVICES` leaves out. */
export function pickGpus(
  topology: Topology,
  offered: Group,
  count: number,
  withheld: Group = [],
  policy?: Policy,
): Choice {
  const gpus = usableGpus(topology, offered, count, withheld, policy);
  const ceilingOf = ceilings(topology);
  const costOf = costFunction(topology, gpus, ceilingOf);
  const isExact = countSets(gpus.length, count) <= MAX_SETS;
  const sets = isExact ? allSets(gpus, count) : greedySets(gpus, count, costOf);
  const scored = sets.map((set) => ({ set, cost: costOf(set) }));
  const { set: best = [], cost = [] } = minBy(scored, ({ cost }) => cost) ?? {};

  const rivals = scored.filter((it) => compareKeys(it.cost, cost) !== 0);
  const decidingMerits = rivals.map((rival) =>
    rival.cost.findIndex((value, at) => value !== cost[at])
  );
  const merits = unique(decidingMerits.map((at) => Math.min(at, MERITS.length))).sort()
    .map((at) => MERITS[at] ?? "the lowest indexes");
  const compared = counted(rivals.length + 1, "set") + (isExact ? "" : " tried");
  const reason = merits.length === 0
    ? "it is the only set that fits"
    : `of ${compared}, it has ${merits.join(", then ")}`;
  return { ...describe(topology, best), isExact, reason };
}

/** All the GPUs together, in the order of their groups and with the worst group's ceiling. */
export interface Grouping extends Choice {
  readonly groups: readonly Choice[];
}

export function pickGroups(
  topology: Topology,
  offered: Group,
  size: number,
  count: number,
  withheld: Group = [],
  policy?: Policy,
): Grouping {
  const gpus = usableGpus(topology, offered, size * count, withheld, policy);
  const isExact = gpus.length <= MAX_GPUS_TO_GROUP;
  const sets = isExact
    ? splitExactly(topology, gpus, size, count)
    : splitGreedily(topology, gpus, size, count);
  const reason = isExact
    ? "no other split has a better worst group"
    : "each group in turn took the best of the GPUs that were left";
  const groups = sortBy(sets, (set) => set.map((gpu) => gpus.indexOf(gpu)))
    .map((set) => ({ ...describe(topology, set), isExact, reason }));
  const worst = minBy(present(groups.map(({ ceiling }) => ceiling)), ({ rank }) => [rank]);
  const all = describe(topology, groups.flatMap(({ gpus }) => gpus));
  return { ...all, ceiling: worst ?? null, isExact, reason, groups };
}

function splitExactly(topology: Topology, gpus: Group, size: number, count: number): Group[] {
  const costOf = costFunction(topology, gpus, ceilings(topology));
  const scored = sortBy(
    allSets(gpus, size).map((set) => ({ set, cost: costOf(set) })),
    (it) => it.cost,
  );
  const candidates = scored.map(({ set, cost }) => ({
    set,
    members: sum(set.map((gpu) => 2 ** gpus.indexOf(gpu))),
    cost: cost.slice(0, MERITS.length),
  }));
  return bestGroups(candidates, gpus.length, count).map(({ set }) => set);
}

function splitGreedily(topology: Topology, gpus: Group, size: number, count: number): Group[] {
  const costOf = costFunction(topology, gpus, ceilings(topology));
  let remaining = gpus;
  return range(count).map(() => {
    const best = minBy(greedySets(remaining, size, costOf), costOf) ?? [];
    remaining = remaining.filter((gpu) => !best.includes(gpu));
    return best;
  });
}

/** The offered GPUs that a job can use. Throws when there are fewer than `count`. */
function usableGpus(
  topology: Topology,
  offered: Group,
  count: number,
  withheld: Group,
  policy?: Policy,
): Group {
  const whyUnfit = unfitGpus(topology, policy);
  const whyNot = (gpu: GpuDevice) =>
    withheld.includes(gpu) ? `is not in ${visibilityVariable(gpu)}` : whyUnfit(gpu);
  const gpus = offered.filter((gpu) => !whyNot(gpu));
  if (gpus.length >= count) return gpus;
  const reasons = [...Map.groupBy(offered.filter(whyNot), whyNot)]
    .map(([reason, gpus]) => `; ${namesOf(gpus)} ${reason}`);
  throw new NoAnswer(
    `${counted(count, "GPU")} wanted, but ${gpus.length} can be used${reasons.join("")}`,
  );
}

function describe(topology: Topology, gpus: Group): Omit<Choice, "isExact" | "reason"> {
  const cpus = gpus.map((gpu) => gpu.cpus);
  return {
    gpus,
    nics: unique(gpus.flatMap(nicsOfGpus(topology))),
    cpus: cpus.includes(null) ? null : cpuSet(present(cpus).flat()),
    numaNodes: cpuSet(present(gpus.map(({ numaNode }) => numaNode))),
    ceiling: gpus.length > 1 ? ceilings(topology)(gpus) : null,
  };
}

/** Returns the cost function of a set: a number for each of `MERITS`, then the GPUs' indexes. */
function costFunction(topology: Topology, all: Group, ceilingOf: (gpus: Group) => Ceiling) {
  const { pathToRoot, route, pairing } = topology;
  const factsOf = memoize((gpu: GpuDevice) => {
    const siblings = all.filter((other) => isSameProduct(other, gpu));
    const active = ({ gpu }: GpuDevice) => gpu.nvlink?.active ?? 0;
    const lacksLinks = active(gpu) > 0 && siblings.some((other) => active(other) > active(gpu));
    const nic = usableNic(topology, gpu);
    return {
      index: all.indexOf(gpu),
      degraded: pathToRoot(gpu).links.filter(isDegraded).length + (lacksLinks ? 1 : 0),
      ownNic: nic && nic === pairing.nicOf.get(gpu) ? nic : null,
      distance: memoize((peer: GpuDevice) =>
        PCIE_CLASSES.indexOf(route(gpu, peer).pcieClass ?? "SYS")
      ),
    };
  });
  return (set: Group): number[] => {
    const distances = pairs(set).map(([a, b]) => factsOf(a).distance(b));
    const farthest = distances.reduce((a, b) => Math.max(a, b), 0);
    return [
      set.length > 1 ? -ceilingOf(set).rank : 0,
      sum(set.map((gpu) => factsOf(gpu).degraded)),
      // The farthest pair decides, and then how near the others are.
      farthest + sum(distances) / (distances.length * PCIE_CLASSES.length || 1),
      unique(set.map(({ numaNode }) => numaNode)).length,
      -unique(present(set.map((gpu) => factsOf(gpu).ownNic))).length,
      ...set.map((gpu) => factsOf(gpu).index),
    ];
  };
}

function countSets(items: number, size: number): number {
  return range(Math.min(size, items - size)).reduce(
    (sets, at) => sets * (items - at) / (at + 1),
    1,
  );
}

function allSets(gpus: Group, size: number): Group[] {
  if (size === 0 || size === gpus.length) return [gpus.slice(0, size)];
  return gpus.slice(0, gpus.length - size + 1)
    .flatMap((first, at) => allSets(gpus.slice(at + 1), size - 1).map((rest) => [first, ...rest]));
}

/** For when there are too many sets to try: makes one from each seed GPU and its best partners. */
function greedySets(gpus: Group, size: number, costOf: (set: Group) => number[]): Group[] {
  const seeds = Math.max(1, Math.min(MAX_SEEDS, Math.floor(SEARCH_BUDGET / size ** 3)));
  const step = Math.ceil(gpus.length / seeds);
  return gpus.filter((_, at) => at % step === 0).map((seed) => {
    const partners = gpus.filter((gpu) => gpu !== seed)
      .map((gpu) => ({ gpu, cost: costOf([seed, gpu]) }))
      .sort((a, b) => compareKeys(a.cost, b.cost));
    const members = new Set([seed, ...partners.slice(0, size - 1).map(({ gpu }) => gpu)]);
    return gpus.filter((gpu) => members.has(gpu));
  });
}
