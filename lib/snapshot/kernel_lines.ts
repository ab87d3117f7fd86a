/**
 * Parses the lines of the kernel's log that concern the node's health. Capture keeps only these
 * lines. Sources: NVIDIA's kernel_rc.c, osinit.c and intr_nvswitch.h; Linux's aer.c.
 */
import { type BusId, parseBusId } from "../base/bus_id.ts";
import { parseCount } from "../base/units.ts";
import { startFailureCode } from "../catalog/start_failures.ts";
import { OFF_THE_BUS, RECOVERY_XID } from "../catalog/xids.ts";
import { firmwareText } from "../facts/value_types.ts";
import {
  knownMessageIn,
  MAX_MESSAGE_LINES,
  messageKey,
  type MessageLine,
  unknownErrorIn,
} from "./log_messages.ts";

/** One line about an Xid, an SXid, a GPU that did not start, or a PCIe error. */
export interface Incident {
  readonly kind: "xid" | "sxid" | "init-failed" | "aer";
  /** `null` where a person has masked it, or an old driver does not give it. */
  readonly busId: BusId | null;
  readonly code: number | null;
  /** `null` when the line states no severity. */
  readonly severity: "fatal" | "non-fatal" | "correctable" | null;
  /** For Xid 154: the number of the recovery action that the driver asks for. */
  readonly recoveryCode?: number;
  /** The line mentions an event that usually has its own line too. The two count as one event. */
  readonly isEcho?: true;
}

export type KernelLine =
  | Incident
  | MessageLine
  | { readonly kind: "boot" | "driver-loaded" }
  | {
    readonly kind: "gpu-started";
    readonly busId: BusId;
    readonly uuid: string | null;
    readonly serial: string | null;
  }
  | { readonly kind: "gpu-recovered"; readonly busId: BusId };

/** A quick filter: every line that `parseEvent` recognises matches it, and few others do. */
const MAY_BE_EVENT = /NVRM|SXid|Nvlink Core is|PCIe Bus Error|Linux version \d/;

const XID = /NVRM: Xid \((?:PCI:)?([^)\s]{0,24})[^)]{0,40}\): (\d{1,4}),(.*)/i;
const SXID =
  /SXid \(PCI:([\da-f:.]{5,16})\): (\d{1,6}), (?!Severity|Data\b)(?=\S)(Fatal|Non-fatal|Correctable)?/i;
