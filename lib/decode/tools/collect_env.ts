/**
 * The GPUs and the driver in the environment reports of PyTorch, vLLM and SGLang. Other formats
 * decode the rest of a report, such as its lscpu and its topology matrix.
 */
import { enforce } from "../../base/limits.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCapability } from "../../catalog/cuda_targets.ts";
import type { Draft, Facts, FunctionFacts } from "../../model/source_facts.ts";
import type { Format } from "../format.ts";
import { matchesIn } from "../text.ts";

const GPUS =
  /^\s*(?:GPU models and configuration *: *)?GPU (\d[\d,]{0,4000})( Compute Capability)?: +(\S.{0,200}?)\s*$/;
const PYTORCH_LIST = /^\s*GPU models and configuration *:/;
const AMD_GPU =
  /^\s*GPU models and configuration *:(.{0,200}?)(?:\((gfx[\da-f]{3,5})\b|NoGCNArchNameOnOldPyTorch)/;
const MIG_DEVICE = /^\s*MIG \S+ +Device +\d/;
const DRIVER = /^\s*(?:Nvidia driver version|CUDA Driver Version) *: *(\d+\.[\d.]+)/;
const KERNEL = /^\s*Python platform *: *Linux-(\S+?)-(?:x86_64|aarch64|ppc64le)-with/;

export const COLLECT_ENV: Format = {
  name: "collect_env",
  madeBy: "collect_env of PyTorch, vLLM or SGLang",
  topics: ["gpus"],
  starts: (line) =>
    /^\s*(?:GPU models and configuration *:|CUDA available: |ROCM available: )/.test(line) ||
    KERNEL.test(line) || DRIVER.test(line),
  decode,
};

function decode(lines: readonly string[]): Facts {
  const listed = listedGpus(lines);
  const functions = listed.length > 0 ? listed : currentAmdGpu(lines);
  // PyTorch and vLLM list every GPU, from nvidia-smi. The others list only what the process sees.
  const listsAllGpus = listed.length > 0 && lines.some((line) => PYTORCH_LIST.test(line));
  const find = (pattern: RegExp) => matchesIn(lines, pattern)[0]?.[1];
  return {
    sources: [{ name: COLLECT_ENV.name, status: "ok" }],
    coverage: listsAllGpus ? "gpus" : undefined,
    isProcessView: !listsAllGpus && functions.length > 0,
    host: { driverVersion: find(DRIVER), kernel: find(KERNEL) },
    functions,
  };
}

function listedGpus(lines: readonly string[]): FunctionFacts[] {
  const isRocm = lines.some((line) => /^\s*ROCM available: True/.test(line));
  const gpus = new Map<number, FunctionFacts>();
  let last: Draft<FunctionFacts> | undefined;
  for (const line of lines) {
    if (last && MIG_DEVICE.test(line)) last.gpu = { ...last.gpu, mig: true };
    const [, indexes = "", isCapability, value = ""] = GPUS.exec(line) ?? [];
    for (const index of indexes.split(",").filter((it) => /^\d{1,4}$/.test(it)).map(Number)) {
      last = gpus.get(index) ?? { name: `GPU${index}`, kind: "gpu", gpu: { index } };
      if (!isCapability) last.model = value;
      // ROCm's PyTorch gives its GPUs a capability too, which is no CUDA target.
      if (isRocm || /AMD|Instinct|Radeon/.test(last.model ?? "")) last.vendorId = VENDOR.amd;
      else if (isCapability) last.gpu = { ...last.gpu, capability: parseCapability(value) };
      enforce("listed devices", gpus.set(index, last).size);
    }
  }
  return [...gpus.values()];
}

/** On ROCm, PyTorch names only its current GPU. */
function currentAmdGpu(lines: readonly string[]): FunctionFacts[] {
  const [match] = matchesIn(lines, AMD_GPU);
  if (!match) return [];
  const [, model = "", gfx] = match;
  return [{
    name: "GPU0",
    kind: "gpu",
    vendorId: VENDOR.amd,
    model: model.trim() || null,
    gpu: { index: 0, gfx },
  }];
}
