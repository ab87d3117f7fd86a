/**
 * The plain facts of a GPU. NVLinks and peer access involve two devices, and have their own
 * decoders.
 */
import { present, sum } from "../base/lists.ts";
import { parseCapability } from "../catalog/cuda_targets.ts";
import { fabricTroubles, lacksPartition } from "../catalog/fabric_health.ts";
import { RECOVERY_ACTIONS } from "../catalog/xids.ts";
import { fact, type NvmlQuestion } from "./fact.ts";
import { bytes, capability, choice, count, flag, text } from "./value_types.ts";

/** From the best to the worst. `hidden`: bound to its driver, but withheld from this process. */
const STATES = ["ok", "hidden", "needs-reset", "hung", "lost"] as const;

/** Field ids for `nvmlDeviceGetFieldValues`. Source: nvml.h. */
const FIELD = { retiredPages: 29, recoveryAction: 230 };
/** Bits in the mask from `nvmlDeviceGetCurrentClocksEventReasons`. Source: nvml.h. */
const SLOWDOWN = { hardware: 0x8, softwareHeat: 0x20, heat: 0x40, powerBrake: 0x80 };

/** Asks NVML for consecutive fields. It answers each with a status and a value. */
function fields<T>(first: number, length: number, read: (values: number[]) => T): NvmlQuestion<T> {
  return {
    call: "nvmlDeviceGetFieldValues",
    args: length > 1 ? [first, 1, length] : [first, 1],
    read: (out) => out[0] === 0 ? read(out.filter((_, at) => at % 2 === 1)) : null,
  };
}

const slowdown = (bit: number): NvmlQuestion<boolean> => ({
  call: "nvmlDeviceGetCurrentClocksEventReasons",
  read: ([mask = 0]) => (mask & bit) !== 0,
});

const remappingFlag = (outputIndex: number): NvmlQuestion<boolean> => ({
  call: "nvmlDeviceGetRemappedRows",
  read: (out) => Boolean(out[outputIndex]),
});

function sumOfCounts(values: readonly string[]): number | null {
  const counts = present(values.map(count.parse));
  return counts.length === 0 ? null : sum(counts);
}

