/** The records of /dev/kmsg that a snapshot has kept. */
import type { Facts, GapFacts } from "../../model/source_facts.ts";
import { type Folder, folderIn } from "../../snapshot/folder.ts";
import { KMSG_RECORD, readRecords } from "../../snapshot/kernel_lines.ts";
import { KERNEL_LOG, type Snapshot, TOP } from "../../snapshot/snapshot.ts";
import { afterBoot, KernelEventCollector } from "../kernel_events.ts";

export function decodeKmsgRecords(snapshot: Snapshot, uptimeSeconds: number | null): Facts {
  const top = folderIn(snapshot, TOP);
  const log = top.text(KERNEL_LOG);
  if (log === null) {
    const gap = { subject: "host", field: "kernel_log", ...whyNoLog(top) };
    return { sources: [], functions: [], gaps: [gap] };
  }
  const events = new KernelEventCollector();
  for (const { line, seconds, text, repeats } of readRecords(log)) {
    events.add(line, { ...afterBoot(seconds), text }, repeats);
  }
  // A first record with a sequence number above 0 means that the ring buffer has wrapped.
  const [, , , sequence = "0", microseconds] = KMSG_RECORD.exec(log) ?? [];
  const start = sequence === "0" ? null : afterBoot(Number(microseconds) / 1e6).time;
  return { sources: [], functions: [], kernelLog: events.finish(start, uptimeSeconds, "capture") };
}

function whyNoLog(top: Folder): Pick<GapFacts, "reason" | "cause"> {
  if (top.isDenied(KERNEL_LOG)) {
    return { reason: "only root may read the kernel's log", cause: "log-denied" };
  }
  const error = top.error(KERNEL_LOG);
  const reason = error
    ? `the kernel's log cannot be read: ${error}`
    : "the kernel's log was not there to read";
  return { reason, cause: "no-log" };
}
