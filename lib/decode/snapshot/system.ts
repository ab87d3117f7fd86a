/** Decodes a snapshot's host, clock, NUMA nodes and CPU sockets. */
import { type CpuSet, parseCpuList, parseCpuMask } from "../../base/cpu_set.ts";
import { enforce } from "../../base/limits.ts";
import { present, sortBy, sum, unique } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import { isHypervisorFirmware } from "../../catalog/vendors.ts";
import { rowsOf, valuesOf } from "../../facts/fact.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import type { GapFacts, Some } from "../../model/source_facts.ts";
import type { Clock, Host, NumaNode, Socket } from "../../model/machine.ts";
import { isInContainer } from "../../snapshot/container.ts";
import { type Folder, folderIn } from "../../snapshot/folder.ts";
import {
  JOB_CGROUP,
  MEMORY_CONTROLLERS,
  MEMORY_PEERS,
  MODULES,
  NUMA_NODES,
  type Snapshot,
  TOP,
} from "../../snapshot/snapshot.ts";
import { whyNotInFirmware } from "./firmware_gap.ts";

/** Arm's cpuinfo has no model name, only the part number of the core. Source: Arm's manuals. */
const ARM_CORES: Readonly<Record<string, string>> = {
  "0xd0c": "Arm Neoverse N1",
  "0xd40": "Arm Neoverse V1",
  "0xd49": "Arm Neoverse N2",
  "0xd4f": "Arm Neoverse V2",
};

/** NVLinks and the NVSwitch fabric can take several minutes to come up. */
const BOOT_SECONDS = 600;

/** About 300 years. A larger value comes from a damaged file. */
const MAX_UPTIME_SECONDS = 1e10;

/** The `Key: value` lines of a file in `/proc`, as a function from key to value. */
export function fieldsOf(text: string | null): (key: string) => string | null {
  const fields = new Map(
    (text ?? "").split("\n").map((line) => {
      const [key = "", ...value] = line.split(":");
      return [key.trim(), value.join(":").trim()];
    }),
  );
  return (key) => fields.get(key) || null;
}

export function cpuModelIn(cpuinfo: (key: string) => string | null): string | null {
  const armPart = cpuinfo("CPU part") ?? "";
  const armCore = armPart.startsWith("0x") ? ARM_CORES[armPart] : undefined;
  return cpuinfo("model name") ?? cpuinfo("cpu") ?? armCore ?? null;
}

export function decodeHost(snapshot: Snapshot): Some<Host> {
  const top = folderIn(snapshot, TOP);
  const cpu = fieldsOf(top.text("proc/cpuinfo"));
  const vendor = top.text("sys/class/dmi/id/sys_vendor");
  const product = top.text("sys/class/dmi/id/product_name");
  const { uptimeSeconds } = decodeClock(snapshot);
  const hasLookedForModules = top.has(MODULES) || snapshot.taken_at !== undefined;
  const processes = folderIn(snapshot, "proc");

  const flags = cpu("flags")?.split(" ");
  const isGuest = flags?.includes("hypervisor") || Boolean(top.text("sys/hypervisor/type")) ||
    isHypervisorFirmware(vendor ?? "", product ?? "");

  return {
    ...valuesOf(HOST_FACTS, ({ file, type }) => file && type.parse(top.text(file) ?? "")),
    cpuModel: cpuModelIn(cpu),
    virtualized: isGuest || (flags || vendor ? false : null),
    container: isInContainer(top),
    justBooted: uptimeSeconds === null ? null : uptimeSeconds < BOOT_SECONDS,
    peerMemory: [MODULES, MEMORY_PEERS].some((path) => top.list(path).length > 0) ||
      (hasLookedForModules ? false : null),
    simulated: snapshot.simulated,
    fabricManager: processes.has(".") ? processes.list().length > 0 : null,
    ...decodeMemoryErrors(folderIn(snapshot, MEMORY_CONTROLLERS)),
  };
}

export function hostGaps(snapshot: Snapshot, host: Some<Host>): GapFacts[] {
  const top = folderIn(snapshot, TOP);
  return rowsOf(HOST_FACTS).flatMap(({ key, json, dmi, file = "", isOptional }) => {
    if (!dmi || isOptional || host[key] !== null) return [];
    const why = whyNotInFirmware(top, file);
    return why ? [{ subject: "host", field: json, ...why }] : [];
  });
}