/** The detail lines that follow an SXid. Severity 1 is fatal, and 0 is not. */
const SXID_DETAIL = /SXid \(PCI:([^)]{0,24})\): (\d{1,6}), (?:Severity (\d)|Data \{)/;
const FALLEN = /NVRM: GPU (?:at )?([\da-f:.]{6,15}\d):? (?:GPU )?has fallen off/i;
/** A message of three lines, printed when the driver probes a GPU. Other messages start the same way. */
const FALLEN_AT_START =
  /NVRM: The NVIDIA GPU ([\da-f:.]{7,16})(?:(?!GPU)[^]){0,200}fallen off the bus/i;
const INIT_FAILED =
  /NVRM: (?:GPU (\S{3,24}): )?RmInitAdapter failed(?:! \((0x[\da-f]{1,2}):(0x[\da-f]{1,4}):)?/;
const STARTED = /NVRM: GPU at (?:PCI:)?([\da-f:.]{5,16}): (GPU-[\da-f-]{36})?/;
/** The driver prints the serial right after the `STARTED` line, without naming the GPU again. */
export const BOARD_SERIAL = /(?<=NVRM: GPU Board Serial Number: ).*/;
const AER = /([\da-f]{4,8}:[\da-f:.]{7}):(?: AER:)? PCIe Bus Error: severity=([^,]{1,40})/;

/** These NVLink Xids have the word `Fatal` or `Nonfatal` in their line. */
const LINK_XIDS = { first: 144, last: 150 };

/** NVIDIA's catalog calls two sub-codes of this Xid harmless, even when the line says `Fatal`. */
const LINK_EVENT = { xid: 149, harmlessSubCodes: [38, 40] };

/**
 * Parses the first of `lines`; the later ones may continue its message. `level` is its log level,
 * if the log has one. Events are tried first, then the message tables, then unknown errors.
 */
export function parseKernelLine(
  lines: readonly string[],
  level: number | null = null,
): KernelLine | null {
  const [text = ""] = lines;
  const fallenAtStart = text.includes("NVRM: The NVIDIA GPU")
    ? FALLEN_AT_START.exec(lines.slice(0, 3).join("\n"))?.[0]
    : undefined;
  return parseEvent(fallenAtStart ?? text) ?? knownMessageIn(lines) ?? unknownErrorIn(text, level);
}

/** Parses the lines that are no rows of the message tables: incidents, boots and GPU starts. */
export function parseEvent(text: string): KernelLine | null {
  if (!MAY_BE_EVENT.test(text)) return null;
  let match;
  if ((match = XID.exec(text))) return parseXid(match);
  if ((match = SXID.exec(text))) {
    return incident("sxid", match[1], Number(match[2]), parseSeverity(match[3]));
  }
  if ((match = SXID_DETAIL.exec(text))) {
    const severity = (["non-fatal", "fatal"] as const)[Number(match[3])];
    return { ...incident("sxid", match[1], Number(match[2]), severity), isEcho: true };
  }
  if ((match = FALLEN.exec(text) ?? FALLEN_AT_START.exec(text))) {
    return { ...incident("xid", match[1], OFF_THE_BUS), isEcho: true };
  }
  if ((match = INIT_FAILED.exec(text))) {
    const [, address, step, status] = match;
    const code = step ? startFailureCode(Number(step), Number(status)) : null;
    return incident("init-failed", address, code);
  }
  if ((match = AER.exec(text))) return incident("aer", match[1], null, parseSeverity(match[2]));
  if (text.includes("Nvlink Core is being initialized")) return { kind: "driver-loaded" };
  if (/^\s*Linux version \d/.test(text)) return { kind: "boot" };

  const [, address = "", uuid = null] = STARTED.exec(text) ?? [];
  const busId = parseBusId(address);
  if (busId === null) return null;
  const serial = firmwareText.parse(BOARD_SERIAL.exec(text)?.[0] ?? "");
  return { kind: "gpu-started", uuid, serial, busId };
}

function incident(
  kind: Incident["kind"],
  address: string | undefined,
  code: number | null,
  severity: Incident["severity"] = null,
): Incident {
  return { kind, busId: parseBusId(address ?? ""), code, severity };
}

function parseXid(match: RegExpExecArray): KernelLine | null {
  const [, address = "", number, details = ""] = match;
  const code = Number(number);
  const action = code === RECOVERY_XID ? /\bto (0x[\da-f]{1,8})\b/i.exec(details)?.[1] : undefined;
  if (action) {
    const recoveryCode = Number(action);
    if (recoveryCode !== 0) return { ...incident("xid", address, code), recoveryCode };
    // Action 0 is "none": the GPU no longer needs a recovery.
    const busId = parseBusId(address);
    return busId === null ? null : { kind: "gpu-recovered", busId };
  }
  const cause = /caused by previous Xid (\d{1,4})/.exec(details)?.[1];
  if (cause) return { ...incident("xid", address, Number(cause)), isEcho: true };
  return incident("xid", address, code, linkXidSeverity(code, details));
}

function parseSeverity(words = ""): Incident["severity"] {
  if (/non-?fatal/i.test(words)) return "non-fatal";
  if (/fatal/i.test(words)) return "fatal";
  return /^correct/i.test(words) ? "correctable" : null;
}

function linkXidSeverity(code: number, details: string): Incident["severity"] {
  if (code < LINK_XIDS.first || code > LINK_XIDS.last) return null;
  // The sub-code is in bits 20 to 25 of the first value in parentheses.
  const subCode = (parseInt(/\((0x[\da-f]{8})/.exec(details)?.[1] ?? "0", 16) >>> 20) & 0x3f;
  if (code === LINK_EVENT.xid && LINK_EVENT.harmlessSubCodes.includes(subCode)) return "non-fatal";
  const withoutProcessName = details.replace(/name=[^,]*/, "");
  return parseSeverity(/\b(?:Nonf|F)atal\b/.exec(withoutProcessName)?.[0]);
}

/**
 * Joins a `STARTED` line with the next line, if that gives the GPU's serial. When a second serial
 * follows before another GPU is named, the lines of two GPUs are interleaved, so none is used.
 */
export function withBoardSerial([first = "", next = "", ...later]: readonly string[]): string {
  const following = later.find((text) => STARTED.test(text) || BOARD_SERIAL.test(text));
  const isInterleaved = following !== undefined && !STARTED.test(following);
  return BOARD_SERIAL.test(next) && !isInterleaved ? `${first} ${next.trim()}` : first;
}

/** A key that repeats of one event or message share. */
export function repeatKey(line: KernelLine): string {
  return line.kind === "message" ? messageKey(line) : Object.values(line).join();
}

/** A record of /dev/kmsg: priority, sequence number, microseconds since boot, flags, text. */
export const KMSG_RECORD = /^((\d{1,4}),(\d{1,20}),(\d{1,20}),[^;]{1,100};)(.*)/;

/** The kernel's own records have lower priorities. User space can write this one and higher ones. */
export const FIRST_USER_PRIORITY = 8;

/** A snapshot puts a record's count on the next line, in the form of the kernel's ` KEY=value` lines. */
export const REPEATS = " REPEATS=";

export interface KmsgRecord {
  /** The fields before the text, with their closing semicolon. */
  readonly header: string;
  readonly seconds: number;
  /** For a message that took several records, their joined text. */
  readonly text: string;
  readonly line: KernelLine;
  readonly repeats: number;
}

/** The records that `parseKernelLine` recognises, from /dev/kmsg or a snapshot's copy of it. */
export function readRecords(log: string): KmsgRecord[] {
  const records = splitKernelRecords(log);
  const recognised: KmsgRecord[] = [];
  let endOfMessage = 0;
  for (const [index, record] of records.entries()) {
    if (index < endOfMessage) continue;
    const texts = records.slice(index, index + MAX_MESSAGE_LINES).map(({ text }) => text);
    const line = parseKernelLine(texts, record.level);
    if (line?.kind === "gpu-started") {
      const text = withBoardSerial(texts);
      recognised.push({ ...record, text, line: parseEvent(text) ?? line });
    } else if (line?.kind === "message") {
      recognised.push({ ...record, text: line.text, line });
      endOfMessage = index + line.lineCount;
    } else if (line) {
      recognised.push({ ...record, line });
    }
  }
  return recognised;
}

/** Leaves out the records that user space wrote. */
function splitKernelRecords(log: string) {
  const lines = log.split("\n");
  return lines.flatMap((line, index) => {
    const [, header, priority, , microseconds, text = ""] = KMSG_RECORD.exec(line) ?? [];
    const level = Number(priority);
    if (!header || level >= FIRST_USER_PRIORITY) return [];
    const repeats = parseCount(lines[index + 1]?.split(REPEATS)[1]) ?? 1;
    return [{ header, level, seconds: Number(microseconds) / 1e6, text, repeats }];
  });
}
