/** What a probe that ran out of time says about the driver: a hung GPU, a hang, or mere slowness. */
import { gpuOfCall } from "../../snapshot/nvml_codes.ts";
import type { Probe, Unanswered } from "../../snapshot/snapshot.ts";

export function wasStillAnswering(probe: Probe): boolean {
  return probe.outcome === "timeout" && !unansweredIn(probe).some(({ hung }) => hung);
}

/** NVML's indexes. A call that answers for no GPU and stalls on several is the driver's fault. */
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
 * Release 0.1.0 recorded only the call that it was waiting for, not for how long. That call is
 * taken for hung unless its GPU had been answering.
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
