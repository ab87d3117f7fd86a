/** The records of /dev/kmsg that a snapshot has kept. */
import type { Facts } from "../../model/source_facts.ts";
import { folderIn } from "../../snapshot/folder.ts";
import { KMSG_RECORD, readRecords } from "../../snapshot/kernel_lines.ts";
import { KERNEL_LOG, type Snapshot, TOP } from "../../snapshot/snapshot.ts";
import { afterBoot, EventFolder } from "../kernel_events.ts";

export function decodeKernelLog(snapshot: Snapshot, uptimeSeconds: number | null): Facts {
  const top = folderIn(snapshot, TOP);
  const log = top.text(KERNEL_LOG);
  if (log === null) {
    const error = top.error(KERNEL_LOG);
    const isDenied = top.isDenied(KERNEL_LOG);
    const cause = isDenied ? "log-denied" : "no-log";
    const reason = isDenied
      ? "only root may read the kernel's log"
      : error
      ? `the kernel's log cannot be read: ${error}`
      : "the kernel's log was not there to read";
    return {
      sources: [],
      functions: [],
      gaps: [{ subject: "host", field: "kernel_log", reason, cause }],
    };
  }
  const events = new EventFolder();
  for (const { line, seconds, text, repeats } of readRecords(log)) {
    events.add(line, { ...afterBoot(seconds), text }, repeats);
  }
  const [, , , sequence = "0", microseconds] = KMSG_RECORD.exec(log) ?? [];
  const start = sequence === "0" ? null : afterBoot(Number(microseconds) / 1e6).time;
  return { sources: [], functions: [], kernelLog: events.finish(start, uptimeSeconds, "capture") };
}
