/** Takes a snapshot of the machine that `topo` is running on. */
import type { Snapshot } from "../snapshot/snapshot.ts";
import { captureRunning, type FileReader } from "./capture.ts";
import { liveTree } from "./disk.ts";
import { readFiles } from "./files.ts";
import { probeFiles } from "./probe/file_probe.ts";
import { timeLimits } from "./probe/time_limits.ts";
import { askVendors, type ProbeOptions } from "./probe/vendor.ts";

export interface LiveOptions extends Omit<ProbeOptions, "limits"> {
  /** The folder that holds `sys` and `proc`; empty for `/`. */
  readonly root: string;
  readonly timeoutSeconds: number | null;
  readonly seesAllGpus?: boolean;
  readonly onWait: (what: string) => void;
}

export async function captureLive(options: LiveOptions): Promise<Snapshot> {
  const { root, timeoutSeconds, onWait } = options;
  const limits = { ...timeLimits(timeoutSeconds), onWait };
  const tree = liveTree(root);
  // Only another process can be given up in the middle of a read, and starting one takes as long
  // as all the reads together.
  const read: FileReader = timeoutSeconds === null
    ? (request) => readFiles(tree, request)
    : (request) => probeFiles(root, request, limits);
  // The uptime is among the first things read, and the two together date the kernel's lines.
  const takenAt = new Date().toISOString();
  const snapshot = await captureRunning(read, askVendors({ ...options, limits }), options.depth);
  return {
    ...snapshot,
    taken_at: takenAt,
    ...options.seesAllGpus && { sees_all_gpus: true },
  };
}
