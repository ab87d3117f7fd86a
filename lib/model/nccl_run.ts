/** One test from the output of nccl-tests. */
import type { BusId } from "../base/bus_id.ts";

export interface NcclRun {
  /** The test's name, such as `all_reduce_perf`. Only newer versions print it. */
  readonly name: string | null;
  readonly line: number;
  /** In rank order. A pasted excerpt may lack some or all of them. */
  readonly ranks: readonly Rank[];
  /** The largest message size that the test was asked to run. */
  readonly maxBytes: number | null;
  /** The first line that reports a crash. */
  readonly failure: string | null;
  /**
   * The reduction: `sum` or `none`. The old table layout leaves it empty for alltoall, and has no
   * such column for some collectives.
   */
  readonly redop: string | null;
  readonly rooted: boolean;
  readonly rows: readonly Row[];
  /** The count of wrong values in the footer. */
  readonly outOfBounds: number;
  /** Whether the log includes the test's footer. */
  readonly isFinished: boolean;
}

export interface Rank {
  readonly rank: number;
  /** The group that `NCCL_TESTS_SPLIT` put the rank in. */
  readonly group: number;
  readonly host: string;
  /** The GPU's PCI address as printed. Old versions print only the bus number. */
  readonly address: string;
  readonly device: number | null;
  readonly busId: BusId | null;
  readonly model: string;
}

export interface Row {
  readonly sizeBytes: number;
  readonly count: number;
  readonly type: string;
  /** Out of place, then in place. */
  readonly timings: readonly Timing[];
}

export interface Timing {
  readonly microseconds: number;
  readonly algbw: number;
  readonly busbw: number;
  readonly wrong: number;
}
