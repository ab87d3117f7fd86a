/** Lists the fields of the report that are unknown, each with the reason. */
import { pairs, present } from "../base/lists.ts";
import { listed } from "../base/words.ts";
import { type FactTable, rowsOf, type Values } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { HOST_FACTS } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import { gpusOf, isLost, mayBeNvidia, pairKey, sourceFor } from "../model/devices.ts";
import type { Device, Gap, Machine } from "../model/machine.ts";
import { hasUnknownNvlinkPeers, nvlinkGbytesPerSec } from "./gpu_links.ts";
import { isKnownPhysicalLink } from "./links.ts";
import { classFromTree } from "./path_class.ts";
import { ownLink, type Topology } from "./topology.ts";

/** A field of the report. Without a `reason`, an unknown one is "not given by" the inputs. */
type Field = readonly [field: string, isKnown: boolean, reason?: string | null];

export function gapsOf(topology: Topology): Gap[] {
  const { machine } = topology;
  const notGiven = `not given by ${inputNames(machine)}`;
  const key = ({ subject, field, conflict }: Omit<Gap, "reason">) =>
    `${subject}\n${field}\n${conflict ?? ""}`;
  const subjectsWithGaps = new Set(machine.gaps.map(({ subject }) => subject));
  const knownKeys = new Set<string>();
  const gapsIn = (subject: string, fields: Field[]): Gap[] => {
    if (subjectsWithGaps.has(subject)) {
      for (const [field, isKnown] of fields) if (isKnown) knownKeys.add(key({ subject, field }));
    }
    return fields.filter(([, isKnown]) => !isKnown)
      .map(([field, , reason]) => ({ subject, field, reason: reason ?? notGiven }));
  };
  const derived = [
    ...gapsIn("host", [
      ...factFields(HOST_FACTS, machine.host, ""),
      ["kernel_log", machine.kernelLog !== null],
    ]),
    ...gapsIn("numa_nodes", numaFields(machine)),
    ...machine.devices.flatMap((device) => gapsIn(device.name, deviceFields(topology, device))),
    ...pathGaps(topology),
  ];

  // A source's specific reason is preferred to a derived one. A gap is dropped when another source
  // has supplied the fact.
  const gaps = new Map<string, Gap>();
  for (const gap of [...machine.gaps, ...derived]) {
    if (!knownKeys.has(key(gap)) && !gaps.has(key(gap))) gaps.set(key(gap), gap);
  }
  const order = new Map(machine.devices.map(({ name }, position) => [name, position]));
  const rank = ({ subject }: Gap) => order.get(subject) ?? -1;
  return [...gaps].sort(([keyA, a], [keyB, b]) => rank(a) - rank(b) || (keyA < keyB ? -1 : 1))
    .map(([, gap]) => gap);
}

/** The places where inputs contradict each other. */
export function conflictsOf(topology: Topology): Gap[] {
  const saved = topology.machine.gaps.filter((gap) => gap.conflict);
  return [...saved, ...classConflicts(topology)];
}

function inputNames({ sources }: Machine): string {
  const working = sources.filter(({ status }) => status === "ok" || status === "partial");
  return listed(working.map(({ name }) => name), "or") || "any source";
}

/** Why NVIDIA's driver gave no facts for this device; `null` when there is no specific reason. */
function whyNoDriver(machine: Machine, device: Device): string | null {
  if (isLost(device)) return device.gpu?.state === "lost" ? "GPU is lost" : "GPU needs a reset";
  if (device.gpu?.state === "hung") return "GPU has hung";
  if (device.gpu?.state === "hidden") return "present, but not accessible here";
  if (device.unbound) return "no driver is bound";
  const nvml = sourceFor(machine, "nvml-state");
  if (!nvml || nvml.status === "ok" || nvml.status === "partial") return null;
  if (nvml.status === "skipped") return "NVML was not asked";
  return `NVML ${nvml.status}${nvml.detail ? `: ${nvml.detail}` : ""}`;
}

function factFields<Table extends FactTable>(
  table: Table,
  values: Values<Table>,
  prefix: string,
  reason: string | null = null,
): Field[] {
  return rowsOf(table).filter(({ isOptional }) => !isOptional)
    .map(({ key, json }) => [prefix + json, values[key] !== null, reason]);
}

function numaFields({ numaNodes: nodes }: Machine): Field[] {
  return [
    ["id", nodes.length > 0],
    ["cpus", nodes.every((node) => node.cpus !== null)],
    ["memory_bytes", nodes.every((node) => node.memoryBytes !== null)],
    ["distances", nodes.every((node) => node.distances !== null)],
  ];
}

