/** The tests of nccl-tests, and how each turns a time into bandwidths. Source: its src/*.cu. */

/** Who sends to whom. A `chain` is a ring with one step left out, and a `star` has a root. */
export type Traffic = "ring" | "chain" | "star" | "all-pairs";

export interface Collective {
  readonly name: string;
  readonly traffic: Traffic;
  /** Whether `TYPICAL_SHARES` was measured on it. */
  readonly hasTypical: boolean;
  /** busbw ÷ algbw. */
  readonly factor: (ranks: number) => number;
  /** The part of the size that algbw counts. */
  readonly counted: (ranks: number) => number;
  /** Whether the log's columns name a reduction, and a root. */
  readonly reduces: boolean;
  readonly rooted: boolean;
  /** Whether the log's `count` is of one rank's part of the size. */
  readonly split: boolean;
}

const one = () => 1;
const others = (ranks: number) => (ranks - 1) / ranks;
const plain = {
  traffic: "ring",
  hasTypical: false,
  factor: one,
  counted: one,
  reduces: false,
  rooted: false,
  split: false,
} as const;
const ring = { ...plain, hasTypical: true };

export const COLLECTIVES: readonly Collective[] = [
  { ...ring, name: "all-reduce", factor: (ranks) => 2 * others(ranks), reduces: true },
  { ...ring, name: "all-gather", factor: others, split: true },
  { ...ring, name: "reduce-scatter", factor: others, split: true, reduces: true },
  { ...plain, name: "alltoall", traffic: "all-pairs", factor: others, split: true },
  { ...plain, name: "gather", traffic: "star", factor: others, split: true, rooted: true },
  { ...plain, name: "scatter", traffic: "star", factor: others, split: true, rooted: true },
  { ...plain, name: "broadcast", traffic: "chain", rooted: true },
  { ...plain, name: "reduce", traffic: "chain", reduces: true, rooted: true },
  // It reduces nothing, but its rows say `sum`.
  { ...plain, name: "sendrecv", reduces: true },
  { ...plain, name: "hypercube", counted: others, split: true },
];

/** Takes `all-reduce`, `AllReduce` and `all_reduce_perf` alike. */
export function findCollective(name: string): Collective | null {
  const bare = (text: string) => text.toLowerCase().replace(/_perf.*|[-_]/g, "");
  return COLLECTIVES.find((collective) => bare(collective.name) === bare(name)) ?? null;
}

export type Medium = "nvswitch" | "nvlink" | "xgmi" | "pcie" | "network";

/**
 * The busbw that healthy machines reach with large messages, as shares of the ceiling. Sources:
 * results in NCCL's and nccl-tests' issue trackers, and the rates that NCCL plans with.
 */
export const TYPICAL_SHARES: Readonly<Partial<Record<Medium | "nvls", readonly [number, number]>>> =
  {
    nvswitch: [0.73, 0.82],
    nvlink: [0.69, 0.82],
    nvls: [0.93, 1.07],
    pcie: [0.63, 0.76],
    network: [0.8, 0.96],
  };
