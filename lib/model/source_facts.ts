/** What one source says. Anything may be missing; `merge` puts the sources together. */
import type { BusId } from "../base/bus_id.ts";
import type { CpuSet } from "../base/cpu_set.ts";
import type { Unread } from "../base/evidence.ts";
import { type DeviceKind, kindOf } from "../base/pci_ids.ts";
import type { KernelLog } from "./kernel_log.ts";
import type {
  Bridge,
  Clock,
  Device,
  Gap,
  Gpu,
  Host,
  LinkEnd,
  Nic,
  NumaNode,
  Nvlink,
  PcieClass,
  Socket,
  Source,
} from "./machine.ts";

/** `T` with every field optional and nullable. */
export type Some<T> = { readonly [K in keyof T]?: T[K] | null };

/** Facts that a decoder is still filling in. Use it only for an object that the decoder created. */
export type Draft<T> = { -readonly [K in keyof T]: T[K] };

/** Identifies a PCI function within one source: by its bus id, or else by its name there. */
export type Ref = BusId | string;

export interface FunctionFacts
  extends Some<Omit<Device & Bridge, "parent" | "link" | "gpu" | "nic">> {
  readonly parent?: BusId | null;
  /** A name from pci.ids. The driver's `model` and the catalog's name take precedence. */
  readonly description?: string | null;
  /** Some of the local CPUs, from a truncated list. They are used only to find the NUMA node. */
  readonly truncatedCpus?: CpuSet | null;
  readonly link?: Some<LinkEnd>;
  /** Set on a virtual function. */
  readonly physicalFunction?: BusId | null;
  readonly gpu?: Some<Omit<Gpu<Ref>, "product">>;
  readonly nic?: Some<Nic>;
}

/** `bus`: a source lists every PCI function. `gpus`: it lists every GPU that the driver shows. */
export type Coverage = "bus" | "gpus";

export interface GapFacts extends Omit<Gap, "subject"> {
  readonly subject: Ref;
  /** The gap is dropped when any source has this coverage. */
  readonly closedBy?: Coverage;
  /** The gap is dropped when the sources together list this many GPUs. */
  readonly closedByGpus?: number;
}

export interface StatedClass {
  readonly a: Ref;
  readonly b: Ref;
  readonly pcieClass: PcieClass;
}

export interface Facts {
  readonly sources: readonly Source[];
  readonly coverage?: Coverage;
  readonly host?: Some<Host>;
  readonly numaNodes?: readonly NumaNode[];
  /** Whether `numaNodes` is the whole list, and not just those that devices mention. */
  readonly allNumaNodes?: boolean;
  readonly sockets?: readonly Socket[];
  readonly functions: readonly FunctionFacts[];
  /**
   * `functions` come from a kernel log. They may have been removed since, so they are used only
   * when no other source shows a GPU.
   */
  readonly hasDevicesFromLog?: boolean;
  /** The GPUs are those that one process sees, by CUDA ordinal. The machine may have more. */
  readonly isProcessView?: boolean;
  /** The driver was asked for the NVLinks of all GPUs, and listed none. */
  readonly listsNoNvlink?: boolean;
  readonly kernelLog?: KernelLog | null;
  readonly clock?: Clock;
  readonly statedTime?: string;
  readonly classes?: readonly StatedClass[];
  readonly gaps?: readonly GapFacts[];
  readonly unread?: readonly Unread[];
}

export function refOf(facts: FunctionFacts): Ref {
  return facts.busId ?? facts.name ?? "";
}

export function kindFrom(facts: FunctionFacts): DeviceKind | null {
  const readId = (which: string) => (which === "vendor" ? facts.vendorId : facts.deviceId) ?? null;
  return facts.kind ?? kindOf(facts.classCode ?? null, readId);
}

/** Builds an `Nvlink` from the fields that a source knows, with defaults for the others. */
export function nvlinkWith<Peer = Ref>(known: Partial<Nvlink<Peer>>): Nvlink<Peer> {
  return {
    active: 0,
    total: null,
    inactive: [],
    reportedGbytesPerSec: null,
    direct: [],
    toSwitch: 0,
    toOther: 0,
    errors: null,
    ...known,
  };
}

/** A UUID of all zeros means that the GPU's NVLinks stay within its own node. */
export function nvlinkDomain(uuid: string, clique: string): Gpu["nvlinkDomain"] {
  const isSet = /^[\da-f-]{36}$/.test(uuid) && /[^0-]/.test(uuid) && /^\d{1,10}$/.test(clique);
  return isSet ? { cluster_uuid: uuid, clique_id: Number(clique) } : null;
}

/** Whether the product is known only by a name that nvidia-smi's table has truncated. */
export function hasOnlyTruncatedName({ deviceId, model, description }: FunctionFacts): boolean {
  return !deviceId && !model && Boolean(description?.endsWith("..."));
}