function deviceFields(topology: Topology, device: Device): Field[] {
  const link = ownLink(topology, device);
  const { gpu, nic } = device;
  const isWire = isKnownPhysicalLink(link);
  const nvidia = mayBeNvidia(device) ? gpu : null;
  const nvlink = nvidia?.nvlink;
  const reason = nvidia || device.unbound ? whyNoDriver(topology.machine, device) : null;
  const cudart = sourceFor(topology.machine, "cuda-state");
  const cudaReason = nvidia && cudart?.status === "skipped" ? "CUDA was not asked" : reason;
  return present<Field>([
    ["bus_id", device.busId !== null],
    ["model", device.model !== null],
    ["driver", device.driver !== null, device.unbound ? reason : null],
    ["numa_node", device.numaNode !== null],
    ["cpus", device.cpus !== null],
    ["link", isWire || link.nature === "c2c"],
    isWire && ["link.generation", link.generation !== null],
    isWire && ["link.width", link.width !== null],
    isWire && ["link.max_generation", link.maxGeneration !== null],
    isWire && ["link.max_width", link.maxWidth !== null],
    gpu && ["iommu", device.iommu !== null],
    gpu && ["gpu.cuda_ordinal", gpu.cudaOrdinal !== null, cudaReason],
    ...gpu ? factFields(GPU_FACTS, gpu, "gpu.", reason) : [],
    ...nic?.rdma ? factFields(NIC_FACTS, nic, "nic.", reason) : [],
    gpu && ["gpu.arch", gpu.capability !== null || gpu.gfx !== null, reason],
    gpu && ["gpu.peer_access", gpu.peerAccess !== null, reason],
    nvidia && ["gpu.nvlink_domain", nvidia.nvlinkDomain !== null || nvidia.fabric !== null, reason],
    gpu && !nvidia && ["gpu.xgmi", gpu.xgmi !== null],
    nvidia && ["gpu.nvlink", nvlink !== null, reason],
    nvlink?.active ? ["gpu.nvlink.errors", nvlink.errors !== null] : null,
    nvlink && ["gpu.nvlink.total", nvlink.total !== null],
    nvlink && ["gpu.nvlink.peers", !hasUnknownNvlinkPeers(device)],
    nvlink && ["gpu.nvlink.gbytes_per_s", nvlinkGbytesPerSec(nvidia, nvlink.active) !== null],
  ]);
}

function pathGaps(topology: Topology): Gap[] {
  const { machine } = topology;
  const devices = machine.devices.filter(({ kind }) => kind !== "nvswitch");
  if (devices.length < 2) return [];
  const gap = (field: string, reason: string): Gap => ({ subject: "paths", field, reason });
  const anyDevice = (test: (device: Device) => unknown) => devices.some(test);
  const gpus = gpusOf(machine);
  const pcieReason = whyClassesAreInexact(devices);
  return present([
    pcieReason !== null && gap("pcie_class", pcieReason),
    gpus.length > 1 && gpus.some(({ gpu }) => gpu.nvlink === null) &&
    gap("class", "a GPU whose NVLinks are unknown shows its PCIe class and bandwidth"),
    anyDevice((device) => ownLink(topology, device).ceiling === null) &&
    gap("gbytes_per_s", "the best rate of some PCIe links is unknown"),
    anyDevice((device) =>
      topology.pathToRoot(device).links.some(({ nature }) => nature === "tunnel")
    ) &&
    gap("gbytes_per_s", "the rate of a Thunderbolt tunnel is unknown, and is not counted"),
    gpus.some(({ gpu }) => gpu.xgmi?.some((link) => link.gbytesPerSec === null)) &&
    gap("gbytes_per_s", "the input gives no rate for some xGMI links"),
    anyDevice(({ sysfsPath }) => sysfsPath === null) &&
    gap("ucx", "UCX's distance needs sysfs paths"),
    ...classConflicts(topology),
  ]);
}

function whyClassesAreInexact(devices: readonly Device[]): string | null {
  if (devices.some(({ sysfsPath }) => /VMBUS|MSFT1000/.test(sysfsPath ?? ""))) {
    return "the hypervisor hides the tree, so the classes come from the NUMA nodes alone";
  }
  if (devices.some(({ root, numaSource }) => root === null && numaSource === "tree")) {
    return "NCCL's XML has no root complexes, so a NODE here may really be PHB";
  }
  if (devices.some(({ root }) => root === null)) {
    return "the input does not show the whole PCIe tree";
  }
  if (devices.some(({ numaNode }) => numaNode === null)) {
    return "without NUMA nodes, NODE cannot be told from SYS";
  }
  return null;
}

/** Some drivers print SYS where NODE is correct, so that difference is no conflict. */
function classConflicts({ machine, pathToRoot }: Topology): Gap[] {
  if (machine.statedClasses.size === 0) return [];
  return pairs(machine.devices).flatMap(([a, b]): Gap[] => {
    const stated = machine.statedClasses.get(pairKey(a.name, b.name));
    const inTree = stated && classFromTree(a, pathToRoot(a).bridges, b, pathToRoot(b).bridges);
    if (!inTree || inTree === stated || [inTree, stated].sort().join() === "NODE,SYS") return [];
    const reason = `the inputs disagree: the tree says ${inTree}, but the matrix says ${stated}`;
    return [{ subject: `${a.name}-${b.name}`, field: "pcie_class", reason, conflict: true }];
  });
}
