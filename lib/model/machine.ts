/**
 * One machine, as all its sources together describe it. `null` always means unknown, unless a
 * field says otherwise.
 */
import type { BusId } from "../base/bus_id.ts";
import type { CpuSet } from "../base/cpu_set.ts";
import type { GapCause, Topic, Unread } from "../base/evidence.ts";
import type { DeviceKind } from "../base/pci_ids.ts";
import type { GpuProduct } from "../catalog/gpus.ts";
import type { Values } from "../facts/fact.ts";
import type { GPU_FACTS } from "../facts/gpu.ts";
import type { HOST_FACTS } from "../facts/host.ts";
import type { NIC_FACTS } from "../facts/nic.ts";
import type { KernelLog, LoggedMessage } from "./kernel_log.ts";
import type { BusRegistry } from "./registry.ts";

export interface Machine {
  readonly host: Host;
  readonly sources: readonly Source[];
  readonly numaNodes: readonly NumaNode[];
  /** Whether `numaNodes` is complete, and not only the nodes that devices are attached to. */
  readonly allNumaNodes: boolean;
  readonly sockets: readonly Socket[];
  /** GPUs by number, then the other kinds, each in bus order. */
  readonly devices: readonly Device[];
  /** The bridges above the listed devices, in bus order. */
  readonly bridges: readonly Bridge[];
  readonly registry: BusRegistry<Device>;
  /** Whether a source lists every PCI function, so that a device that is not listed is absent. */
  readonly isWholeBus: boolean;
  /** Whether a source lists every GPU, or at least every GPU that the driver shows. */
  readonly listsAllGpus: boolean;
  readonly kernelLog: KernelLog | null;
  /** From the kernel's log and from the logs of the node's daemons. */
  readonly messages: readonly LoggedMessage[];
  readonly clock: Clock;
  /** The time printed by the tool that made the input, verbatim, in any language and time zone. */
  readonly statedTime: string | null;
  /** PCIe classes that a source states outright, by `pairKey`. */
  readonly statedClasses: ReadonlyMap<string, PcieClass>;
  /** Why facts are missing, and where sources contradict each other. */
  readonly gaps: readonly Gap[];
  readonly unread: readonly Unread[];
}

/** When a snapshot was taken. The report omits this, so an unchanged node gives an equal report. */
export interface Clock {
  /** Milliseconds since 1970. */
  readonly takenAt: number | null;
  readonly uptimeSeconds: number | null;
}

export type Host = Values<typeof HOST_FACTS>;

export type SourceStatus =
  | "ok"
  | "partial"
  | "absent"
  | "skipped"
  | "error"
  | "timeout"
  | "crashed";

export type SourceCause = "mismatch" | "no-driver" | "no-device" | "denied" | "fabric" | "slow";

export interface Source {
  readonly name: string;
  readonly status: SourceStatus;
  readonly cause?: SourceCause;
  readonly detail?: string;
  readonly fix?: string;
  /** The topics that the source is evidence of. Checks use these, never the source's name. */
  readonly topics?: readonly Topic[];
}

export interface NumaNode {
  readonly id: number;
  readonly cpus: CpuSet | null;
  readonly memoryBytes: number | null;
  /** The distance to each NUMA node, in ascending order of id. */
  readonly distances: readonly number[] | null;
}

export interface Socket {
  readonly id: number;
  readonly cpus: CpuSet;
  readonly cores: number | null;
}

/** A PCIe link as one of its two ends reports it. The maximums are what that end supports. */
export interface LinkEnd {
  readonly generation: number | null;
  readonly width: number | null;
  readonly maxGeneration: number | null;
  readonly maxWidth: number | null;
  /** The current bandwidth, from a source that gives no generation and width. */
  readonly gbytesPerSec: number | null;
}

export interface AerCounts {
  readonly correctable: number;
  readonly nonfatal: number;
  readonly fatal: number;
}

export interface PciFunction {
  readonly busId: BusId | null;
  readonly classCode: number | null;
  readonly vendorId: number | null;
  readonly deviceId: number | null;
  readonly subVendorId: number | null;
  readonly subDeviceId: number | null;
  /** The root complex, such as `pci0000:3a`. */
  readonly root: string | null;
  /** `null` on the root bus, and where the source does not show what is above. */
  readonly parent: Bridge | null;
  readonly link: LinkEnd;
  readonly slot: string | null;
  /** Runtime-suspended, and therefore not read. */
  readonly suspended: boolean;
  readonly aer: AerCounts | null;
}

/** `switch` is a whole PCIe switch without separate ports, as NCCL's XML describes it. */
export type PortType = "root" | "upstream" | "downstream" | "switch";

export interface Bridge extends PciFunction {
  readonly busId: BusId;
  readonly port: PortType;
  /** Whether ACS sends peer-to-peer traffic up to the CPU. */
  readonly acsRedirects: boolean | null;
  /** For a root port: the fatal AER errors of the port itself and of everything below it. */
  readonly fatalErrorsBelow: number | null;
  /** A port of a Thunderbolt or USB4 chip. */
  readonly thunderbolt: boolean;
}

