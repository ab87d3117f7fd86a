/** Finds out why a probe ran out of time: a hung GPU, a hung driver, or a slow driver. */
import { gpuOfCall } from "../../snapshot/nvml_codes.ts";
import type { Probe, Unanswered } from "../../snapshot/snapshot.ts";

export function wasStillAnswering(probe: Probe): boolean {
  return probe.outcome === "timeout" && !unansweredIn(probe).some(({ hung }) => hung);
}

/**
 * The NVML indexes of the hung GPUs. When a call stalls on several GPUs and answers for none, the
 * driver is at fault, and no GPU counts as hung.
 */
export function hungGpus(probe: Probe): number[] {
  const unanswered = unansweredIn(probe);
  return unanswered.flatMap(({ name, args, hung }) => {
    const gpu = gpuOfCall(name, args);
    const stallsEverywhere = unanswered.filter((other) => other.name === name).length > 1 &&
      !probe.calls.some(([answered]) => answered === name);
    return hung && gpu !== null && !stallsEverywhere ? [gpu] : [];
  });
}

/**
 * The calls without an answer. Release 0.1.0 recorded only the call that it was waiting for, and
 * not for how long. That call counts as hung unless its GPU had answered other calls.
 */
function unansweredIn({ outcome, unanswered, detail, calls }: Probe): readonly Unanswered[] {
  if (unanswered || outcome !== "timeout") return unanswered ?? [];
  const [, name = "", first] = /^(\w+)\((\d{1,4})?/.exec(detail ?? "") ?? [];
  const args = first === undefined ? [] : [Number(first)];
  const gpu = gpuOfCall(name, args);
  const hadAnswered = gpu !== null &&
    calls.some(([name, args]) => gpuOfCall(name, args) === gpu && !name.includes("Handle"));
  return [{ name, args, hung: !hadAnswered }];
}
