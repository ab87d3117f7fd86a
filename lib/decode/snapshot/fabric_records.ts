/** The lines of Fabric Manager's log that a snapshot has kept. */
import type { Facts } from "../../model/source_facts.ts";
import { FABRIC_LOG, readFabricRecords } from "../../snapshot/fabric_log.ts";
import { folderIn } from "../../snapshot/folder.ts";
import { type Snapshot, TOP } from "../../snapshot/snapshot.ts";
import { KernelEventCollector } from "../kernel_events.ts";

export function decodeFabricLog(snapshot: Snapshot): Facts[] {
  const log = folderIn(snapshot, TOP).text(FABRIC_LOG);
  if (!log) return [];
  const events = new KernelEventCollector();
  for (const { line, time, repeats } of readFabricRecords(log)) {
    events.add(line, { time, seconds: null }, repeats);
  }
  const kernelLog = { ...events.finish(null, null, "capture"), hasOnlyUserLines: true };
  return [{ sources: [], functions: [], kernelLog }];
}
