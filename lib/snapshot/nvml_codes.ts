/** The numbers that appear in a snapshot's NVML calls. Source: nvml.h 13.2. */

export const NVML = {
  success: 0,
  invalidArgument: 2,
  notSupported: 3,
  noPermission: 4,
  insufficientPower: 8,
  driverNotLoaded: 9,
  interruptIssue: 11,
  functionNotFound: 13,
  gpuIsLost: 15,
  resetRequired: 16,
  blockedByOs: 17,
  versionMismatch: 18,
  unknown: 999,
} as const;

export const NVML_FIELD = {
  commonLinkSpeed: 90,
  linkCount: 91,
  linksToSwitch: 147,
  replayErrors: 161,
  recoveryErrors: 162,
  crcErrors: 163,
  linkSpeed: 164,
  linkState: 165,
  // NVLink 5 has these counters instead of the replay, recovery and CRC errors.
  malformedPackets: 206,
  bufferOverruns: 207,
  receiveErrors: 208,
  generalErrors: 210,
  integrityErrors: 211,
  failedRecoveries: 214,
  recoveryEvents: 215,
  effectiveErrors: 219,
  effectiveErrorRate: 220,
  symbolErrors: 221,
  symbolErrorRate: 222,
} as const;

export const NVLINK_COUNTER = { replay: 0, recovery: 1, flitCrc: 2, dataCrc: 3 } as const;
export const NVLINK_REMOTE = { gpu: 0, ibmNpu: 1, switch: 2 } as const;

/** Values of `nvmlGpuFabricState_t`. */
export const FABRIC_UNSUPPORTED = 0;
export const FABRIC_COMPLETED = 3;

/** The `nvmlGpuP2PCapsIndex_t` values for peer reads and peer writes. NCCL needs both. */
export const P2P_KINDS = [0, 1];
export const P2P_STATUS = { ok: 0, unknown: 6 } as const;

/** Used instead of `nvmlErrorString`, for which NVIDIA's stub library returns a banner. */
const MEANINGS: Readonly<Record<number, string>> = {
  1: "NVML is not initialised",
  2: "invalid argument",
  3: "not supported",
  4: "no permission",
  6: "not found",
  7: "buffer too small",
  8: "a GPU lacks external power",
  9: "the driver is not loaded",
  10: "timed out",
  11: "a GPU's interrupts do not arrive",
  13: "this NVML lacks the function",
  15: "GPU is lost",
  16: "GPU needs a reset",
  17: "access is blocked by the operating system",
  18: "driver and library versions differ",
  25: "this NVML lacks the struct version",
  999: "unknown error",
};

export function describeNvmlStatus(status: number): string {
  return MEANINGS[status] ?? `error ${status}`;
}

/** The index of the GPU that a call is about; `null` for a call about the whole machine. */
export function gpuOfCall(name: string, [first]: readonly number[]): number | null {
  return name.startsWith("nvmlDevice") ? first ?? null : null;
}
