/** Reads the kernel's log without blocking or clearing it, and keeps the relevant records. */
import { type KmsgRecord, readRecords, repeatKey, REPEATS } from "../snapshot/kernel_lines.ts";
import { MAX_UNKNOWN_ERRORS } from "../snapshot/log_messages.ts";
import { KERNEL_LOG, TOP } from "../snapshot/snapshot.ts";
import type { Recorder } from "./recorder.ts";
import { isFailure } from "./tree.ts";

const MAX_BYTES = 64 * 2 ** 20;
const MAX_RECORDS = 1000;
const MAX_RECORD_LENGTH = 600;

export function captureKernelLog(recorder: Recorder): void {
  const top = recorder.folder(TOP);
  const log = recorder.tree.stream(KERNEL_LOG, MAX_BYTES);
  if (isFailure(log)) return top.keep(KERNEL_LOG, log);
  // The first record's sequence number and time show whether older records have been overwritten.
  const firstHeader = /^\d+,\d+,\d+,[^;\n]{1,100};/.exec(log)?.[0];
  if (!firstHeader && log !== "") return top.keep(KERNEL_LOG, { error: "not a log" });

  const records = distinctRecords(log);
  const unknown = records.filter(({ line }) => line.kind === "message" && line.known === null);
  const dropped = new Set(unknown.slice(MAX_UNKNOWN_ERRORS));
  const kept = records.filter((it) => !dropped.has(it)).slice(-MAX_RECORDS);
  top.keep(KERNEL_LOG, (firstHeader ? `${firstHeader}\n` : "") + kept.map(formatRecord).join(""));
}

/** Reduces the repeats of a message within one load of the driver to the last one, with a count. */
function distinctRecords(log: string): KmsgRecord[] {
  const records = new Map<string, KmsgRecord>();
  let driverLoads = 0;
  for (const record of readRecords(log)) {
    const { line } = record;
    if (line.kind === "boot") continue;
    // A harmless message is needed only if it shows that an earlier fault has ended.
    if (line.kind === "message" && line.isHarmless && line.ends.length === 0) continue;
    if (line.kind === "driver-loaded") driverLoads++;
    const key = `${driverLoads} ${repeatKey(line)}`;
    const repeats = (records.get(key)?.repeats ?? 0) + 1;
    // Deleting first moves the entry to the end, which keeps the records in order of time.
    records.delete(key);
    records.set(key, { ...record, repeats });
  }
  return [...records.values()];
}

function formatRecord({ header, text, repeats }: KmsgRecord): string {
  const line = `${header}${text.slice(0, MAX_RECORD_LENGTH)}\n`;
  return repeats > 1 ? `${line}${REPEATS}${repeats}\n` : line;
}