/** Format: the kernel's edac_mc_sysfs.c. The total is 0 only if every controller was read. */
function decodeMemoryErrors(folder: Folder): Some<Host> {
  const counts = folder.list().map((name) => parseCount(folder.text(`${name}/ue_count`)));
  const isEveryCountKnown = counts.length > 0 && !counts.includes(null);
  const labels = folder.names.filter((name) => name.endsWith("/dimm_label"))
    .map((name) => folder.text(name)).filter(Boolean);
  return {
    uncorrectedMemoryErrors: sum(counts.map((count) => count ?? 0)) ||
      (isEveryCountKnown ? 0 : null),
    failedDimms: unique(labels).join(", ") || null,
  };
}

export function decodeClock(snapshot: Snapshot): Clock {
  const takenAt = Date.parse(snapshot.taken_at ?? "");
  const uptime = parseFloat(folderIn(snapshot, TOP).text("proc/uptime") ?? "");
  return {
    takenAt: takenAt || null,
    uptimeSeconds: uptime >= 0 && uptime < MAX_UPTIME_SECONDS ? uptime : null,
  };
}

export function isInJob(snapshot: Snapshot): boolean {
  return JOB_CGROUP.test(folderIn(snapshot, TOP).text("proc/self/cgroup") ?? "");
}

export function decodeNumaNodes(snapshot: Snapshot): NumaNode[] {
  const folder = folderIn(snapshot, NUMA_NODES);
  enforce("NUMA nodes", folder.list().length);
  const nodes = folder.list().flatMap((name) => {
    const id = parseCount(name.slice("node".length));
    if (id === null) return [];
    const list = folder.text(`${name}/cpulist`);
    const kib = parseCount(/MemTotal: +(\d+) kB/.exec(folder.text(`${name}/meminfo`) ?? "")?.[1]);
    const distances = folder.text(`${name}/distance`)?.split(/\s+/).map(parseCount);
    return [{
      id,
      cpus: list === null ? parseCpuMask(folder.text(`${name}/cpumap`) ?? "") : parseCpuList(list),
      memoryBytes: kib === null ? null : kib * 1024,
      distances: distances && !distances.includes(null) ? present(distances) : null,
    }];
  });
  return sortBy(nodes, (node) => [node.id]);
}

export function decodeSockets(folder: Folder): readonly Socket[] {
  const threads = new Map(
    folder.names.filter((name) => name.endsWith("/thread_siblings_list"))
      .map((name) => [parseInt(name.slice("cpu".length)), parseCpuList(folder.text(name) ?? "")]),
  );
  const threadsOf = (cpu: number) => threads.get(cpu) ?? [];
  const firstCpus = present(
    folder.names.map((name) =>
      parseCount(/^cpu(\d+)\/topology\/core_siblings_list/.exec(name)?.[1])
    ),
  );
  enforce("NUMA nodes", firstCpus.length);
  const sockets = firstCpus.flatMap((first, position) => {
    const cpus = parseCpuList(folder.text(`cpu${first}/topology/core_siblings_list`) ?? "");
    if (!cpus?.length) return [];
    // Some firmware numbers every package -1.
    const id = parseCount(folder.text(`cpu${first}/topology/physical_package_id`)) ?? position;
    return [{ id, cpus, cores: countCores(cpus, threadsOf) }];
  });
  return sortBy(sockets, (socket) => [socket.cpus[0] ?? 0]);
}

/**
 * The capture reads every core's threads only if the cores differ. Otherwise one core stands for
 * all.
 */
function countCores(cpus: CpuSet, threadsOf: (cpu: number) => CpuSet): number | null {
  const knownThreads = cpus.map(threadsOf).filter(({ length }) => length > 0);
  const threadsPerCore = [
    ...new Map(knownThreads.map((threads) => [threads[0], threads.length])).values(),
  ];
  if (sum(threadsPerCore) === cpus.length) return threadsPerCore.length;
  const count = cpus.length / (threadsPerCore[0] ?? NaN);
  return new Set(threadsPerCore).size === 1 && Number.isInteger(count) ? count : null;
}
