/** Decides which vendor libraries to ask. */
import { type Probe, SKIPPED } from "../../snapshot/snapshot.ts";
import type { Probes } from "../capture.ts";
import { openFiles } from "../disk.ts";
import {
  CUDA_DRIVER_NAMES,
  CUDART_NAMES,
  findLibrary,
  NVML_NAMES,
  onLibraryPath,
} from "./libraries.ts";
import { probe } from "./parent.ts";

export interface ProbeOptions {
  readonly nvml: boolean;
  readonly cuda: boolean;
  readonly nvmlLib: string | undefined;
  readonly cudartLib: string | undefined;
  /** On the `performance.now()` clock. */
  readonly deadline: number;
}

/** The first probe process is running when this returns. */
export async function askVendors(options: ProbeOptions): Promise<Probes> {
  const askCudart = () => ask("cudart", options.cudartLib, CUDART_NAMES, options.deadline);
  const [nvml, cudart] = await Promise.all([
    options.nvml ? ask("nvml", options.nvmlLib, NVML_NAMES, options.deadline) : SKIPPED,
    options.cuda ? askCudart() : null,
  ]);
  return {
    nvml,
    cudart: cudart ?? (fallsBackToCudart(nvml, options) ? await askCudart() : SKIPPED),
  };
}

function fallsBackToCudart({ outcome, calls }: Probe, options: ProbeOptions): boolean {
  const gaveGpus = calls.some(([name, , status]) => name === "nvmlDeviceGetPciInfo_v3" && !status);
  if (gaveGpus || outcome === "timeout") return false;
  if (options.cudartLib) return true;
  // A toolkit that is merely installed can say nothing without the driver's own library.
  return options.nvml &&
    onLibraryPath(CUDART_NAMES).length + findLibrary(CUDA_DRIVER_NAMES).length > 0;
}

function ask(
  task: "nvml" | "cudart",
  given: string | undefined,
  names: readonly string[],
  deadline: number,
): Probe | Promise<Probe> {
  const libraries = given ? [given] : findLibrary(names);
  if (libraries.length === 0 || (given?.includes("/") && !openFiles().exists(given))) {
    return { outcome: "absent", detail: `${given ?? names.join(", ")} not found`, calls: [] };
  }
  return probe({ task, libraries }, deadline);
}
