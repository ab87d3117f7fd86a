/** What a finding can ask of the operator. */
export const ACTIONS = [
  "none",
  "configure",
  "rerun-job",
  "reset-gpu",
  "reboot",
  "reseat",
  "replace",
] as const;
export type Action = typeof ACTIONS[number];
