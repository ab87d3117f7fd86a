/** Whether the driver asks for a recovery action on any GPU. */
import type { Action } from "../../base/actions.ts";
import type { Topology } from "../topology.ts";
import { gpuReadings, summarise } from "./gpu_readings.ts";
import { type Observation, observeAll } from "./observation.ts";

export const RESET = "drain the node, then run `nvidia-smi --gpu-reset` or reboot";

export interface Recovery {
  readonly status: "fail" | "warn";
  /** Goes between "the driver asks for" and the names of the GPUs. */
  readonly request: string;
  readonly action: Action;
  readonly fix: string;
}

/** By the recovery action that the driver names. */
export const RECOVERIES = {
  reset: { status: "fail", request: "a reset of", action: "reset-gpu", fix: RESET },
  "drain-and-reset": {
    status: "fail",
    request: "a drain and a reset of",
    action: "reset-gpu",
    fix: RESET,
  },
  reboot: {
    status: "fail",
    request: "a reboot because of",
    action: "reboot",
    fix: "drain the node, and reboot it",
  },
  "drain-p2p": {
    status: "warn",
    request: "an end to the peer traffic of",
    action: "rerun-job",
    fix: "stop the jobs on it, and check again",
  },
  "recover-imex": {
    status: "warn",
    request: "a recovery of IMEX for",
    action: "configure",
    fix: "restart nvidia-imex in the whole domain",
  },
  other: {
    status: "warn",
    request: "a recovery of",
    action: "reset-gpu",
    fix: "see GPU Recovery Action in `nvidia-smi -q`",
  },
} satisfies Record<string, Recovery>;

export function checkGpuRecovery({ machine }: Topology): Observation[] {
  const readings = gpuReadings(
    machine,
    "gpu.recovery_action",
    ({ gpu }) => gpu.recoveryAction !== null,
  );
  const byRecovery = Map.groupBy(readings.read, ({ gpu }) => gpu.recoveryAction);
  const observations = [...byRecovery].flatMap(([recovery, gpus]) => {
    if (recovery === null || recovery === "none") return [];
    const { status, request, action, fix } = RECOVERIES[recovery];
    return observeAll(status, gpus, (names) => `the driver asks for ${request} ${names}`, fix)
      .map((it) => ({ ...it, action, causes: ["gpu-lost", "gpu-memory", "xid"] }));
  });
  return summarise(observations, readings, "that need no recovery");
}
