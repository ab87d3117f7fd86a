/** What the probe process is asked, and what it streams back as lines of JSON. */
import type { Copy } from "../../base/copy.ts";
import type { Value } from "../../snapshot/snapshot.ts";

/** The hidden first argument that turns `topo` into the probe process. */
export const PROBE_COMMAND = "__probe";

export interface Job {
  readonly task: "nvml" | "cudart" | "copies";
  /** The first that loads is used. */
  readonly libraries: readonly string[];
  readonly copies?: CopyPlan;
}

export interface CopyPlan {
  readonly bytes: number;
  readonly runs: number;
  readonly gpus: readonly {
    readonly name: string;
    readonly ordinal: number;
    readonly numaNode: number | null;
  }[];
}

/** A call is announced before it is made, so that a hang or a crash can be pinned on it. */
export type Message =
  | readonly ["loading", library: string]
  | readonly ["unloadable", reason: string]
  | readonly ["call", name: string, args: readonly number[]]
  | readonly ["answer", status: number, out: readonly Value[]]
  | readonly ["copy", Copy]
  | readonly ["skip", gpu: string, reason: string]
  | readonly ["done"];
