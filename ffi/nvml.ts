/** Wraps NVML so that callers see no pointers. A GPU is its index, and every output is copied. */
import { type Answer, type Bytes, fromCString, type Library, scratch } from "./memory.ts";
import { NVML_STRUCTS, NVML_SYMBOLS, type NvmlFunction } from "./nvml_symbols.ts";

const FUNCTION_NOT_FOUND = 13;
const TEXT_LENGTH = 96;
const VERSION_LENGTH = 80;
const MASK_BYTES = 1024;
/** The length of a mask of NUMA nodes, in 64-bit words. */
const NODE_MASK_WORDS = 16;
const MAX_FIELD_VALUES = 1280;

type Out = Answer["out"];
type DeviceGetter = ((device: Deno.PointerValue, out: Bytes) => number) | null;

/** Throws when the library cannot be loaded. */
export function openNvml(path: string): Library<NvmlFunction> {
  const nvml = Deno.dlopen(path, NVML_SYMBOLS).symbols;
  const handles: Deno.PointerValue[] = [];
  const { bytes, view } = scratch(MAX_FIELD_VALUES * NVML_STRUCTS.nvmlFieldValue_t.size);
  const u32 = (offset = 0) => view.getUint32(offset, true);
  const u64 = (offset = 0) => Number(view.getBigUint64(offset, true));
  const device = (gpu: number) => handles[gpu] ?? null;

  const answer = (status: number | undefined, read: () => Out = () => [u32()]): Answer => (
    { status: status ?? FUNCTION_NOT_FOUND, out: status === 0 ? read() : [] }
  );
  const get = (call: DeviceGetter, read?: () => Out) => (gpu: number) =>
    answer(call?.(device(gpu), bytes), read);
  const getTwo = (call: typeof nvml.nvmlDeviceGetMigMode) => (gpu: number) =>
    answer(call?.(device(gpu), bytes, bytes.subarray(4)), () => [u32(0), u32(4)]);
  const getText = (call: typeof nvml.nvmlDeviceGetName) => (gpu: number) =>
    answer(call?.(device(gpu), bytes, TEXT_LENGTH), readText);
  const getOfLink =
    (call: typeof nvml.nvmlDeviceGetNvLinkState, read?: () => Out) => (gpu: number, link: number) =>
      answer(call?.(device(gpu), link, bytes), read);

  const readText = () => [fromCString(bytes, 0, TEXT_LENGTH)];
  const readMask = () => {
    const words = [...new Uint32Array(bytes.buffer, 0, MASK_BYTES / 4)];
    return words.slice(0, words.findLastIndex((word) => word !== 0) + 1);
  };
  const readPciInfo = () => {
    const layout = NVML_STRUCTS.nvmlPciInfo_t;
    return [fromCString(bytes, layout.busId, 32), u32(layout.pciDeviceId)];
  };

  /** For a versioned struct, whose first field must hold its size and version before the call. */
  const getStruct =
    (call: DeviceGetter, size: number, version: number, read: () => Out) => (gpu: number) => {
      view.setUint32(0, size | (version << 24), true);
      return get(call, read)(gpu);
    };
  const readUuid = (offset: number) =>
    Array.from(bytes.subarray(offset, offset + 16), (byte) => byte.toString(16).padStart(2, "0"))
      .join("").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const readFabricInfo = (
    layout: { state: number; status: number; cliqueId: number; clusterUuid: number },
    healthMask: number,
  ) => [
    view.getUint8(layout.state),
    u32(layout.status),
    healthMask,
    u32(layout.cliqueId),
    readUuid(layout.clusterUuid),
  ];
  const getClockReasons = get(
    nvml.nvmlDeviceGetCurrentClocksEventReasons ?? nvml.nvmlDeviceGetCurrentClocksThrottleReasons,
  );
  const fabricV2 = NVML_STRUCTS.nvmlGpuFabricInfo_v2_t;
  const platform = NVML_STRUCTS.nvmlPlatformInfo_v2_t;
  const sram = NVML_STRUCTS.nvmlEccSramErrorStatus_v1_t;
  const repair = NVML_STRUCTS.nvmlRepairStatus_v1_t;

  /**
   * Asks for `fields` consecutive field ids, each for the scopes 0 to `scopes` - 1. The outputs are
   * a status and a value for each combination.
   */
  const fieldValues = (gpu: number, firstField: number, scopes: number, fields = 1) => {
    const layout = NVML_STRUCTS.nvmlFieldValue_t;
    const count = scopes * fields;
    const starts = Array.from({ length: count }, (_, index) => index * layout.size);
    starts.forEach((start, index) => {
      view.setUint32(start + layout.fieldId, firstField + Math.floor(index / scopes), true);
      view.setUint32(start + layout.scopeId, index % scopes, true);
    });
    return answer(
      nvml.nvmlDeviceGetFieldValues?.(device(gpu), count, bytes),
      () =>
        starts.flatMap((start) => {
          const status = u32(start + layout.nvmlReturn);
          const type = u32(start + layout.valueType);
          return [status, status === 0 ? readUnion(view, start + layout.value, type) : 0];
        }),
    );
  };

  const calls: Record<NvmlFunction, (...args: number[]) => Answer> = {
    nvmlInit_v2: () => answer(nvml.nvmlInit_v2?.(), () => []),
    nvmlShutdown: () => answer(nvml.nvmlShutdown?.(), () => []),
    nvmlSystemGetDriverVersion: () =>
      answer(nvml.nvmlSystemGetDriverVersion?.(bytes, VERSION_LENGTH), readText),
    nvmlSystemGetNVMLVersion: () =>
      answer(nvml.nvmlSystemGetNVMLVersion?.(bytes, VERSION_LENGTH), readText),
    nvmlSystemGetCudaDriverVersion_v2: () =>
      answer(nvml.nvmlSystemGetCudaDriverVersion_v2?.(bytes)),
    nvmlDeviceGetCount_v2: () => answer(nvml.nvmlDeviceGetCount_v2?.(bytes)),
    nvmlDeviceGetHandleByIndex_v2: (gpu) =>
      answer(nvml.nvmlDeviceGetHandleByIndex_v2?.(gpu, bytes), () => {
        handles[gpu] = Deno.UnsafePointer.create(view.getBigUint64(0, true));
        return [];
      }),
    nvmlDeviceGetName: getText(nvml.nvmlDeviceGetName),
    nvmlDeviceGetUUID: getText(nvml.nvmlDeviceGetUUID),
    nvmlDeviceGetVbiosVersion: getText(nvml.nvmlDeviceGetVbiosVersion),
    nvmlDeviceGetPciInfo_v3: get(nvml.nvmlDeviceGetPciInfo_v3, readPciInfo),
    nvmlDeviceGetMemoryInfo: get(
      nvml.nvmlDeviceGetMemoryInfo,
      () => [u64(NVML_STRUCTS.nvmlMemory_t.total)],
    ),
    nvmlDeviceGetBAR1MemoryInfo: get(
      nvml.nvmlDeviceGetBAR1MemoryInfo,
      () => [u64(NVML_STRUCTS.nvmlBAR1Memory_t.bar1Total)],
    ),
    nvmlDeviceGetGpuFabricInfoV: getStruct(
      nvml.nvmlDeviceGetGpuFabricInfoV,
      fabricV2.size,
      2,
      () => readFabricInfo(fabricV2, u32(fabricV2.healthMask)),
    ),
    nvmlDeviceGetGpuFabricInfo: get(
      nvml.nvmlDeviceGetGpuFabricInfo,
      () => readFabricInfo(NVML_STRUCTS.nvmlGpuFabricInfo_t, 0),
    ),
    nvmlDeviceGetPlatformInfo: getStruct(
      nvml.nvmlDeviceGetPlatformInfo,
      platform.size,
      2,
      () => [fromCString(bytes, platform.chassisSerialNumber, 16)],
    ),
    nvmlDeviceGetSramEccErrorStatus: getStruct(
      nvml.nvmlDeviceGetSramEccErrorStatus,
      sram.size,
      1,
      () => [u32(sram.bThresholdExceeded)],
    ),
    nvmlDeviceGetRepairStatus: getStruct(
      nvml.nvmlDeviceGetRepairStatus,
      repair.size,
      1,
      () => [u32(repair.bChannelRepairPending), u32(repair.bTpcRepairPending)],
    ),
    nvmlDeviceGetUnrepairableMemoryFlag_v1: get(nvml.nvmlDeviceGetUnrepairableMemoryFlag_v1),
    nvmlDeviceGetEccMode: getTwo(nvml.nvmlDeviceGetEccMode),
    nvmlDeviceGetSerial: getText(nvml.nvmlDeviceGetSerial),
    nvmlDeviceGetBoardPartNumber: getText(nvml.nvmlDeviceGetBoardPartNumber),
    nvmlDeviceGetModuleId: get(nvml.nvmlDeviceGetModuleId),
    nvmlDeviceGetEnforcedPowerLimit: get(nvml.nvmlDeviceGetEnforcedPowerLimit),
    nvmlDeviceGetCurrentClocksEventReasons: getClockReasons,
    nvmlDeviceGetCurrentClocksThrottleReasons: getClockReasons,
    nvmlDeviceGetTotalEccErrors: (gpu, type, counter) =>
      answer(nvml.nvmlDeviceGetTotalEccErrors?.(device(gpu), type, counter, bytes), () => [u64()]),
    nvmlDeviceGetRemappedRows: (gpu) => {
      const [second, third, fourth] = [bytes.subarray(4), bytes.subarray(8), bytes.subarray(12)];
      return answer(
        nvml.nvmlDeviceGetRemappedRows?.(device(gpu), bytes, second, third, fourth),
        () => [u32(0), u32(4), u32(8), u32(12)],
      );
    },
    nvmlDeviceGetP2PStatus: (gpu, peer, kind) =>
      answer(nvml.nvmlDeviceGetP2PStatus?.(device(gpu), device(peer), kind, bytes)),
    nvmlDeviceGetMinorNumber: get(nvml.nvmlDeviceGetMinorNumber),
    nvmlDeviceGetPerformanceState: get(nvml.nvmlDeviceGetPerformanceState),
    nvmlDeviceGetCurrPcieLinkGeneration: get(nvml.nvmlDeviceGetCurrPcieLinkGeneration),
    nvmlDeviceGetCurrPcieLinkWidth: get(nvml.nvmlDeviceGetCurrPcieLinkWidth),
    nvmlDeviceGetMaxPcieLinkGeneration: get(nvml.nvmlDeviceGetMaxPcieLinkGeneration),
    nvmlDeviceGetMaxPcieLinkWidth: get(nvml.nvmlDeviceGetMaxPcieLinkWidth),
    nvmlDeviceGetPcieReplayCounter: get(nvml.nvmlDeviceGetPcieReplayCounter),
    nvmlDeviceGetNumaNodeId: get(nvml.nvmlDeviceGetNumaNodeId),
    nvmlDeviceGetC2cModeInfoV: get(nvml.nvmlDeviceGetC2cModeInfoV),
    nvmlDeviceGetCudaComputeCapability: getTwo(nvml.nvmlDeviceGetCudaComputeCapability),
    nvmlDeviceGetMigMode: getTwo(nvml.nvmlDeviceGetMigMode),
    nvmlDeviceGetCpuAffinity: (gpu) =>
      answer(nvml.nvmlDeviceGetCpuAffinity?.(device(gpu), MASK_BYTES / 8, bytes), readMask),
    nvmlDeviceGetMemoryAffinity: (gpu, scope) =>
      answer(
        nvml.nvmlDeviceGetMemoryAffinity?.(device(gpu), NODE_MASK_WORDS, bytes, scope),
        readMask,
      ),
    nvmlDeviceGetNvLinkState: getOfLink(nvml.nvmlDeviceGetNvLinkState),
    nvmlDeviceGetNvLinkRemoteDeviceType: getOfLink(nvml.nvmlDeviceGetNvLinkRemoteDeviceType),
    nvmlDeviceGetNvLinkRemotePciInfo_v2: getOfLink(
      nvml.nvmlDeviceGetNvLinkRemotePciInfo_v2,
      readPciInfo,
    ),
    nvmlDeviceGetNvLinkErrorCounter: (gpu, link, kind) =>
      answer(nvml.nvmlDeviceGetNvLinkErrorCounter?.(device(gpu), link, kind, bytes), () => [u64()]),
    nvmlDeviceGetFieldValues: fieldValues,
  };

  return (name, ...args) => {
    bytes.fill(0);
    return calls[name](...args);
  };
}

/** `nvmlValueType_t`. The other types are unsigned 64-bit integers. */
const VALUE_TYPE = { double: 0, unsignedInt: 1, signedLongLong: 4, signedInt: 5, unsignedShort: 6 };

/** Reads the union `nvmlValue_t`. */
function readUnion(view: DataView, offset: number, type: number): number {
  switch (type) {
    case VALUE_TYPE.double: {
      const value = view.getFloat64(offset, true);
      return Number.isFinite(value) ? value : 0;
    }
    case VALUE_TYPE.unsignedInt:
      return view.getUint32(offset, true);
    case VALUE_TYPE.signedLongLong:
      return Number(view.getBigInt64(offset, true));
    case VALUE_TYPE.signedInt:
      return view.getInt32(offset, true);
    case VALUE_TYPE.unsignedShort:
      return view.getUint16(offset, true);
    default:
      return Number(view.getBigUint64(offset, true));
  }
}
