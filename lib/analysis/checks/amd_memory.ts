/**
 * Judges the error counts and bad pages of an AMD GPU. The limit on bad pages is not checked here,
 * because the driver logs a message when it is reached.
 */
import type { Action } from "../../base/actions.ts";
import { present } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { type Observation, observe, observeSuspicion } from "./observation.ts";

const IF_IT_RECURS = "if it comes back, have the vendor test the GPU";

export function judgeAmdMemory(device: GpuDevice): Observation[] {
  const { gpu, name } = device;
  const errors = gpu.eccUncorrected ?? 0;
  const blocks = gpu.uncorrectedBlocks ? ` (in ${gpu.uncorrectedBlocks})` : "";
  const report = (status: "fail" | "warn", action: Action, problem: string, fix: string) => ({
    ...observe(status, [device], `${name} ${problem}`, fix),
    key: `amd ${status}`,
    action,
  });

  const failures = present([
    errors > 0 &&
    `has had ${counted(errors, "uncorrectable error")}${blocks} since the driver loaded`,
    gpu.remapFailed && "has a bad page that its driver has not taken out of use",
  ]);
  // A reset keeps the counts. Only reloading the driver clears them and reserves every bad page again.
  if (failures.length > 0) {
    return [
      report("fail", "reboot", listed(failures), `drain the node and reboot it; ${IF_IT_RECURS}`),
    ];
  }
  if (gpu.eccEnabled && gpu.eccUncorrected === null) {
    const message = `${name} did not give its counts of errors, as happens during a reset`;
    return [observeSuspicion([device], message, "check again in a minute; if it lasts, reboot")];
  }
  if (gpu.retirementPending) {
    const fix = "end the jobs on it, which frees the page; if that does not help, reboot";
    return [report("warn", "rerun-job", "has a bad page that is still in use", fix)];
  }
  if (!gpu.eccDeferred) return [];
  const deferred = counted(gpu.eccDeferred, "uncorrectable error");
  return [
    report("warn", "none", `has found ${deferred} before any program read the data`, IF_IT_RECURS),
  ];
}
