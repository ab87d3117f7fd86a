/** Ways to select and refer to the devices of a machine. */
import { cardOf, formatBusId } from "../base/bus_id.ts";
import type { GapCause, Topic } from "../base/evidence.ts";
import { minBy, present } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { foldNames } from "../base/words.ts";
import type {
  Bridge,
  Device,
  Gap,
  GpuDevice,
  Machine,
  NicDevice,
  NumaNode,
  PciFunction,
  Source,
} from "./machine.ts";

export const isGpu = (device: Device): device is GpuDevice => device.gpu !== null;
export const isNic = (device: Device): device is NicDevice => device.nic !== null;

/** GPUs and accelerators. */
export const gpusOf = (machine: Machine): GpuDevice[] => machine.devices.filter(isGpu);
export const nicsOf = (machine: Machine): NicDevice[] => machine.devices.filter(isNic);

/**
 * The GPUs that jobs run on: those of the vendor with the most GPUs. The display engine in a
 * workstation's CPU is a GPU too, but is left out of collectives and health verdicts.
 */
export function computeGpus(machine: Machine): readonly GpuDevice[] {
  const discrete = gpusOf(machine).filter((device) => !isIntegratedDisplay(device));
  if (discrete.every(({ vendorId }) => vendorId === discrete[0]?.vendorId)) return discrete;
  const byVendor = Map.groupBy(discrete, (device) => device.vendorId ?? VENDOR.nvidia);
  return minBy(byVendor, ([id, gpus]) => [-gpus.length, id === VENDOR.nvidia ? 0 : 1])?.[1] ?? [];
}

export function isIntegratedDisplay(
  { vendorId, busId }: Partial<Pick<Device, "vendorId" | "busId">>,
): boolean {
  return vendorId === VENDOR.intel && !!busId && formatBusId(busId) === "0000:00:02.0";
}

/** Some sources omit the vendor. Their GPUs count as NVIDIA's unless the source shows otherwise. */
export function mayBeNvidia({ kind, vendorId }: Device): boolean {
  return kind === "gpu" && (vendorId ?? VENDOR.nvidia) === VENDOR.nvidia;
}

export function isLost({ gpu }: Device): boolean {
  return gpu?.state === "lost" || gpu?.state === "needs-reset";
}

/** Why a job cannot open the GPU, as words to follow its name. `null` when a job can open it. */
export function whyUnreachable(device: GpuDevice): string | null {
  if (isLost(device)) return "is lost";
  if (device.gpu.state === "hung") return "has hung";
  return device.gpu.state === "hidden" ? "is not accessible here" : null;
}

/** `GPU[0-3],mlx5_0`. */
export function namesOf(devices: readonly Device[]): string {
  return foldNames(devices.map(({ name }) => name));
}

/** Whether the PCI bus shows NVSwitches, or the NIC functions that manage them. */
export function showsNvswitches({ devices }: Machine): boolean {
  return devices.some(({ kind, nic }) => kind === "nvswitch" || nic?.managesSwitch);
}

/** Equal for devices of the same product. */
export function productKey({ vendorId, deviceId, model }: Device): number | string {
  return deviceId === null ? model ?? "" : (vendorId ?? -1) * 0x10000 + deviceId;
}

export const isSameProduct = (a: Device, b: Device): boolean => productKey(a) === productKey(b);

/** Equal for the functions of one card. */
export function cardKey({ busId, name }: Device): number | string {
  return busId === null ? name : cardOf(busId);
}

/** The bridges above a function, from the root down. */
export function bridgesAbove(node: PciFunction): Bridge[] {
  const bridges: Bridge[] = [];
  for (let bridge = node.parent; bridge; bridge = bridge.parent) bridges.unshift(bridge);
  return bridges;
}

export function pairKey(a: string, b: string): string {
  return a < b ? `${a}\n${b}` : `${b}\n${a}`;
}

export function cpuNodes(nodes: readonly NumaNode[]): NumaNode[] {
  return nodes.filter((node) => node.cpus?.length !== 0);
}

const WORST_FIRST = ["timeout", "crashed", "error", "partial", "ok", "absent", "skipped"];

/** The source with the worst status among those that cover a topic. */
export function sourceFor(machine: Machine, topic: Topic): Source | undefined {
  const covering = machine.sources.filter(({ topics }) => topics?.includes(topic));
  return minBy(
    covering,
    ({ status, cause }) => [WORST_FIRST.indexOf(status), cause === "slow" ? 1 : 0],
  );
}

/** The other names by which a user may refer to a device. */
export function aliasesOf({ gpu, nic }: Device): string[] {
  return present([
    gpu?.uuid,
    ...nic?.ports.map((port) => port.device) ?? [],
    ...nic?.interfaces.map((net) => net.name) ?? [],
  ]);
}

export const gapsCausedBy = ({ gaps }: Machine, ...causes: GapCause[]): Gap[] =>
  gaps.filter(({ cause }) => cause && causes.includes(cause));

/**
 * Whether topo captured the node itself, live or in a snapshot. If so, there is no need to ask for
 * the output of other tools.
 */
export const isCaptured = (machine: Machine): boolean =>
  sourceFor(machine, "node-files") !== undefined;

/** Whether the inputs list a GPU, or are complete enough to show that there is none. */
export const showsGpus = ({ listsAllGpus, devices }: Machine): boolean =>
  listsAllGpus || devices.some(isGpu);
