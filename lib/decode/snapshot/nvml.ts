/** Decodes NVML's answers: whether NVML works, and which GPU on the bus each index is. */
import { minBy, present, range, sortBy } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { counted, listed } from "../../base/words.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { type Facts, type FunctionFacts, kindFrom } from "../../model/source_facts.ts";
import type { Gpu, GpuState, Source } from "../../model/machine.ts";
import { Answers } from "../../snapshot/answers.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import { describeNvmlStatus, NVML } from "../../snapshot/nvml_codes.ts";
import type { Call, Probe } from "../../snapshot/snapshot.ts";
import { decodeNvmlGpu } from "./nvml_gpu.ts";
import { decodeLinks } from "./nvml_links.ts";
import { factsFromNvml } from "./nvml_facts.ts";
import { sourceIfUnfinished } from "./probe_source.ts";
import { hungGpus } from "./timeout.ts";

const statusOf = (call: Call) => call[2];

export interface NvmlContext {
  readonly sysfs: Facts;
  readonly moduleVersion: string | null;
  /** Whether a container or a job's control group may be withholding GPUs from this process. */
  readonly isConfined: boolean;
}

export function decodeNvml(
  probe: Probe,
  { sysfs, moduleVersion, isConfined }: NvmlContext,
  cache: SnapshotCache,
): Facts {
  const nvml = new Answers(probe);
  const hung = hungGpus(probe);
  const count = nvml.number("nvmlDeviceGetCount_v2");
  const { busIds, linksOf } = decodeLinks(probe, cache);
  const indexes = range(busIds.length);
  const onBus = sysfs.functions
    .filter((facts) => facts.vendorId === VENDOR.nvidia && kindFrom(facts) === "gpu");
  const unclaimed = new Set(
    sortBy(onBus, ({ busId }) => [busId ?? 0])
      .filter(({ busId }) => !busIds.includes(busId ?? null)),
  );
  const failedByGpu = Map.groupBy(probe.calls.filter(statusOf), ([, args]) => args[0]);

  const gpus = present(indexes.map((index) => {
    const handle = nvml.status("nvmlDeviceGetHandleByIndex_v2", index);
    const wasAskedForBusId = nvml.status("nvmlDeviceGetPciInfo_v3", index) !== null;
    const wasProbed = handle !== null && (handle !== NVML.success || wasAskedForBusId);
    if (!wasProbed && !hung.includes(index)) return null;
    const busId = busIds[index] ?? claimBusId(unclaimed, busIds[index - 1] ?? null);
    const statuses = failedByGpu.get(index)?.map(statusOf) ?? [];
    const sysfsGpu = onBus.find((facts) => facts.busId === busId);
    const state = hung.includes(index) ? { state: "hung" } as const : stateOf(handle, statuses);
    return decodeNvmlGpu(nvml, {
      ...state,
      index,
      busId,
      links: state.state === "ok" ? linksOf(index) : null,
      sysfsGpu,
      nodes: sysfs.numaNodes,
    });
  }));

  // NVML leaves out the GPUs that this process may not open, and those that failed to start.
  const isCountKnown = count !== null && gpus.length === indexes.length;
  const omitted = [...isCountKnown ? unclaimed : []]
    .filter(({ driver, unbound }) => driver === "nvidia" || (isConfined && !driver && !unbound))
    .map(({ busId, gpu }): FunctionFacts => ({
      busId,
      gpu: isConfined
        ? { state: "hidden" }
        : { state: "lost", lostCause: gpu?.state === "lost" ? null : "not-started" },
    }));
  const functions = [...gpus.map(({ facts }) => facts), ...omitted];
  return {
    sources: [
      sourceIfUnfinished("nvml", probe) ?? sourceIfInitFailed(nvml, moduleVersion) ??
        sourceForGpuStates(functions, probe),
    ],
    host: factsFromNvml(HOST_FACTS, nvml).values,
    functions,
    gaps: gpus.flatMap(({ gaps }) => gaps),
  };
}

