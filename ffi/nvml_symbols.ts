/** NVML's functions and structs, from nvml.h 13.2. Drivers differ, so every symbol is optional. */
import { returnsStatus } from "./memory.ts";

/** (nvmlDevice_t device, T *out) */
const ofDevice = returnsStatus("pointer", "buffer");
/** (nvmlDevice_t device, T *first, T *second) */
const twoOfDevice = returnsStatus("pointer", "buffer", "buffer");
/** (nvmlDevice_t device, char *text, unsigned int length) */
const textOfDevice = returnsStatus("pointer", "buffer", "u32");
/** (nvmlDevice_t device, unsigned int link, T *out) */
const ofLink = returnsStatus("pointer", "u32", "buffer");

export const NVML_SYMBOLS = {
  nvmlInit_v2: returnsStatus(),
  nvmlShutdown: returnsStatus(),
  // (char *version, unsigned int length)
  nvmlSystemGetDriverVersion: returnsStatus("buffer", "u32"),
  nvmlSystemGetNVMLVersion: returnsStatus("buffer", "u32"),
  // (int *version)
  nvmlSystemGetCudaDriverVersion_v2: returnsStatus("buffer"),
  // (unsigned int *count)
  nvmlDeviceGetCount_v2: returnsStatus("buffer"),
  // (unsigned int index, nvmlDevice_t *device)
  nvmlDeviceGetHandleByIndex_v2: returnsStatus("u32", "buffer"),
  nvmlDeviceGetName: textOfDevice,
  nvmlDeviceGetUUID: textOfDevice,
  nvmlDeviceGetVbiosVersion: textOfDevice,
  nvmlDeviceGetSerial: textOfDevice,
  nvmlDeviceGetBoardPartNumber: textOfDevice,
  nvmlDeviceGetPlatformInfo: ofDevice, // nvmlPlatformInfo_v2_t
  nvmlDeviceGetSramEccErrorStatus: ofDevice, // nvmlEccSramErrorStatus_v1_t
  nvmlDeviceGetRepairStatus: ofDevice, // nvmlRepairStatus_v1_t
  nvmlDeviceGetUnrepairableMemoryFlag_v1: ofDevice, // nvmlUnrepairableMemoryStatus_v1_t
  nvmlDeviceGetCurrentClocksEventReasons: ofDevice, // unsigned long long
  nvmlDeviceGetCurrentClocksThrottleReasons: ofDevice, // the same, before driver 535
  nvmlDeviceGetPciInfo_v3: ofDevice, // nvmlPciInfo_t
  nvmlDeviceGetMemoryInfo: ofDevice, // nvmlMemory_t
  nvmlDeviceGetBAR1MemoryInfo: ofDevice, // nvmlBAR1Memory_t
  nvmlDeviceGetGpuFabricInfoV: ofDevice, // nvmlGpuFabricInfo_v2_t
  nvmlDeviceGetGpuFabricInfo: ofDevice, // nvmlGpuFabricInfo_t, for drivers before 550
  // These write one 32-bit number.
  nvmlDeviceGetMinorNumber: ofDevice,
  nvmlDeviceGetPerformanceState: ofDevice,
  nvmlDeviceGetCurrPcieLinkGeneration: ofDevice,
  nvmlDeviceGetCurrPcieLinkWidth: ofDevice,
  nvmlDeviceGetMaxPcieLinkGeneration: ofDevice,
  nvmlDeviceGetMaxPcieLinkWidth: ofDevice,
  nvmlDeviceGetPcieReplayCounter: ofDevice,
  nvmlDeviceGetNumaNodeId: ofDevice,
  nvmlDeviceGetC2cModeInfoV: ofDevice,
  nvmlDeviceGetModuleId: ofDevice,
  nvmlDeviceGetEnforcedPowerLimit: ofDevice,
  nvmlDeviceGetCudaComputeCapability: twoOfDevice, // major, minor
  nvmlDeviceGetEccMode: twoOfDevice, // current, pending
  nvmlDeviceGetMigMode: twoOfDevice, // current, pending
  // (nvmlDevice_t device, nvmlMemoryErrorType_t, nvmlEccCounterType_t, unsigned long long *count)
  nvmlDeviceGetTotalEccErrors: returnsStatus("pointer", "u32", "u32", "buffer"),
  // (nvmlDevice_t device, unsigned int *corrected, *uncorrected, *isPending, *hasFailed)
  nvmlDeviceGetRemappedRows: returnsStatus("pointer", "buffer", "buffer", "buffer", "buffer"),
  // (nvmlDevice_t device, nvmlDevice_t peer, nvmlGpuP2PCapsIndex_t, nvmlGpuP2PStatus_t *status)
  nvmlDeviceGetP2PStatus: returnsStatus("pointer", "pointer", "u32", "buffer"),
  // (nvmlDevice_t device, unsigned int words, unsigned long *cpus)
  nvmlDeviceGetCpuAffinity: returnsStatus("pointer", "u32", "buffer"),
  // (nvmlDevice_t device, unsigned int words, unsigned long *nodes, nvmlAffinityScope_t scope)
  nvmlDeviceGetMemoryAffinity: returnsStatus("pointer", "u32", "buffer", "u32"),
  nvmlDeviceGetNvLinkState: ofLink,
  nvmlDeviceGetNvLinkRemoteDeviceType: ofLink,
  nvmlDeviceGetNvLinkRemotePciInfo_v2: ofLink, // nvmlPciInfo_t
  // (nvmlDevice_t device, unsigned int link, nvmlNvLinkErrorCounter_t kind, unsigned long long *)
  nvmlDeviceGetNvLinkErrorCounter: returnsStatus("pointer", "u32", "u32", "buffer"),
  // (nvmlDevice_t device, int count, nvmlFieldValue_t *values)
  nvmlDeviceGetFieldValues: returnsStatus("pointer", "i32", "buffer"),
} as const satisfies Deno.ForeignLibraryInterface;

export type NvmlFunction = keyof typeof NVML_SYMBOLS;

/** Sizes and offsets in bytes, named as in nvml.h. A test compares them with the C compiler's. */
export const NVML_STRUCTS = {
  nvmlPciInfo_t: { size: 68, domain: 16, bus: 20, device: 24, pciDeviceId: 28, busId: 36 },
  nvmlMemory_t: { size: 24, total: 0 },
  nvmlBAR1Memory_t: { size: 24, bar1Total: 0 },
  nvmlFieldValue_t: { size: 40, fieldId: 0, scopeId: 4, valueType: 24, nvmlReturn: 28, value: 32 },
  nvmlGpuFabricInfo_t: { size: 28, clusterUuid: 0, status: 16, cliqueId: 20, state: 24 },
  nvmlGpuFabricInfo_v2_t: {
    size: 36,
    clusterUuid: 4,
    status: 20,
    cliqueId: 24,
    state: 28,
    healthMask: 32,
  },
  nvmlPlatformInfo_v2_t: { size: 44, chassisSerialNumber: 20 },
  nvmlEccSramErrorStatus_v1_t: { size: 104, bThresholdExceeded: 96 },
  nvmlRepairStatus_v1_t: { size: 12, bChannelRepairPending: 4, bTpcRepairPending: 8 },
  nvmlUnrepairableMemoryStatus_v1_t: { size: 4, bUnrepairableMemory: 0 },
} as const;
