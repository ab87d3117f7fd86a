/** Decodes a snapshot into the facts of each of its sources. */
import { sum } from "../../base/lists.ts";
import type { Facts } from "../../model/source_facts.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import { CPUS, type Snapshot } from "../../snapshot/snapshot.ts";
import { decodeCudart } from "./cudart.ts";
import { decodeFabricLog } from "./fabric_records.ts";
import { decodeKmsgRecords } from "./kmsg_records.ts";
import { decodeKfd } from "./kfd.ts";
import { decodeNvidiaFiles } from "./nvidia_files.ts";
import { decodeNvml } from "./nvml.ts";
import { decodePci } from "./pci.ts";
import {
  decodeClock,
  decodeHost,
  decodeNumaNodes,
  decodeSockets,
  hostGaps,
  isInJob,
} from "./system.ts";

/** The result is in order of trust: when two sources disagree, the earlier one wins. */
export function decodeSnapshot(snapshot: Snapshot, cache: SnapshotCache): Facts[] {
  const numaNodes = decodeNumaNodes(snapshot);
  const pci = decodePci(snapshot, sum(numaNodes.map(({ cpus }) => cpus?.length ?? 0)), cache);
  const clock = decodeClock(snapshot);
  const host = decodeHost(snapshot);
  const sysfs: Facts = {
    ...pci,
    host,
    gaps: [...pci.gaps ?? [], ...hostGaps(snapshot, host)],
    coverage: pci.sources[0]?.status === "ok" ? "bus" : undefined,
    clock,
    numaNodes,
    allNumaNodes: true,
    sockets: cache.decodeFolder(snapshot, CPUS, decodeSockets),
  };
  const driverFiles = decodeNvidiaFiles(snapshot);
  return [
    sysfs,
    decodeNvml(snapshot.nvml, {
      sysfs,
      moduleVersion: driverFiles.host?.driverVersion ?? null,
      isConfined: snapshot.sees_all_gpus !== true &&
        (sysfs.host?.container === true || isInJob(snapshot)),
    }, cache),
    decodeCudart(snapshot.cudart),
    driverFiles,
    decodeKfd(snapshot),
    decodeKmsgRecords(snapshot, clock.uptimeSeconds),
    ...decodeFabricLog(snapshot),
  ];
}
