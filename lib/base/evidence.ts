/** What an input can be evidence of, and the evidence that could not be read. */

export const TOPICS = [
  "driver",
  "gpus",
  "gpu-details",
  "gpu-memory",
  "gpu-recovery",
  "gpu-clocks",
  "kernel-log",
  "pcie-links",
  "pcie-errors",
  "nvlinks",
  "fabric",
  "peer-access",
  "nic-ports",
  "numa-nodes",
  // topo has read the node's own files, and the source's status says how that went.
  "node-files",
  // The source's status is that of the library.
  "nvml-state",
  "cuda-state",
] as const;
export type Topic = typeof TOPICS[number];

/** A damaged section, or a line that looks like evidence and that no reader could use. */
export interface Unread {
  /** No check of these topics can pass. */
  readonly topics: readonly Topic[];
  /** Names the file and the line. */
  readonly reason: string;
}

/**
 * `unsupported`: the device lacks the feature. `unclassified`: a PCI function may be a GPU.
 * `unlisted`: a source counts more GPUs than it lists. `no-log` and `log-denied`: the kernel's log
 * was not read. `narrow-link`: a function of unknown kind has fewer lanes than it could.
 * `needs-root`: only root may read the fact.
 */
export const GAP_CAUSES = [
  "unsupported",
  "unclassified",
  "unlisted",
  "no-log",
  "log-denied",
  "narrow-link",
  "needs-root",
] as const;
export type GapCause = typeof GAP_CAUSES[number];

export const PLACEHOLDER_GAP = {
  reason: "the firmware gives none, or a placeholder",
  cause: "unsupported",
} as const;

export const UNSUPPORTED_GAP = { reason: "not supported", cause: "unsupported" } as const;
