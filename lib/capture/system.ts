/** Reads everything outside PCI: the host, its NUMA nodes and CPUs, and the GPU drivers' files. */
import { type CpuSet, cpuSet, parseCpuList } from "../base/cpu_set.ts";
import { enforce } from "../base/limits.ts";
import { sum } from "../base/lists.ts";
import { rowsOf } from "../facts/fact.ts";
import { HOST_FACTS } from "../facts/host.ts";
import {
  CPUS,
  KFD_NODES,
  MEMORY_CONTROLLERS,
  MEMORY_PEERS,
  MODULES,
  NUMA_NODES,
  NVIDIA_GPUS,
  TOP,
} from "../snapshot/snapshot.ts";
import type { Recorder } from "./recorder.ts";
import { isFailure } from "./tree.ts";

/** Listing a folder with this pattern records only that the folder exists. */
const NO_NAMES = /^$/;

/** Enough for the first line of a NUMA node's `meminfo`, which is MemTotal. */
const MEMINFO_BYTES = 128;

/** The kernel cuts a process's name to 15 characters, and adds a line break. */
const COMM_BYTES = 16;

export function captureHost(recorder: Recorder): void {
  const top = recorder.folder(TOP);
  for (const { file } of rowsOf(HOST_FACTS)) if (file) top.text(file);
  top.texts(
    "proc/driver/nvidia/version",
    "sys/hypervisor/type",
    "proc/1/cgroup",
    "proc/1/comm",
    "proc/self/cgroup",
    "proc/uptime",
  );
  // The kernel generates cpuinfo during the read, and only the first CPU's entry is needed.
  const cpuinfo = top.text("proc/cpuinfo");
  if (cpuinfo !== null) top.keep("proc/cpuinfo", cpuinfo.split("\n\n", 1)[0] ?? "");
  // These mark a container. Only their presence matters.
  for (const marker of [".dockerenv", "run/.containerenv", "run/systemd/container"]) {
    top.text(marker, 0);
  }
  for (const folder of [".singularity.d", "run/secrets/kubernetes.io"]) top.list(folder, NO_NAMES);
  top.list(MODULES, /^(?:nvidia_peermem|nv_peer_mem)$/);
  top.list(MEMORY_PEERS, /^nv/);
  for (const folder of ["sys/bus/pci/drivers", "sys/kernel/iommu_groups"]) {
    top.list(folder, NO_NAMES);
  }
  captureMemoryErrors(recorder);
}

/** Reads the DIMMs of a memory controller only when it has had an uncorrected error. */
function captureMemoryErrors(recorder: Recorder): void {
  const folder = recorder.folder(MEMORY_CONTROLLERS);
  for (const controller of folder.list(".", /^mc\d{1,3}$/)) {
    if (!Number(folder.text(`${controller}/ue_count`))) continue;
    for (const dimm of folder.list(controller, /^(?:dimm|rank)\d{1,2}$/)) {
      const path = `${controller}/${dimm}`;
      if (Number(folder.text(`${path}/dimm_ue_count`))) folder.text(`${path}/dimm_label`);
    }
  }
}

export function captureNuma(recorder: Recorder): void {
  const nodes = recorder.folder(NUMA_NODES);
  const names = nodes.list(".", /^node\d+$/);
  enforce("NUMA nodes", names.length);
  for (const node of names) {
    if (nodes.text(`${node}/cpulist`) === null) nodes.text(`${node}/cpumap`);
    nodes.text(`${node}/distance`);
    nodes.text(`${node}/meminfo`, MEMINFO_BYTES);
  }
}

/**
 * Reads the sibling list of only one CPU in each socket. The threads of every core are read only if
 * cores may differ in their number of threads.
 */
export function captureCpus(recorder: Recorder): void {
  const folder = recorder.folder(CPUS);
  const allCpus = cpuSet(folder.list(".", /^cpu\d+$/).map((name) => Number(name.slice(3))));
  enforce("CPUs", allCpus.length);
  const readSiblings = (cpu: number | undefined, kind: "core" | "thread") =>
    parseCpuList(folder.text(`cpu${cpu}/topology/${kind}_siblings_list`) ?? "") ?? [];
  const readGroups = (cpus: CpuSet, kind: "core" | "thread") => {
    const groups: CpuSet[] = [];
    const covered = new Set<number>();
    for (const cpu of cpus) {
      if (covered.has(cpu)) continue;
      const group = readSiblings(cpu, kind);
      for (const sibling of group) covered.add(sibling);
      if (group.length > 0) groups.push(group);
    }
    return groups;
  };

  const sockets = readGroups(allCpus, "core");
  const isAllOnline = sum(sockets.map(({ length }) => length)) === allCpus.length;
  const threadCounts = sockets.flatMap((cpus) => {
    folder.text(`cpu${cpus[0]}/topology/physical_package_id`);
    return [cpus[0], cpus.at(-1)].map((cpu) => readSiblings(cpu, "thread").length);
  });
  // Thread counts differ only if CPUs are offline or a socket has efficiency cores. Those come
  // last, so comparing the first and the last CPU finds them.
  if (!isAllOnline || new Set(threadCounts).size > 1) readGroups(allCpus, "thread");
}

/**
 * Reads AMD's KFD topology. A partitioned GPU has one node for each partition, all with the same
 * links, so only the links of function 0 are read.
 */
export function captureKfd(recorder: Recorder): void {
  const nodes = recorder.folder(KFD_NODES);
  const names = nodes.list(".", /^\d+$/);
  enforce("listed devices", names.length);
  for (const node of names) {
    const location = /^location_id (\d+)/m.exec(nodes.text(`${node}/properties`) ?? "")?.[1];
    if (location === undefined || Number(location) % 8 !== 0) continue;
    for (const link of nodes.list(`${node}/io_links`, /^\d{1,3}$/)) {
      nodes.text(`${node}/io_links/${link}/properties`);
    }
  }
}

/** These files take the driver's lock. Read them only when it is known not to be stuck. */
export function captureNvidiaFiles(recorder: Recorder): void {
  const gpus = recorder.folder(NVIDIA_GPUS);
  const names = gpus.list();
  enforce("listed devices", names.length);
  for (const name of names) gpus.texts(`${name}/information`, `${name}/numa_status`);
}

/** Looks for the daemon itself, since it may run in a container and have no systemd unit. */
export function captureFabricManager(recorder: Recorder): void {
  const pids = recorder.tree.list("proc");
  const processes = isFailure(pids) ? [] : pids.filter((pid) => /^\d+$/.test(pid));
  if (processes.length === 0) return;
  const managerPid = processes.find((pid) => {
    const name = recorder.tree.text(`proc/${pid}/comm`, COMM_BYTES);
    return !isFailure(name) && name.startsWith("nv-fabricmanage");
  });
  const proc = recorder.folder("proc");
  proc.keep(".", { list: managerPid ? [managerPid] : [] });
  if (managerPid) proc.text(`${managerPid}/comm`);
}
