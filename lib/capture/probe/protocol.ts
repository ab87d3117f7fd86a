/** What the probe process is asked, and what it streams back as lines of JSON. */
import type { Copy } from "../../base/copy_result.ts";
import type { Value } from "../../snapshot/snapshot.ts";
import type { Depth } from "../depth.ts";
import type { FileRequest, FilesRead } from "../files.ts";

export type ProbeJob = LibraryJob | FilesJob;

export interface LibraryJob {
  readonly task: "nvml" | "cudart" | "copies";
  readonly library: string;
  readonly depth?: Depth;
  /** The indexes of GPUs that hung, and are not asked again. */
  readonly skippedGpus?: readonly number[];
  readonly copies?: CopyPlan;
}

export interface FilesJob {
  readonly task: "files";
  readonly root: string;
  readonly request: FileRequest;
  /** Files of these names are not read, in any folder. */
  readonly skippedNames: readonly string[];
  /** A read that takes longer adds its name to the skipped ones. */
  readonly slowMs: number;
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

/** A call or a read is announced first, so that a hang or a crash can be traced to it. */
export type Message =
  | readonly ["loading"]
  | readonly ["call", name: string, args: readonly number[]]
  | readonly ["answer", status: number, out: readonly Value[]]
  | readonly ["copy", Copy]
  | readonly ["skip", gpu: string, reason: string]
  | readonly ["reading", name: string]
  | readonly ["files", FilesRead]
  /** The library cannot be loaded, or the files are past a limit. */
  | readonly ["error", reason: string]
  | readonly ["done"];