export type IommuMode = "off" | "passthrough" | "translated" | "other";

/**
 * Where a device's NUMA node was learnt. `tree` is NCCL's XML, which gives the NUMA node but
 * nothing between that node and a PCIe switch.
 */
export type NumaSource = "sysfs" | "nvml" | "only-node" | "input" | "tree";

export interface Device extends PciFunction {
  readonly name: string;
  readonly kind: DeviceKind;
  readonly model: string | null;
  readonly driver: string | null;
  /** No driver is bound to the device, according to a source that lists drivers. */
  readonly unbound: boolean;
  readonly sysfsPath: string | null;
  readonly numaNode: number | null;
  readonly numaSource: NumaSource | null;
  readonly cpus: CpuSet | null;
  readonly iommu: IommuMode | null;
  readonly virtualFunctions: number;
  /** Set for GPUs and accelerators. */
  readonly gpu: Gpu | null;
  readonly nic: Nic | null;
}

export type GpuDevice = Device & { readonly gpu: Gpu };
export type NicDevice = Device & { readonly nic: Nic };

export type GpuState = NonNullable<Gpu["state"]>;
export type FabricState = NonNullable<Gpu["fabric"]>;

/** `Peer` is the type of a reference to another GPU: a name in a `Machine`, a `Ref` in `Facts`. */
export interface Gpu<Peer = string> extends Values<typeof GPU_FACTS> {
  readonly product: GpuProduct | null;
  /** AMD's compiler target. */
  readonly gfx: string | null;
  readonly c2c: boolean;
  readonly nvlink: Nvlink<Peer> | null;
  /** GPUs with the same cluster UUID and clique id reach each other over NVLink, across hosts. */
  readonly nvlinkDomain: { readonly cluster_uuid: string; readonly clique_id: number } | null;
  readonly xgmi: readonly XgmiLink<Peer>[] | null;
  /** The GPUs whose memory this one can reach directly. */
  readonly peerAccess: readonly Peer[] | null;
}

export interface Nvlink<Peer = string> {
  readonly active: number;
  /** 0 for a GPU without NVLink; `null` when the source shows only the links that are up. */
  readonly total: number | null;
  readonly inactive: readonly number[];
  /** The commonest raw rate of one link. */
  readonly reportedGbytesPerSec: number | null;
  /**
   * The active links that lead straight to other GPUs. The far end of a link is unknown if neither
   * this, `toSwitch` nor `toOther` counts it.
   */
  readonly direct: readonly { readonly peer: Peer; readonly links: number }[];
  readonly toSwitch: number;
  /** The number of links to a CPU, or to a GPU that the inputs do not list. */
  readonly toOther: number;
  readonly errors: NvlinkErrors | null;
}

export interface NvlinkErrors {
  readonly replay: number | null;
  readonly recovery: number | null;
  readonly crc: number | null;
  /** From NVLink 5 on: the packet errors that remain after error correction. */
  readonly packet: number | null;
  readonly failed_recovery: number | null;
  /** The bit error rate of the worst link, after error correction. */
  readonly bit_error_rate: number | null;
}

export interface XgmiLink<Peer = string> {
  readonly peer: Peer;
  readonly gbytesPerSec: number | null;
}

export interface Nic extends Values<typeof NIC_FACTS> {
  readonly rdma: boolean;
  /** One of the functions through which a baseboard's NVSwitches are managed. */
  readonly managesSwitch: boolean;

  readonly ports: readonly RdmaPort[];
  readonly interfaces: readonly NetInterface[];
}

export type PortState = "down" | "init" | "armed" | "active";

export interface RdmaPort {
  readonly device: string;
  readonly port: number;
  readonly state: PortState | null;
  readonly linkLayer: string | null;
  readonly gbitsPerSec: number | null;
  /** As the kernel names it: `LinkUp`, `Polling` or `Disabled`. */
  readonly physicalState?: string | null;
  /** Error counts since boot, keyed by the kernel's counter names. */
  readonly errors?: Readonly<Record<string, number>> | null;
  /** For RoCE: whether it has a version 2 GID that is not link-local. */
  readonly hasRoutableGid?: boolean | null;
}

export interface NetInterface {
  readonly name: string;
  readonly mbitsPerSec: number | null;
  readonly mtu?: number | null;
  /** The bond or bridge that this interface is a member of. */
  readonly master: string | null;
}

/** From the closest to the farthest. */
export const PCIE_CLASSES = ["PIX", "PXB", "PHB", "NODE", "SYS"] as const;
export type PcieClass = typeof PCIE_CLASSES[number];

/** A fact that is missing or in dispute, with the reason. */
export interface Gap {
  /** A device's name, or `host`, `devices`, `numa_nodes` or `paths`. */
  readonly subject: string;
  /** As in the JSON report: `gpu.uuid`. */
  readonly field: string;
  readonly reason: string;
  /** The fact is not missing: two inputs disagree about it. */
  readonly conflict?: true;
  /** Set where a check depends on why the fact is missing. */
  readonly cause?: GapCause;
}
