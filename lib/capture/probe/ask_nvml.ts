/** The questions that `topo` puts to NVML. Whoever supplies `nvml` records the answers. */
import type { Library } from "../../../ffi/memory.ts";
import type { NvmlFunction } from "../../../ffi/nvml_symbols.ts";
import { range } from "../../base/lists.ts";
import { NVLINK_COUNTER, NVML, NVML_FIELD } from "../../snapshot/nvml_codes.ts";

type Nvml = Library<NvmlFunction>;

const MAX_GPUS = 1024;
const MAX_LINKS = 72;
/** How many links to try where the driver does not count them. */
const USUAL_LINKS = 18;

const IDENTITY: readonly NvmlFunction[] = [
  "nvmlDeviceGetPciInfo_v3",
  "nvmlDeviceGetName",
  "nvmlDeviceGetUUID",
  "nvmlDeviceGetMinorNumber",
  "nvmlDeviceGetCudaComputeCapability",
];

const DETAILS: readonly NvmlFunction[] = [
  "nvmlDeviceGetMemoryInfo",
  "nvmlDeviceGetBAR1MemoryInfo",
  "nvmlDeviceGetVbiosVersion",
  "nvmlDeviceGetMigMode",
  "nvmlDeviceGetC2cModeInfoV",
  "nvmlDeviceGetNumaNodeId",
  "nvmlDeviceGetCpuAffinity",
  "nvmlDeviceGetPcieReplayCounter",
  "nvmlDeviceGetMaxPcieLinkGeneration",
  "nvmlDeviceGetMaxPcieLinkWidth",
];

/** The power state is read on both sides of the link, to know that it held throughout. */
const LINK_NOW: readonly NvmlFunction[] = [
  "nvmlDeviceGetPerformanceState",
  "nvmlDeviceGetCurrPcieLinkGeneration",
  "nvmlDeviceGetCurrPcieLinkWidth",
  "nvmlDeviceGetPerformanceState",
];

/** Asks in rounds, the most valuable first, so that a hang costs as little as it can. */
export function askNvml(nvml: Nvml, skippedGpus: readonly number[] = []): void {
  const ready = nvml("nvmlInit_v2").status === NVML.success;
  nvml("nvmlSystemGetNVMLVersion");
  if (!ready) return;
  nvml("nvmlSystemGetDriverVersion");
  nvml("nvmlSystemGetCudaDriverVersion_v2");
  const count = Number(nvml("nvmlDeviceGetCount_v2").out[0] ?? 0);

  const ask = (gpu: number, names: readonly NvmlFunction[]) => {
    for (const name of names) nvml(name, gpu);
  };
  const gpus = range(Math.min(count, MAX_GPUS)).filter((gpu) => {
    if (skippedGpus.includes(gpu)) return false;
    if (nvml("nvmlDeviceGetHandleByIndex_v2", gpu).status !== NVML.success) return false;
    ask(gpu, IDENTITY);
    return true;
  });
  for (const gpu of gpus) {
    ask(gpu, DETAILS);
    nvml("nvmlDeviceGetMemoryAffinity", gpu, 0);
    if (nvml("nvmlDeviceGetGpuFabricInfoV", gpu).status !== NVML.success) {
      nvml("nvmlDeviceGetGpuFabricInfo", gpu);
    }
  }
  for (const gpu of gpus) askNvlinks(nvml, gpu);
  for (const gpu of gpus) ask(gpu, LINK_NOW);
}

function askNvlinks(nvml: Nvml, gpu: number): void {
  const field = (id: number, scopes: number) =>
    nvml("nvmlDeviceGetFieldValues", gpu, id, scopes).out;
  const [status, counted] = field(NVML_FIELD.linkCount, 1);
  const count = status === NVML.success ? Math.min(Number(counted), MAX_LINKS) : USUAL_LINKS;
  if (count <= 0) return;

  const states = field(NVML_FIELD.linkState, count);
  const active = range(count).filter((link) => {
    const isUp = nvml("nvmlDeviceGetNvLinkState", gpu, link).out[0] === 1;
    return isUp || (states[link * 2] === NVML.success && states[link * 2 + 1] !== 0);
  });
  if (active.length === 0) return;

  field(NVML_FIELD.linksToSwitch, 1);
  field(NVML_FIELD.commonLinkSpeed, 1);
  field(NVML_FIELD.linkSpeed, count);
  let hasCounters = true;
  for (const link of active) {
    nvml("nvmlDeviceGetNvLinkRemoteDeviceType", gpu, link);
    nvml("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link);
    if (!hasCounters) continue;
    hasCounters = Object.values(NVLINK_COUNTER)
      .map((kind) => nvml("nvmlDeviceGetNvLinkErrorCounter", gpu, link, kind).status)
      .includes(NVML.success);
  }
  // From Hopper on, the counters are fields.
  if (hasCounters) return;
  const { replayErrors, recoveryErrors, crcErrors, recoveryEvents } = NVML_FIELD;
  for (const id of [replayErrors, recoveryErrors, crcErrors, recoveryEvents]) field(id, count);
}
