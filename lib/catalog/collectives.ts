/** The tests of nccl-tests, and how each turns a time into bandwidths. Source: its src/*.cu. */

/** Who sends to whom. A `chain` is a ring with one step left out, and a `star` has a root. */
export type Traffic = "ring" | "chain" | "star" | "all-pairs";

export interface Collective {
  readonly name: string;
  readonly traffic: Traffic;
  /** Whether `TYPICAL_SHARES` was measured with this collective. */
  readonly hasTypicalShare: boolean;
  /** busbw ÷ algbw. */
  readonly factor: (ranks: number) => number;
  /** The fraction of the message size that algbw counts. */
  readonly counted: (ranks: number) => number;
  /** Whether the log's columns name a reduction, and a root. */
  readonly reduces: boolean;
  readonly rooted: boolean;
  /** Whether the log's `count` column covers one rank's share instead of the whole message. */
  readonly split: boolean;
}

const one = () => 1;
const shareOfOtherRanks = (ranks: number) => (ranks - 1) / ranks;
const defaults = {
  traffic: "ring",
  hasTypicalShare: false,
  factor: one,
  counted: one,
  reduces: false,
  rooted: false,
  split: false,
} as const;
const ring = { ...defaults, hasTypicalShare: true };

export const COLLECTIVES: readonly Collective[] = [
  { ...ring, name: "all-reduce", factor: (ranks) => 2 * shareOfOtherRanks(ranks), reduces: true },
  { ...ring, name: "all-gather", factor: shareOfOtherRanks, split: true },
  { ...ring, name: "reduce-scatter", factor: shareOfOtherRanks, split: true, reduces: true },
  { ...defaults, name: "alltoall", traffic: "all-pairs", factor: shareOfOtherRanks, split: true },
  {
    ...defaults,
    name: "gather",
    traffic: "star",
    factor: shareOfOtherRanks,
    split: true,
    rooted: true,
  },
  {
    ...defaults,
    name: "scatter",
    traffic: "star",
    factor: shareOfOtherRanks,
    split: true,
    rooted: true,
  },
  { ...defaults, name: "broadcast", traffic: "chain", rooted: true },
  { ...defaults, name: "reduce", traffic: "chain", reduces: true, rooted: true },
  // sendrecv does no reduction, but nccl-tests prints `sum` in its rows.
  { ...defaults, name: "sendrecv", reduces: true },
  { ...defaults, name: "hypercube", counted: shareOfOtherRanks, split: true },
];

/** Accepts `all-reduce`, `AllReduce` and `all_reduce_perf`. */
export function findCollective(name: string): Collective | null {
  const normalise = (text: string) => text.toLowerCase().replace(/_perf.*|[-_]/g, "");
  return COLLECTIVES.find((collective) => normalise(collective.name) === normalise(name)) ?? null;
}

export type Medium = "nvswitch" | "nvlink" | "xgmi" | "pcie" | "network";

type ShareRange = readonly [low: number, high: number];

/**
 * The busbw that healthy machines reach with large messages, as shares of the ceiling. Sources:
 * results in NCCL's and nccl-tests' issue trackers, and the rates that NCCL plans with.
 */
export const TYPICAL_SHARES: Readonly<Partial<Record<Medium | "nvls", ShareRange>>> = {
  nvswitch: [0.73, 0.82],
  nvlink: [0.69, 0.82],
  nvls: [0.93, 1.07],
  pcie: [0.63, 0.76],
  network: [0.8, 0.96],
};
