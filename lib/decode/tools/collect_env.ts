/** The GPUs and the driver in PyTorch's, vLLM's and SGLang's reports. The rest is other formats. */
import { enforce } from "../../base/limits.ts";

import { parseCapability } from "../../catalog/cuda_targets.ts";
import type { Facts, FunctionFacts } from "../../model/facts.ts";
import type { Format } from "../format.ts";
import { matchesIn } from "../text.ts";

const GPUS =
  /^\s*(?:GPU models and configuration *: *)?GPU (\d[\d,]{0,4000})( Compute Capability)?: +(\S.{0,200}?)\s*$/;
const DRIVER = /^\s*(?:Nvidia driver version|CUDA Driver Version) *: *(\d[\d.]*)/;
const KERNEL = /^\s*Python platform *: *Linux-(\S+?)-(?:x86_64|aarch64|ppc64le)-with/;

export const COLLECT_ENV: Format = {
  name: "collect_env",
  madeBy: "collect_env of PyTorch, vLLM or SGLang",
  starts: (line) =>
    /^\s*(?:GPU models and configuration *:|CUDA available: |ROCM available: )/.test(line) ||
    KERNEL.test(line) || DRIVER.test(line),
  decode,
};

function decode(lines: readonly string[]): Facts {
  const gpus = new Map<number, FunctionFacts>();
  for (const [, indexes = "", isCapability, value = ""] of matchesIn(lines, GPUS)) {
    for (const index of indexes.split(",").filter((it) => /^\d{1,4}$/.test(it)).map(Number)) {
      const facts = gpus.get(index) ?? { name: `GPU${index}`, kind: "gpu", gpu: { index } };
      if (!isCapability) facts.model = value;
      // ROCm's PyTorch gives its GPUs a capability too, which is no CUDA target.
      else if (!/AMD|Instinct|Radeon/.test(facts.model ?? "")) {
        facts.gpu = { index, capability: parseCapability(value) };
      }
      enforce("listed devices", gpus.set(index, facts).size);
    }
  }
  const find = (pattern: RegExp) => matchesIn(lines, pattern)[0]?.[1];
  return {
    sources: [{ name: COLLECT_ENV.name, status: "ok" }],
    coverage: gpus.size > 0 ? "gpus" : undefined,
    host: { driverVersion: find(DRIVER), kernel: find(KERNEL) },
    functions: [...gpus.values()],
  };
}
