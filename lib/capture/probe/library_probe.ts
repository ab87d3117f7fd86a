/** Queries one vendor library in the probe process, and records its answers, hangs and crashes. */
import { gpuOfCall } from "../../snapshot/nvml_codes.ts";
import type { Call, Probe } from "../../snapshot/snapshot.ts";
import { type TimeLimits, WAIT_NOTICE_MS } from "./time_limits.ts";
import { runJob } from "./parent.ts";
import type { LibraryJob, Message } from "./protocol.ts";

/** If more GPUs than this hang, the driver itself is hung, and retrying does not help. */
const MAX_HUNG_GPUS = 3;

const INIT_CALL =
  /^(?:dlopen|nvmlInit_v2|nvmlDeviceGetCount_v2|cuda\w+Version|cudaGetDeviceCount)$/;

export async function probeLibrary(
  job: LibraryJob,
  limits: TimeLimits,
  listen?: (message: Message) => void,
): Promise<Probe> {
  const calls: Call[] = [];
  const started = performance.now();
  let pending: { name: string; args: readonly number[]; since: number } | undefined;
  const waitedMs = () => pending ? performance.now() - pending.since : 0;
  const describePending = () =>
    !pending || pending.name === "dlopen"
      ? "loading the library"
      : `${pending.name}(${pending.args.join(", ")})`;

  const record = (message: Message) => {
    listen?.(message);
    const since = performance.now();
    if (message[0] === "loading") pending = { name: "dlopen", args: [], since };
    if (message[0] === "call") pending = { name: message[1], args: message[2], since };
    if (message[0] === "answer" && pending) {
      calls.push([pending.name, pending.args, message[1], message[2]]);
    }
  };
  const isOverdue = () => {
    const elapsed = performance.now() - started;
    const allowance = startupAllowance(pending?.name ?? "dlopen", limits);
    if (elapsed > WAIT_NOTICE_MS) {
      const what = allowance > 0 ? "the driver to start" : describePending();
      limits.onWait?.(`${what} (${Math.floor(elapsed / 1000)} s)`);
    }
    return performance.now() >= limits.deadline ||
      (waitedMs() >= limits.callMs && elapsed >= allowance);
  };

  const { outcome, detail } = await runJob(job, record, isOverdue);
  const probe = { outcome, library: job.library, ...detail && { detail }, calls: [...calls] };
  if (outcome === "crashed") return { ...probe, detail: `${detail} in ${describePending()}` };
  if (outcome !== "timeout") return probe;
  const { name = "dlopen", args = [] } = pending ?? {};
  return {
    ...probe,
    detail: `${describePending()} did not return`,
    unanswered: [{ name, args, hung: waitedMs() >= limits.callMs }],
  };
}

/** How long after the process starts this call may still be pending without counting as hung. */
function startupAllowance(call: string, { initMs, openMs }: TimeLimits): number {
  if (INIT_CALL.test(call)) return initMs;
  return call === "nvmlDeviceGetHandleByIndex_v2" ? openMs : 0;
}

/** When a GPU hangs, asks again without it for as long as there is time. */
export async function probeNvml(job: LibraryJob, limits: TimeLimits): Promise<Probe> {
  let probe = await probeLibrary(job, limits);
  const skippedGpus: number[] = [];
  while (skippedGpus.length < MAX_HUNG_GPUS && performance.now() < limits.deadline) {
    const last = probe.unanswered?.[skippedGpus.length];
    const gpu = last?.hung ? gpuOfCall(last.name, last.args) : null;
    if (gpu === null) break;
    skippedGpus.push(gpu);
    probe = withRetry(probe, await probeLibrary({ ...job, skippedGpus }, limits));
  }
  return probe;
}

/**
 * Merges two attempts. The retry's answers win, unless the library failed to start in the retry.
 */
function withRetry(first: Probe, retry: Probe): Probe {
  const key = ([name, args]: Call) => `${name} ${args}`;
  const hasStarted = retry.calls[0]?.[2] === 0;
  const newer = hasStarted ? retry.calls : [];
  const replaced = new Set(newer.map(key));
  return {
    ...first,
    calls: [...newer, ...first.calls.filter((call) => !replaced.has(key(call)))],
    unanswered: [...first.unanswered ?? [], ...retry.unanswered ?? []],
  };
}
