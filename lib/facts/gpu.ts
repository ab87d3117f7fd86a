/** The plain facts of a GPU. NVLinks and peer access are relations, and are written by hand. */
import { parseCapability } from "../catalog/cuda_targets.ts";
import { fact } from "./fact.ts";
import { bytes, capability, choice, count, flag, text } from "./value_types.ts";

/** From the best to the worst. `hidden`: bound to its driver, but withheld from this process. */
const STATES = ["ok", "hidden", "needs-reset", "hung", "lost"] as const;

export const GPU_FACTS = {
  index: fact(count, "label", "NVML's number. The minor and CUDA's ordinal are two others."),
  minor: fact(count, "label", "The N of /dev/nvidiaN.", {
    nvml: { call: "nvmlDeviceGetMinorNumber", isBasic: true },
    smi: { path: /^minor_number$/ },
  }),
  cudaOrdinal: fact(count, "label", "CUDA's number."),
  uuid: fact(text, "identity", "The GPU's UUID.", {
    nvml: { call: "nvmlDeviceGetUUID", isBasic: true },
    smi: { path: /^(gpu_)?uuid$/ },
  }),
  capability: fact(capability, "shape", "The compute capability.", {
    json: "compute_capability",
    nvml: {
      call: "nvmlDeviceGetCudaComputeCapability",
      read: ([major, minor]) => parseCapability(`${major}.${minor}`) || null,
      isBasic: true,
    },
  }),
  memoryBytes: fact(bytes, "shape", "The size of its memory.", {
    title: "memory",
    nvml: { call: "nvmlDeviceGetMemoryInfo" },
    smi: { path: /^fb_memory_usage\/total$/ },
  }),
  bar1Bytes: fact(bytes, "label", "The size of the window through which peers reach its memory.", {
    nvml: { call: "nvmlDeviceGetBAR1MemoryInfo" },
    smi: { path: /^bar1_memory_usage\/total$/ },
  }),
  memoryNode: fact(count, "label", "The NUMA node that is this GPU's own memory.", {
    json: "memory_numa_node",
    nvml: { call: "nvmlDeviceGetNumaNodeId" },
  }),
  mig: fact(flag, "shape", "Whether it is in MIG mode.", {
    title: "MIG",
    nvml: { call: "nvmlDeviceGetMigMode" },
    smi: { path: /^mig_mode\/current/ },
  }),
  vbios: fact(text, "version", "The version of its VBIOS.", {
    title: "VBIOS",
    nvml: { call: "nvmlDeviceGetVbiosVersion" },
    smi: { path: /^vbios_version$/ },
  }),

  state: fact(choice(...STATES), "reading", "Whether the driver can reach it.", {
    severity: (state) => Math.max(0, STATES.indexOf(state) - 1),
  }),
  lostCause: fact(
    choice("not-started", "power", "interrupts"),
    "reading",
    "Why a lost GPU is lost, where it has not simply fallen off the bus.",
    { isOptional: true },
  ),
  performanceState: fact(count, "reading", "0 is the fastest, 15 the slowest.", {
    smi: { path: /^performance_state$/ },
  }),
  awake: fact(flag, "reading", "In P0 to P2 for as long as its link was being read."),
  pcieReplays: fact(count, "reading", "PCIe packets sent again since the last reset.", {
    nvml: { call: "nvmlDeviceGetPcieReplayCounter" },
    smi: { path: /^pci\/replay(s_since_reset|_counter)$/ },
    severity: (replays) => replays,
  }),
  fabric: fact(
    choice("unsupported", "not-started", "in-progress", "ready", "failed"),
    "link",
    "Its registration with the NVSwitch fabric.",
    { severity: (state) => state === "ready" || state === "unsupported" ? 0 : 1 },
  ),
};
