/** The topics that an input can be evidence of, and the reasons why evidence can be missing. */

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
  // The source is topo's own capture of the node's files. Its status says whether that succeeded.
  "node-files",
  // The source's status says whether the vendor library could be loaded and started.
  "nvml-state",
  "cuda-state",
] as const;
export type Topic = typeof TOPICS[number];

/** A damaged section, or a line that looks like evidence but that no decoder understood. */
export interface Unread {
  /** No check of these topics can pass. */
  readonly topics: readonly Topic[];
  /** Names the file and the line. */
  readonly reason: string;
}

/** Why a fact is missing, for the checks that depend on the reason. */
export const GAP_CAUSES = [
  // The device lacks the feature.
  "unsupported",
  // A PCI function could not be classified, and may be a GPU.
  "unclassified",
  // A source counts more GPUs than it lists.
  "unlisted",
  // The kernel's log is missing, or permission to read it was denied.
  "no-log",
  "log-denied",
  // A PCI function of unknown kind uses fewer lanes than it supports.
  "narrow-link",
  // Only root may read the fact.
  "needs-root",
] as const;
export type GapCause = typeof GAP_CAUSES[number];

export const PLACEHOLDER_GAP = {
  reason: "the firmware gives none, or a placeholder",
  cause: "unsupported",
} as const;

export const UNSUPPORTED_GAP = { reason: "not supported", cause: "unsupported" } as const;
