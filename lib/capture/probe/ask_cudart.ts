import type { CudartFunction } from "../../../ffi/cudart.ts";
import type { Library } from "../../../ffi/memory.ts";
import { range } from "../../base/lists.ts";
import { CUDA_ATTRIBUTE } from "../../snapshot/cuda_codes.ts";

const MAX_DEVICES = 128;

/** Makes topo's queries to libcudart. None of them creates a context on a GPU. */
export function askCudart(cuda: Library<CudartFunction>): void {
  cuda("cudaRuntimeGetVersion");
  cuda("cudaDriverGetVersion");
  const devices = range(Math.min(Number(cuda("cudaGetDeviceCount").out[0] ?? 0), MAX_DEVICES));
  for (const device of devices) {
    cuda("cudaDeviceGetPCIBusId", device);
    cuda("cudaDeviceGetAttribute", device, CUDA_ATTRIBUTE.capabilityMajor);
    cuda("cudaDeviceGetAttribute", device, CUDA_ATTRIBUTE.capabilityMinor);
  }
  for (const device of devices) {
    for (const peer of devices) if (peer !== device) cuda("cudaDeviceCanAccessPeer", device, peer);
  }
}
