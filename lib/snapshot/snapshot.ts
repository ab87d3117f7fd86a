/**
 * The snapshot format: raw file contents and library answers, before any interpretation. `read.ts`
 * validates a saved snapshot.
 */

export const SNAPSHOT_VERSION = 1;

export interface Snapshot {
  readonly schema_version: 1;
  readonly snapshot_version: typeof SNAPSHOT_VERSION;
  readonly topo_version: string;
  /** The name of the demo, for a simulated machine. */
  readonly simulated?: string;
  readonly redacted?: boolean;
  /** In ISO 8601. A demo, a copied folder and release 0.1.0 have none. */
  readonly taken_at?: string;
  /** The user has said that no container or job withholds a GPU. */
  readonly sees_all_gpus?: boolean;
  /** Keyed by folder, then by the path below that folder. A missing file has no entry. */
  readonly files: Readonly<Record<string, Entries>>;
  readonly nvml: Probe;
  readonly cudart: Probe;
}

export type Entries = Readonly<Record<string, Entry>>;

/** A file's text, a link's target, a folder's names, pieces of a binary file, or an errno name. */
export type Entry =
  | string
  | { readonly link: string }
  | { readonly list: readonly string[] }
  | { readonly hex: Readonly<Record<string, string>> }
  | { readonly error: string };

export const PROBE_OUTCOMES = [
  "finished",
  "skipped",
  "absent",
  "unloadable",
  "timeout",
  "crashed",
] as const;

/** One run of the probe process against one vendor library. */
export interface Probe {
  readonly outcome: typeof PROBE_OUTCOMES[number];
  readonly library?: string;
  readonly detail?: string;
  /** A copy of the library that was found before this one, and does not match the driver. */
  readonly mismatched_library?: string;
  /** After a timeout, the pending call of each attempt. Snapshots of release 0.1.0 lack this. */
  readonly unanswered?: readonly Unanswered[];
  readonly calls: readonly Call[];
}

export interface Unanswered {
  readonly name: string;
  readonly args: readonly number[];
  /**
   * Whether the call exceeded its own time limit. If false, the limit for the whole run ran out.
   */
  readonly hung: boolean;
}

export type Value = number | string;

/** The C function, its inputs (a GPU is its index), the status that it returned, its outputs. */
export type Call = readonly [
  name: string,
  args: readonly number[],
  status: number,
  out: readonly Value[],
];

export const PCI_DEVICES = "sys/bus/pci/devices";
export const PCI_SLOTS = "sys/bus/pci/slots";
export const NUMA_NODES = "sys/devices/system/node";
export const CPUS = "sys/devices/system/cpu";
export const MEMORY_CONTROLLERS = "sys/devices/system/edac/mc";
export const KFD_NODES = "sys/class/kfd/kfd/topology/nodes";
export const NVIDIA_GPUS = "proc/driver/nvidia/gpus";

export const HOST_NAME = "proc/sys/kernel/hostname";
export const KERNEL_LOG = "dev/kmsg";
export const MODULES = "sys/module";
export const MEMORY_PEERS = "sys/kernel/mm/memory_peers";

/** Below an RDMA port's `counters`. Source: the kernel's infiniband/core/sysfs.c. */
export const PORT_COUNTERS = [
  "link_downed",
  "link_error_recovery",
  "symbol_error",
  "port_rcv_errors",
  "local_link_integrity_errors",
  "excessive_buffer_overrun_errors",
] as const;

/** Relative to an interface's folder. `rx_errors` would also count frames longer than the MTU. */
export const CRC_ERRORS = "statistics/rx_crc_errors";

/**
 * Whether NCCL would use this entry of a RoCE port's GID table. The entry must be RoCE v2, and
 * neither empty nor link-local.
 */
export function isRoutableGid(gid: string | null, type: () => string | null): boolean {
  return gid !== null && !/^fe80|^[0:\s]*$/.test(gid) && (type() ?? "").includes("v2");
}

/** The key of the top folder, whose entries have whole paths: `proc/cpuinfo`, `.dockerenv`. */
export const TOP = ".";

/** This text in a card's vital product data marks a card that manages NVSwitches. */
export const SWITCH_MANAGEMENT_MARK = "SMDL=SW_MNG";

/** These match the cgroup path of a container or a batch job, either of which may hide devices. */
export const CONTAINER_CGROUP = /docker|kubepods|containerd|libpod|lxc|crio|\/\.\.(?=\/|$)/m;
export const JOB_CGROUP =
  /slurmstepd|\/slurm(?=[_/]|$)|\/job_\d|pbs_?jobs|pbspro|torque|\/lsf\b|condor/m;

/** The entry of `PCI_DEVICES` that lists the functions that were skipped as parts of a CPU. */
export const SKIPPED_FUNCTIONS = "(unread)";

export const SKIPPED: Probe = { outcome: "skipped", calls: [] };

/** JSON with one folder or one call on each line, which stays small and can still be diffed. */
export function formatSnapshot({ files, nvml, cudart, ...head }: Snapshot): string {
  const member = ([key, value]: [string, unknown]) =>
    `${JSON.stringify(key)}:${JSON.stringify(value)}`;
  const members = (object: object) => Object.entries(object).map(member);
  const probe = ({ calls, ...rest }: Probe) =>
    `{${members(rest)},"calls":[${calls.map((call) => `\n${JSON.stringify(call)}`)}]}`;
  return `{${members(head)},\n"files":{\n${members(files).join(",\n")}},\n` +
    `"nvml":${probe(nvml)},\n"cudart":${probe(cudart)}}\n`;
}
