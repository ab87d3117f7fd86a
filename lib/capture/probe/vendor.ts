/** Decides which vendor libraries to ask. */
import { minBy } from "../../base/lists.ts";
import { NVML } from "../../snapshot/nvml_codes.ts";
import { type Probe, SKIPPED } from "../../snapshot/snapshot.ts";
import type { Probes } from "../capture.ts";
import type { Depth } from "../depth.ts";
import { libcFiles } from "../disk.ts";
import {
  CUDA_DRIVER_NAMES,
  CUDART_NAMES,
  findLibrary,
  NVML_NAMES,
  onLibraryPath,
} from "./libraries.ts";
import { probeLibrary, probeNvml } from "./library_probe.ts";
import type { TimeLimits } from "./time_limits.ts";

export interface ProbeOptions {
  readonly depth: Depth;
  readonly nvml: boolean;
  readonly cuda: boolean;
  readonly nvmlLib: string | undefined;
  readonly cudartLib: string | undefined;
  readonly limits: TimeLimits;
}

/** Starts the first probe process before the first `await`, so it runs while files are read. */
export async function askVendors(options: ProbeOptions): Promise<Probes> {
  const { limits } = options;
  const askNvml = () =>
    probeFirstWorkingCopy(
      options.nvmlLib,
      NVML_NAMES,
      (library) => probeNvml({ task: "nvml", library, depth: options.depth }, limits),
    );
  const askCudart = () =>
    probeFirstWorkingCopy(
      options.cudartLib,
      CUDART_NAMES,
      (library) => probeLibrary({ task: "cudart", library }, limits),
    );
  const [nvml, cudart] = await Promise.all([
    options.nvml ? askNvml() : SKIPPED,
    options.cuda ? askCudart() : null,
  ]);
  return {
    nvml,
    cudart: cudart ?? (fallsBackToCudart(nvml, options) ? await askCudart() : SKIPPED),
  };
}

function fallsBackToCudart({ outcome, calls }: Probe, options: ProbeOptions): boolean {
  const listedGpus = calls.some(([name, , status]) =>
    name === "nvmlDeviceGetPciInfo_v3" && !status
  );
  if (listedGpus || outcome === "timeout") return false;
  if (options.cudartLib) return true;
  // An installed CUDA toolkit is useless without the driver's libcuda. A libcudart on
  // LD_LIBRARY_PATH is tried regardless.
  return options.nvml &&
    onLibraryPath(CUDART_NAMES).length + findLibrary(CUDA_DRIVER_NAMES).length > 0;
}

/** Tries each copy of a library until one starts. If none does, returns the most useful failure. */
async function probeFirstWorkingCopy(
  given: string | undefined,
  names: readonly string[],
  probe: (library: string) => Promise<Probe>,
): Promise<Probe> {
  const failures: Probe[] = [];
  for (const library of candidates(given, names)) {
    const result = await probe(library);
    const hasFailed = result.outcome === "unloadable" ||
      (result.outcome === "finished" && startStatusOf(result) !== 0);
    if (!hasFailed) {
      const mismatched = failures.find((it) => startStatusOf(it) === NVML.versionMismatch);
      return { ...result, ...mismatched && { mismatched_library: mismatched.library } };
    }
    failures.push(result);
  }
  return minBy(failures, (it) => [vaguenessOf(it)]) ??
    { outcome: "absent", detail: `${given ?? names.join(", ")} not found`, calls: [] };
}

function candidates(given: string | undefined, names: readonly string[]): string[] {
  if (!given) return findLibrary(names);
  return given.includes("/") && !libcFiles().exists(given) ? [] : [given];
}

function vaguenessOf(failure: Probe): number {
  if (failure.outcome === "unloadable") return 2;
  // NVIDIA's stub library always says that no driver is loaded.
  return startStatusOf(failure) === NVML.driverNotLoaded ? 1 : 0;
}

function startStatusOf({ calls }: Probe): number | undefined {
  return calls.find(([name]) => name === "nvmlInit_v2" || name === "cudaGetDeviceCount")?.[2];
}
