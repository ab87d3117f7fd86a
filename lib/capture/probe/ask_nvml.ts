/** The questions that `topo` puts to NVML. Whoever supplies `nvml` records the answers. */
import type { Library } from "../../../ffi/memory.ts";
import type { NvmlFunction } from "../../../ffi/nvml_symbols.ts";
import { range } from "../../base/lists.ts";
import { type FactTable, rowsOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { NVLINK_COUNTER, NVML, NVML_FIELD } from "../../snapshot/nvml_codes.ts";

type Nvml = Library<NvmlFunction>;

const MAX_GPUS = 1024;
const MAX_LINKS = 72;
/** How many links to try where the driver does not count them. */
const USUAL_LINKS = 18;

/** What is asked beside the rows of the fact tables. */
const IDENTITY: readonly NvmlFunction[] = ["nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetName"];
const DETAILS: readonly NvmlFunction[] = [
  "nvmlDeviceGetC2cModeInfoV",
  "nvmlDeviceGetCpuAffinity",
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
  askFacts(nvml, HOST_FACTS, "rest");
  const count = Number(nvml("nvmlDeviceGetCount_v2").out[0] ?? 0);

  const ask = (gpu: number, names: readonly NvmlFunction[]) => {
    for (const name of names) nvml(name, gpu);
  };
  const gpus = range(Math.min(count, MAX_GPUS)).filter((gpu) => {
    if (skippedGpus.includes(gpu)) return false;
    if (nvml("nvmlDeviceGetHandleByIndex_v2", gpu).status !== NVML.success) return false;
    ask(gpu, IDENTITY);
    askFacts(nvml, GPU_FACTS, "basic", gpu);
    return true;
  });
  for (const gpu of gpus) {
    askFacts(nvml, GPU_FACTS, "rest", gpu);
    ask(gpu, DETAILS);
    nvml("nvmlDeviceGetMemoryAffinity", gpu, 0);
    if (nvml("nvmlDeviceGetGpuFabricInfoV", gpu).status !== NVML.success) {
      nvml("nvmlDeviceGetGpuFabricInfo", gpu);
    }
  }
  for (const gpu of gpus) askNvlinks(nvml, gpu);
  for (const gpu of gpus) ask(gpu, LINK_NOW);
}

/** Rows that share a call share its answer. A test checks that each call has a binding. */
function askFacts(nvml: Nvml, table: FactTable, round: "basic" | "rest", ...subject: number[]) {
  const asked = new Set<string>();
  for (const row of rowsOf(table)) {
    if (!row.nvml || (row.nvml.isBasic ? "basic" : "rest") !== round) continue;
    const { call, args = [] } = row.nvml;
    if (!asked.has(`${call} ${args}`)) nvml(call as NvmlFunction, ...subject, ...args);
    asked.add(`${call} ${args}`);
  }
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
