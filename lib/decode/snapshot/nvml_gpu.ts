/** Decodes NVML's answers about one GPU. Any single call may have failed. */
import type { BusId } from "../../base/bus_id.ts";
import { cpusFromWords, intersect } from "../../base/cpu_set.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { cpuNodes } from "../../model/devices.ts";
import {
  type FunctionFacts,
  type GapFacts,
  nvlinkDomain,
  refOf,
} from "../../model/source_facts.ts";
import type { FabricState, Gpu, GpuState, NumaNode } from "../../model/machine.ts";
import type { Answers } from "../../snapshot/answers.ts";
import { NVML } from "../../snapshot/nvml_codes.ts";
import { isAwakeState, linkGeneration, linkWidth } from "../link_speed.ts";
import { factsFromNvml } from "./nvml_facts.ts";
import type { GpuLinks } from "./nvml_links.ts";

export interface NvmlGpu {
  readonly index: number;
  readonly busId: BusId | null;
  readonly state: GpuState;
  readonly lostCause?: Gpu["lostCause"];
  readonly links: GpuLinks | null;
  readonly sysfsGpu: FunctionFacts | undefined;
  readonly nodes: readonly NumaNode[] | undefined;
}

/** NVML's performance states are P0 to P15; a higher number means "unknown". */
const LOWEST_PERFORMANCE_STATE = 15;

const FABRIC_CALLS = ["nvmlDeviceGetGpuFabricInfoV", "nvmlDeviceGetGpuFabricInfo"];

const FABRIC_STATES: readonly FabricState[] = [
  "unsupported",
  "not-started",
  "in-progress",
  "ready",
];

export function decodeNvmlGpu(
  nvml: Answers,
  { index, busId, state, lostCause, links, sysfsGpu, nodes = [] }: NvmlGpu,
): { facts: FunctionFacts; gaps: GapFacts[] } {
  const number = (name: string) => nvml.number(`nvmlDeviceGet${name}`, index);

  const link = {
    generation: linkGeneration(number("CurrPcieLinkGeneration")),
    width: linkWidth(number("CurrPcieLinkWidth")),
    maxGeneration: linkGeneration(number("MaxPcieLinkGeneration")),
    maxWidth: linkWidth(number("MaxPcieLinkWidth")),
  };
  const powerStates = nvml.all("nvmlDeviceGetPerformanceState", index)
    .map(([, , , [state]]) =>
      typeof state === "number" && state <= LOWEST_PERFORMANCE_STATE ? state : null
    );
  const sysfsAgrees = (link.generation ?? 0) <= (sysfsGpu?.link?.generation ?? Infinity);

  const { values, errors } = factsFromNvml(GPU_FACTS, nvml, index);
  const facts: FunctionFacts = {
    busId,
    name: `GPU${index}`,
    kind: "gpu",
    vendorId: VENDOR.nvidia,
    deviceId: (number("PciInfo_v3") ?? 0) >>> 16 || null,
    model: nvml.text("nvmlDeviceGetName", index),
    link,
    gpu: {
      ...values,
      state,
      lostCause,
      index,
      performanceState: powerStates.at(-1),
      awake: wasAwake(powerStates, sysfsAgrees),
      c2c: number("C2cModeInfoV") === 1,
      fabric: fabricState(nvml, index),
      nvlinkDomain: nvlinkDomainOf(nvml, index),
      peerAccess: links?.peerAccess ?? null,
      nvlink: links?.nvlink ?? null,
    },
    ...typeof sysfsGpu?.numaNode === "number" ? {} : locality(nvml, index, nodes),
  };
  const gaps = errors.map(({ field, ...why }) => ({
    subject: refOf(facts),
    field: `gpu.${field}`,
    ...why,
  }));
  return { facts, gaps };
}

/**
 * The performance state is read before and after the link. The result is unknown when the state
 * changed in between, or when sysfs saw a slower link than NVML did.
 */
function wasAwake(states: readonly (number | null)[], sysfsAgrees: boolean): boolean | null {
  const awake = states.map((state) => state === null ? null : isAwakeState(state));
  if (awake.length < 2 || awake[0] !== awake[1]) return null;
  if (awake[0] === false) return false;
  return awake[0] && sysfsAgrees ? true : null;
}

/** `nvmlDeviceGetNumaNodeId` is of no use here: it names the node of the GPU's own memory. */
function locality(nvml: Answers, index: number, nodes: readonly NumaNode[]): FunctionFacts {
  const cpus = cpusFromWords(nvml.numbers("nvmlDeviceGetCpuAffinity", index));
  const ids = cpusFromWords(nvml.numbers("nvmlDeviceGetMemoryAffinity", index, 0));
  const onlyNode = (isNear: (node: NumaNode) => boolean) => {
    const near = cpuNodes(nodes).filter(isNear);
    return near.length === 1 ? near[0] : undefined;
  };
  const node = onlyNode((node) => intersect(cpus, node.cpus ?? []).length > 0) ??
    onlyNode((node) => ids.includes(node.id));
  return node ? { numaNode: node.id, numaSource: "nvml" } : {};
}

function fabricState(nvml: Answers, index: number): FabricState | null {
  const [state, status] = FABRIC_CALLS.flatMap((call) => nvml.numbers(call, index));
  if (state === undefined) {
    const unsupported: (number | null)[] = [NVML.notSupported, NVML.functionNotFound];
    const isUnsupported = FABRIC_CALLS.every((call) =>
      unsupported.includes(nvml.status(call, index))
    );
    return isUnsupported ? "unsupported" : null;
  }
  const named = FABRIC_STATES[state] ?? null;
  return named === "ready" && status !== NVML.success ? "failed" : named;
}

function nvlinkDomainOf(nvml: Answers, index: number): Gpu["nvlinkDomain"] {
  const [, , , clique, uuid] = FABRIC_CALLS.flatMap((call) => nvml.values(call, index));
  return nvlinkDomain(String(uuid ?? ""), String(clique ?? ""));
}
