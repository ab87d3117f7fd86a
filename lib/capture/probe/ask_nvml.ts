/** topo's queries to NVML. The caller passes in a library wrapper that records the answers. */
import type { Answer, Library } from "../../../ffi/memory.ts";
import type { NvmlFunction } from "../../../ffi/nvml_symbols.ts";
import { pairs, range } from "../../base/lists.ts";
import { type FactTable, rowsOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { NVLINK_COUNTER, NVML, NVML_FIELD, P2P_KINDS } from "../../snapshot/nvml_codes.ts";
import type { Depth } from "../depth.ts";

type Nvml = Library<NvmlFunction>;

const MAX_GPUS = 1024;
/** Peer access takes calls for every pair, so it is skipped above this many GPUs. */
const MAX_PEERS = 32;
const MAX_LINKS = 72;
/** How many links to try when the driver does not report their number. */
const DEFAULT_LINKS = 18;
const FIRST_NVLINK5_MAJOR = 10;

/** Asks all GPUs for the most important facts first, so that a hang loses as little as possible. */
export function askNvml(library: Nvml, depth: Depth = "all", skippedGpus: readonly number[] = []) {
  const nvml = withoutRepeatedCalls(library);
  const isReady = nvml("nvmlInit_v2").status === NVML.success;
  nvml("nvmlSystemGetNVMLVersion");
  if (!isReady) return;
  askFacts(nvml, HOST_FACTS, "all");
  const count = Number(nvml("nvmlDeviceGetCount_v2").out[0] ?? 0);

  const gpus: number[] = [];
  for (const gpu of range(Math.min(count, MAX_GPUS))) {
    if (skippedGpus.includes(gpu)) continue;
    if (nvml("nvmlDeviceGetHandleByIndex_v2", gpu).status !== NVML.success) continue;
    gpus.push(gpu);
    nvml("nvmlDeviceGetPciInfo_v3", gpu);
    nvml("nvmlDeviceGetName", gpu);
    askFacts(nvml, GPU_FACTS, "basic", gpu);
  }
  if (depth === "identity") return;
  for (const gpu of gpus) {
    nvml("nvmlDeviceGetCpuAffinity", gpu);
    nvml("nvmlDeviceGetMemoryAffinity", gpu, 0);
    // This call detects a GPU that needs a reset, which still answers the calls above.
    if (depth === "locality") nvml("nvmlDeviceGetPerformanceState", gpu);
  }
  if (depth === "locality") return;

  for (const gpu of gpus) askDetails(nvml, gpu);
  for (const gpu of gpus) askNvlinks(nvml, gpu);
  for (const gpu of gpus) askCurrentPcieLink(library, gpu);
  if (gpus.length > MAX_PEERS) return;
  for (const [gpu, peer] of pairs(gpus)) {
    for (const kind of P2P_KINDS) nvml("nvmlDeviceGetP2PStatus", gpu, peer, kind);
  }
}

/** Several facts come from one call, which is made only once. */
function withoutRepeatedCalls(library: Nvml): Nvml {
  const answers = new Map<string, Answer>();
  return (name, ...args) => {
    const answer = answers.get(`${name} ${args}`) ?? library(name, ...args);
    answers.set(`${name} ${args}`, answer);
    return answer;
  };
}

function askFacts(nvml: Nvml, table: FactTable, which: "basic" | "all", ...subject: number[]) {
  for (const { nvml: question } of rowsOf(table)) {
    if (!question || (which === "basic" && !question.isBasic)) continue;
    // A test checks that each row's call has a binding.
    nvml(question.call as NvmlFunction, ...subject, ...question.args ?? []);
  }
}

function askDetails(nvml: Nvml, gpu: number): void {
  askFacts(nvml, GPU_FACTS, "all", gpu);
  nvml("nvmlDeviceGetC2cModeInfoV", gpu);
  nvml("nvmlDeviceGetMaxPcieLinkGeneration", gpu);
  nvml("nvmlDeviceGetMaxPcieLinkWidth", gpu);
  if (nvml("nvmlDeviceGetGpuFabricInfoV", gpu).status !== NVML.success) {
    nvml("nvmlDeviceGetGpuFabricInfo", gpu);
  }
}

/** Reads the P-state before and after the link, to show that it did not change in between. */
function askCurrentPcieLink(nvml: Nvml, gpu: number): void {
  nvml("nvmlDeviceGetPerformanceState", gpu);
  nvml("nvmlDeviceGetCurrPcieLinkGeneration", gpu);
  nvml("nvmlDeviceGetCurrPcieLinkWidth", gpu);
  nvml("nvmlDeviceGetPerformanceState", gpu);
}

/** Each NVLink call locks every GPU, so per-link calls are made only when field queries fail. */
function askNvlinks(nvml: Nvml, gpu: number): void {
  const askFields = (...args: number[]) => {
    const { out } = nvml("nvmlDeviceGetFieldValues", gpu, ...args);
    return range(out.length / 2).map((at) => out[at * 2] === NVML.success ? out[at * 2 + 1] : null);
  };
  const count = Math.min(Number(askFields(NVML_FIELD.linkCount, 1)[0] ?? DEFAULT_LINKS), MAX_LINKS);
  if (count <= 0) return;
  const states = askFields(NVML_FIELD.linkState, count);
  const active = range(count).filter((link) =>
    states[link] ?? nvml("nvmlDeviceGetNvLinkState", gpu, link).out[0]
  );
  if (active.length === 0) return;

  if (!askFields(NVML_FIELD.linkSpeed, count).some(Boolean)) {
    askFields(NVML_FIELD.commonLinkSpeed, 1);
  }
  if (Number(askFields(NVML_FIELD.linksToSwitch, 1)[0] ?? 0) < active.length) {
    for (const link of active) {
      nvml("nvmlDeviceGetNvLinkRemoteDeviceType", gpu, link);
      nvml("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link);
    }
  }

  const [major = 0] = nvml("nvmlDeviceGetCudaComputeCapability", gpu).out;
  const { replayErrors, crcErrors, malformedPackets, symbolErrorRate } = NVML_FIELD;
  const [first, last] = Number(major) >= FIRST_NVLINK5_MAJOR
    ? [malformedPackets, symbolErrorRate]
    : [replayErrors, crcErrors];
  if (askFields(first, count, last - first + 1).some((value) => value !== null)) return;
  for (const link of active) {
    const statuses = Object.values(NVLINK_COUNTER)
      .map((kind) => nvml("nvmlDeviceGetNvLinkErrorCounter", gpu, link, kind).status);
    if (!statuses.includes(NVML.success)) return;
  }
}