export const GPU_FACTS = {
  index: fact(
    count,
    "label",
    "The GPU's index in NVML and nvidia-smi. It can differ from the minor and from the CUDA ordinal.",
  ),
  minor: fact(count, "label", "The N of /dev/nvidiaN.", {
    nvml: { call: "nvmlDeviceGetMinorNumber", isBasic: true },
    smi: { path: /^minor_number$/ },
  }),
  renderMinor: fact(
    count,
    "label",
    "The N of /dev/dri/renderDN, for an AMD GPU that is not partitioned.",
    {
      isOptional: true,
    },
  ),
  cudaOrdinal: fact(count, "label", "The GPU's device number in CUDA."),
  uuid: fact(text, "identity", "The GPU's UUID.", {
    nvml: { call: "nvmlDeviceGetUUID", isBasic: true },
    smi: { path: /^(gpu_)?uuid$/ },
  }),
  serial: fact(text, "identity", "The board's serial number. Two GPUs of a GB200 share one.", {
    nvml: { call: "nvmlDeviceGetSerial" },
    smi: { path: /^serial(_number)?$/ },
    file: "serial_number",
  }),
  chassisSerial: fact(
    text,
    "identity",
    "The serial number of the NVLink rack that holds the GPU.",
    {
      nvml: { call: "nvmlDeviceGetPlatformInfo" },
      smi: { path: /^platform_?info\/chassis_serial_number$/ },
      isOptional: true,
    },
  ),
  partNumber: fact(text, "label", "The board's part number.", {
    nvml: { call: "nvmlDeviceGetBoardPartNumber" },
    smi: { path: /^board_part_number$/ },
    file: "product_number",
  }),
  moduleId: fact(count, "label", "The GPU's position on the baseboard.", {
    nvml: { call: "nvmlDeviceGetModuleId" },
    smi: { path: /^(platform_?info\/|gpu_)?module_id$/ },
  }),
  capability: fact(capability, "shape", "The compute capability.", {
    json: "compute_capability",
    nvml: {
      call: "nvmlDeviceGetCudaComputeCapability",
      read: ([major, minor]) => parseCapability(`${major}.${minor}`) || null,
      isBasic: true,
    },
    smi: { path: /^compute_cap$/ },
  }),
  memoryBytes: fact(bytes, "shape", "The size of the GPU's memory.", {
    title: "memory",
    nvml: { call: "nvmlDeviceGetMemoryInfo" },
    smi: { path: /^fb_memory_usage\/total$/ },
  }),
  bar1Bytes: fact(
    bytes,
    "label",
    "The size of BAR1, the window through which PCIe peers reach the GPU's memory.",
    {
      nvml: { call: "nvmlDeviceGetBAR1MemoryInfo" },
      smi: { path: /^bar1_memory_usage\/total$/ },
    },
  ),
  memoryNode: fact(
    count,
    "label",
    "The NUMA node under which the kernel shows the GPU's own memory.",
    {
      json: "memory_numa_node",
      nvml: { call: "nvmlDeviceGetNumaNodeId" },
    },
  ),
  mig: fact(flag, "shape", "Whether the GPU is in MIG mode.", {
    title: "MIG",
    nvml: { call: "nvmlDeviceGetMigMode" },
    smi: { path: /^mig_mode\/current/ },
  }),
  eccEnabled: fact(flag, "shape", "Whether ECC is on.", {
    title: "ECC",
    nvml: { call: "nvmlDeviceGetEccMode" },
    smi: { path: /^ecc_mode\/current/ },
  }),
  vbios: fact(text, "version", "The VBIOS version.", {
    title: "VBIOS",
    nvml: { call: "nvmlDeviceGetVbiosVersion" },
    smi: { path: /^vbios_version$/ },
    file: "vbios_version",
  }),
  computePartition: fact(
    choice("spx", "dpx", "tpx", "qpx", "cpx"),
    "shape",
    "How an AMD GPU's cores are divided.",
    {
      title: "compute partition",
      file: "current_compute_partition",
      isOptional: true,
    },
  ),
  memoryPartition: fact(
    choice("nps1", "nps2", "nps3", "nps4", "nps6", "nps8"),
    "shape",
    "How an AMD GPU's memory is divided.",
    {
      title: "memory partition",
      file: "current_memory_partition",
      isOptional: true,
    },
  ),

  state: fact(
    choice(...STATES),
    "reading",
    "Whether the driver can reach the GPU. A hidden GPU is bound to its driver, but withheld from this process.",
    {
      severity: (state) => Math.max(0, STATES.indexOf(state) - 1),
    },
  ),
  lostCause: fact(
    choice("not-started", "power", "interrupts"),
    "reading",
    "Why the GPU is lost, if the cause is something other than falling off the bus.",
    { isOptional: true },
  ),
  performanceState: fact(count, "reading", "The P-state: 0 is the fastest, 15 the slowest.", {
    smi: { path: /^performance_state$/ },
  }),
  awake: fact(
    flag,
    "reading",
    "Whether the GPU stayed in P0 to P2 while its PCIe link was read. An idle GPU lowers its link's speed.",
  ),
  pcieReplays: fact(count, "reading", "PCIe packets sent again since the last reset.", {
    nvml: { call: "nvmlDeviceGetPcieReplayCounter" },
    smi: { path: /^pci\/replay(s_since_reset|_counter)$/ },
    severity: Number,
    metric: "gpu_pcie_replays",
  }),
  fabric: fact(
    choice("unsupported", "not-started", "in-progress", "ready", "failed"),
    "link",
    "The state of the GPU's registration with the NVSwitch fabric.",
    { severity: (state) => state === "ready" || state === "unsupported" ? 0 : 1 },
  ),
  fabricError: fact(
    text,
    "reading",
    "The error with which registration with the fabric failed, as nvidia-smi prints it.",
    {
      smi: {
        path: /^fabric\/status$/,
        read: ([words = ""]) => /Success/i.test(words) ? null : words,
      },
      isOptional: true,
    },
  ),
  fabricHealth: fact(count, "reading", "NVML's health mask for the fabric.", {
    nvml: { call: "nvmlDeviceGetGpuFabricInfoV", read: ([, , mask]) => mask ?? null },
    severity: (mask) => fabricTroubles(mask).length + Number(lacksPartition(mask)),
  }),
  xgmiLinksUp: fact(count, "reading", "The number of xGMI links that are up.", {
    isOptional: true,
  }),
  xgmiLinksDown: fact(
    count,
    "reading",
    "The number of xGMI links that are down, not counting disabled ones.",
    {
      severity: Number,
      isOptional: true,
    },
  ),
  xgmiUncorrected: fact(count, "reading", "Uncorrectable xGMI errors since the driver loaded.", {
    severity: Number,
    metric: "gpu_xgmi_uncorrected_errors",
    isOptional: true,
  }),

  eccUncorrected: fact(count, "reading", "Uncorrectable memory errors since the driver loaded.", {
    nvml: { call: "nvmlDeviceGetTotalEccErrors", args: [1, 0] },
    smi: {
      path: /^ecc_errors\/volatile\/(\w+_uncorrectable\w*|double_bit\/total)$/,
      read: sumOfCounts,
    },
    severity: Number,
    metric: "gpu_ecc_uncorrected_errors",
  }),
  eccCorrected: fact(count, "reading", "Corrected memory errors since the driver loaded.", {
    nvml: { call: "nvmlDeviceGetTotalEccErrors", args: [0, 0] },
    smi: { path: /^ecc_errors\/volatile\/(\w+_correctable|single_bit\/total)$/, read: sumOfCounts },
    metric: "gpu_ecc_corrected_errors",
  }),
  eccDeferred: fact(
    count,
    "reading",
    "Uncorrectable errors that an AMD GPU found before the data was used.",
    {
      severity: Number,
      isOptional: true,
    },
  ),
  uncorrectedBlocks: fact(
    text,
    "reading",
    "The hardware blocks of an AMD GPU that have had uncorrectable errors.",
    {
      isOptional: true,
    },
  ),
  sramThresholdExceeded: fact(
    flag,
    "reading",
    "Whether the GPU's SRAM errors have passed NVIDIA's threshold for replacement.",
    {
      nvml: { call: "nvmlDeviceGetSramEccErrorStatus" },
      smi: { path: /^ecc_errors\/aggregate\/sram_threshold_exceeded$/ },
      severity: Number,
      metric: "gpu_sram_threshold_exceeded",
    },
  ),
  unrepairableMemory: fact(
    flag,
    "reading",
    "Whether the GPU's memory has a fault that cannot be repaired with spares.",
    {
      nvml: { call: "nvmlDeviceGetUnrepairableMemoryFlag_v1" },
      smi: { path: /(^|\/)unrepairable_memory$/ },
      severity: Number,
      isOptional: true,
    },
  ),
  channelRepairPending: fact(
    flag,
    "reading",
    "Whether the next reset will replace a memory channel.",
    {
      nvml: { call: "nvmlDeviceGetRepairStatus" },
      smi: { path: /(^|\/)channel_repair_pending$/ },
      severity: Number,
      isOptional: true,
    },
  ),
  tpcRepairPending: fact(
    flag,
    "reading",
    "Whether the next reset will replace a TPC, a group of cores.",
    {
      nvml: { call: "nvmlDeviceGetRepairStatus", read: ([, isPending]) => Boolean(isPending) },
      smi: { path: /(^|\/)tpc_repair_pending$/ },
      severity: Number,
      isOptional: true,
    },
  ),
  remappedRows: fact(
    count,
    "reading",
    "The number of memory rows that have been replaced by spare rows.",
    {
      nvml: { call: "nvmlDeviceGetRemappedRows", read: (out) => sum(out.slice(0, 2)) },
      smi: {
        path: /^remapped_rows\/((un)?correctable_error|remapped_row_(corr|unc))$/,
        read: sumOfCounts,
      },
      metric: "gpu_remapped_rows",
    },
  ),
  remapPending: fact(
    flag,
    "reading",
    "Whether a bad memory row will be replaced at the next reset.",
    {
      nvml: remappingFlag(2),
      smi: { path: /^remapped_rows\/(remapped_row_)?pending$/ },
      severity: Number,
      metric: "gpu_remap_pending",
    },
  ),
  remapFailed: fact(flag, "reading", "Whether a bad memory row could not be replaced.", {
    nvml: remappingFlag(3),
    smi: { path: /^remapped_rows\/remap\w+_failure(_occurred)?$/ },
    severity: Number,
    metric: "gpu_remap_failed",
  }),
  retiredPages: fact(
    count,
    "reading",
    "The number of memory pages taken out of use, on AMD GPUs and on NVIDIA GPUs before Ampere.",
    {
      nvml: fields(FIELD.retiredPages, 3, (values) => sum(values.slice(0, 2))),
      smi: { path: /^retired_pages\/(\w+_bit_ecc|\w+\/retired_count)$/, read: sumOfCounts },
      severity: Number,
      metric: "gpu_retired_pages",
    },
  ),
  retirementPending: fact(
    flag,
    "reading",
    "Whether a bad memory page will be retired at the next reboot.",
    {
      nvml: fields(FIELD.retiredPages, 3, ([, , isPending]) => Boolean(isPending)),
      smi: { path: /^retired_pages\/pending/ },
      severity: Number,
      metric: "gpu_retirement_pending",
    },
  ),
  recoveryAction: fact(
    choice(...RECOVERY_ACTIONS, "other"),
    "reading",
    "The recovery action that the driver asks for.",
    {
      nvml: fields(FIELD.recoveryAction, 1, ([number = 0]) => RECOVERY_ACTIONS[number] ?? "other"),
      smi: {
        path: /^gpu_recovery_action$/,
        read: ([words = ""]) =>
          choice(...RECOVERY_ACTIONS).parse(words.replace(/^(GPU|Node) /, "")) ?? "other",
      },
      severity: (action) => action === "none" ? 0 : 1,
    },
  ),
  hardwareSlowdown: fact(
    flag,
    "reading",
    "Whether the hardware has cut the GPU's clocks to half or less.",
    {
      nvml: slowdown(SLOWDOWN.hardware),
      smi: { path: /^clocks_\w+_reasons\/(\w+_reason_)?hw_slowdown$/ },
      metric: "gpu_hardware_slowdown",
    },
  ),
  thermalSlowdown: fact(
    flag,
    "reading",
    "Whether the hardware has cut the GPU's clocks because of heat.",
    {
      nvml: slowdown(SLOWDOWN.heat),
      smi: { path: /^clocks_\w+_reasons\/.*hw_thermal_slowdown$/ },
      severity: Number,
      metric: "gpu_thermal_slowdown",
    },
  ),
  powerBrake: fact(
    flag,
    "reading",
    "Whether the hardware has cut the GPU's clocks on the power supply's power-brake signal.",
    {
      nvml: slowdown(SLOWDOWN.powerBrake),
      smi: { path: /^clocks_\w+_reasons\/.*hw_power_brake_slowdown$/ },
      severity: Number,
      metric: "gpu_power_brake",
    },
  ),
  softwareThermalSlowdown: fact(
    flag,
    "reading",
    "Whether the driver has lowered the GPU's clocks to cool it.",
    {
      nvml: slowdown(SLOWDOWN.softwareHeat),
      smi: { path: /^clocks_\w+_reasons\/.*sw_thermal_slowdown$/ },
    },
  ),
  unlicensed: fact(
    flag,
    "reading",
    "Whether this is a virtual GPU without a licence, which the driver slows down.",
    {
      smi: {
        path: /licensed_product\/license_status$/,
        read: ([words = ""]) => words.startsWith("Unlicensed"),
      },
      severity: Number,
      isOptional: true,
    },
  ),
  powerLimitWatts: fact(count, "reading", "The power limit that is in force.", {
    nvml: {
      call: "nvmlDeviceGetEnforcedPowerLimit",
      read: ([milliwatts = 0]) => Math.floor(milliwatts / 1000),
    },
    smi: { path: /^(gpu_power_readings\/current|power_readings\/enforced)_power_limit$/ },
    metric: "gpu_power_limit_watts",
  }),
};
