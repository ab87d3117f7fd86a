/** The numbers that appear in a snapshot's libcudart calls. Source: driver_types.h 13.2. */

export const CUDA = {
  success: 0,
  outOfMemory: 2,
  stubLibrary: 34,
  insufficientDriver: 35,
  busy: 46,
  noDevice: 100,
  symbolNotFound: 500,
  peerAccessAlreadyEnabled: 704,
  systemNotReady: 802,
  driverMismatch: 803,
} as const;

export const CUDA_ATTRIBUTE = { capabilityMajor: 75, capabilityMinor: 76 } as const;

const MEANINGS: Readonly<Record<number, string>> = {
  2: "out of memory",
  34: "the driver is NVIDIA's stub",
  35: "no driver, or one older than this libcudart",
  46: "the GPU is busy or unavailable",
  100: "no GPU is visible to CUDA",
  101: "invalid device",
  217: "no peer access",
  500: "this libcudart lacks the function",
  802: "the system is not ready, which usually means the fabric manager",
  803: "driver and library versions differ",
};

export function describeCudaStatus(status: number): string {
  return `${MEANINGS[status] ?? "failed"} (CUDA error ${status})`;
}
