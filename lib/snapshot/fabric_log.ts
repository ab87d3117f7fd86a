/** Reads and writes the lines of Fabric Manager's log that match a row of its message table. */
import { FABRIC_MANAGER } from "../catalog/messages/fabric_manager.ts";
import { REPEATS } from "./kernel_lines.ts";
import { knownMessageIn, type MessageLine } from "./log_messages.ts";

export const FABRIC_LOG = "var/log/fabricmanager.log";

const TIMESTAMP = /^\[(\w{3} \d\d \d{4} [\d:]{8})\]/;
const MAX_LINE_LENGTH = 1000;

export interface FabricRecord {
  readonly time: string | null;
  readonly line: MessageLine;
  readonly repeats: number;
}

/** Accepts the log itself, or the summary of it in a snapshot. */
export function readFabricRecords(log: string): FabricRecord[] {
  return log.split("\n").flatMap((text) => {
    const line = knownMessageIn([text.slice(0, MAX_LINE_LENGTH)]);
    if (line?.speaker !== FABRIC_MANAGER) return [];
    const repeats = Number(text.split(REPEATS)[1]) || 1;
    return [{ time: TIMESTAMP.exec(text)?.[1] ?? null, line, repeats }];
  });
}

/** Writes only the text that the row's pattern matched, so the result needs no redaction. */
export function formatFabricRecord({ time, line, repeats }: FabricRecord): string {
  return `${time ? `[${time}] ` : ""}${line.known}${REPEATS}${repeats}\n`;
}
