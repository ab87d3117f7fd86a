export type CopyKind = "host-to-gpu" | "gpu-to-host" | "gpu-to-gpu" | "gpu-both-ways";

/** One measurement of `topo bench`, or the reason that there is none. */
export interface Copy {
  readonly kind: CopyKind;
  readonly gpu: string;
  readonly peer: string | null;
  /** For `gpu-both-ways`, the sum of both directions. */
  readonly gbytesPerSec: number | null;
  readonly problem: string | null;
  readonly note: string | null;
}
