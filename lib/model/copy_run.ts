/** The output of a memory-copy benchmark: nvbandwidth or p2pBandwidthLatencyTest. */
import type { BusId } from "../base/bus_id.ts";
import type { CopyKind } from "../base/copy_result.ts";

export interface CopyRun {
  readonly tool: string;
  /** Empty when the start of the output is missing. */
  readonly gpus: readonly CudaGpu[];
  readonly matrices: readonly CopyMatrix[];
  /** The names of the tests that measure something other than bandwidth, such as latency. */
  readonly otherTests: readonly string[];
}

export interface CudaGpu {
  readonly ordinal: number;
  readonly model: string;
  readonly busId: BusId | null;
}

export interface CopyMatrix {
  readonly name: string;
  readonly kind: CopyKind;
  /** P2P was turned off, so copies between GPUs went through the host's memory. */
  readonly isStaged: boolean;
  readonly cells: readonly CopyCell[];
}

/** `gpu` and `peer` are CUDA ordinals. A copy between two GPUs goes from `gpu` to `peer`. */
export interface CopyCell {
  readonly gpu: number;
  readonly peer: number | null;
  readonly gbytesPerSec: number;
}