/**
 * Chooses a bus id for a GPU that NVML counts but cannot open, and removes it from `unclaimed`. It
 * prefers a GPU that looks lost, then one bound to NVIDIA's driver, then the next in bus order.
 */
function claimBusId(unclaimed: Set<FunctionFacts>, previous: number | null) {
  const best = minBy(unclaimed, ({ gpu, busId, driver }) => [
    gpu?.state === "lost" ? 0 : 1,
    driver === "nvidia" ? 0 : 1,
    (busId ?? 0) > (previous ?? -1) ? 0 : 1,
  ]);
  if (best) unclaimed.delete(best);
  return best?.busId ?? null;
}

function stateOf(
  handle: number | null,
  statuses: readonly number[],
): { state: GpuState; lostCause?: Gpu["lostCause"] } {
  if (handle === NVML.noPermission || handle === NVML.blockedByOs) return { state: "hidden" };
  if (handle === NVML.insufficientPower) return { state: "lost", lostCause: "power" };
  if (handle === NVML.interruptIssue) return { state: "lost", lostCause: "interrupts" };
  if (statuses.includes(NVML.gpuIsLost)) return { state: "lost" };
  if (statuses.includes(NVML.resetRequired)) return { state: "needs-reset" };
  // Some drivers report only "unknown error" for a GPU that has fallen off the bus.
  return { state: handle === NVML.success ? "ok" : "lost" };
}

function sourceIfInitFailed(nvml: Answers, moduleVersion: string | null): Source | null {
  const status = nvml.status("nvmlInit_v2") ||
    (nvml.status("nvmlDeviceGetCount_v2") ?? NVML.unknown);
  if (status === NVML.success) return null;
  const source = { name: "nvml", status: "error", detail: describeNvmlStatus(status) } as const;
  switch (status) {
    case NVML.versionMismatch: {
      // NVML's own version starts with its API level: 12.550.107.02.
      const library = nvml.text("nvmlSystemGetNVMLVersion")?.replace(/^\d\d\.(?=\d{3}\.)/, "");
      const versions = present([
        moduleVersion && `kernel module ${moduleVersion}`,
        library && `library ${library}`,
      ]);
      return {
        ...source,
        cause: "mismatch",
        detail: source.detail + (versions.length > 0 ? ` (${versions.join(", ")})` : ""),
        fix: "reboot, or reload the nvidia modules",
      };
    }
    case NVML.driverNotLoaded:
      return { ...source, cause: "no-driver", fix: "run `modprobe nvidia` and read dmesg" };
    case NVML.noPermission:
    case NVML.blockedByOs:
      return { ...source, cause: "denied", fix: "give this user access to /dev/nvidia*" };
    default:
      return { ...source, fix: "read dmesg; in a container, restart it to get /dev/nvidia* back" };
  }
}

function sourceForGpuStates(gpus: readonly FunctionFacts[], probe: Probe): Source {
  const count = (...states: GpuState[]) =>
    gpus.filter(({ gpu }) => gpu?.state && states.includes(gpu.state)).length;
  const [lost, hidden] = [count("lost", "needs-reset"), count("hidden")];
  if (lost + hidden === 0) {
    if (!probe.mismatched_library) return { name: "nvml", status: "ok" };
    return {
      name: "nvml",
      status: "ok",
      cause: "mismatch",
      detail: `${probe.library} works, but ${probe.mismatched_library} does not match the driver`,
      fix: "remove the copy that does not match, since programs find it first",
    };
  }
  return {
    name: "nvml",
    status: "partial",
    detail: listed(present([
      lost > 0 && `${counted(lost, "GPU")} not responding`,
      hidden > 0 && `${counted(hidden, "GPU")} present but not accessible here`,
    ])),
    fix: lost > 0 ? "run `topo check`" : "run on the host, outside any container or job",
  };
}
