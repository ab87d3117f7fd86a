/** One test from the output of nccl-tests. */
import type { BusId } from "../base/bus_id.ts";

export interface NcclRun {
  /** As the log has it, such as `all_reduce_perf`. Only newer versions say. */
  readonly name: string | null;
  readonly line: number;
  /** In order. A paste may lack some or all. */
  readonly ranks: readonly Rank[];
  /** The size that it was meant to reach. */
  readonly maxBytes: number | null;
  /** The first line that tells of a crash. */
  readonly failure: string | null;
  /** `sum` or `none`. The old layout leaves it empty for alltoall, and has no column for some. */
  readonly redop: string | null;
  readonly rooted: boolean;
  readonly rows: readonly Row[];
  /** The count of wrong values in the footer. */
  readonly outOfBounds: number;
  /** Whether the log goes on to the test's footer. */
  readonly isFinished: boolean;
}

export interface Rank {
  readonly rank: number;
  /** By `NCCL_TESTS_SPLIT`. */
  readonly group: number;
  readonly host: string;
  /** As it is printed: old versions give only the bus. */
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
