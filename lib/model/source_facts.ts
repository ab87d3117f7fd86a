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

export type Some<T> = { readonly [K in keyof T]?: T[K] | null };

/** Facts that a decoder is still filling in. It must have made the object itself. */
export type Draft<T> = { -readonly [K in keyof T]: T[K] };

/** A function within one source: its bus id or, where it has none, the name that it has there. */
export type Ref = BusId | string;

export interface FunctionFacts
  extends Some<Omit<Device & Bridge, "parent" | "link" | "gpu" | "nic">> {
  readonly parent?: BusId | null;
  /** A name from pci.ids. It yields to the driver's `model` and to the catalog. */
  readonly description?: string | null;
  /** A part of its CPUs, from a list that was cut. It serves only to find its NUMA node. */
  readonly someCpus?: CpuSet | null;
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
  /** Its functions are those that a kernel's log names. They may have gone since, so they count only where no other source shows a GPU. */
  readonly hasDevicesFromLog?: boolean;
  /** Its GPUs are those that one process sees, under CUDA's numbers. The machine may have more. */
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
  const id = (which: string) => (which === "vendor" ? facts.vendorId : facts.deviceId) ?? null;
  return facts.kind ?? kindOf(facts.classCode ?? null, id);
}

/** An `Nvlink` from the few things that a source knows of it. */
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

/** Whether all that is known of its product is a name that nvidia-smi's table has cut. */
export function isCutName({ deviceId, model, description }: FunctionFacts): boolean {
  return !deviceId && !model && Boolean(description?.endsWith("..."));
}
