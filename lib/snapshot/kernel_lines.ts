/**
 * The lines of the kernel's log that tell of a GPU's health. The capture keeps just these, and the
 * decoders read them. Sources: NVIDIA's kernel_rc.c, osinit.c and intr_nvswitch.h; Linux's aer.c.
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

export const EVENT_KINDS = ["xid", "sxid", "init-failed", "aer"] as const;
export const SEVERITIES = ["fatal", "non-fatal", "correctable"] as const;

export interface Incident {
  readonly kind: typeof EVENT_KINDS[number];
  /** `null` where a person has masked it, or an old driver does not give it. */
  readonly busId: BusId | null;
  readonly code: number | null;
  /** Where the line itself says. */
  readonly severity: typeof SEVERITIES[number] | null;
  /** For Xid 154: the number of the recovery action that the driver asks for. */
  readonly recoveryCode?: number;
  /** It names an event that usually has a line of its own too, and then does not count again. */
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

/** Every line that `parseEvent` knows has this, and few others do. */
const MAY_BE_EVENT = /NVRM|SXid|Nvlink Core is|PCIe Bus Error|Linux version \d/;

const XID = /NVRM: Xid \((?:PCI:)?([^)\s]{0,24})[^)]{0,40}\): (\d{1,4}),(.*)/i;
const SXID =
  /SXid \(PCI:([\da-f:.]{5,16})\): (\d{1,6}), (?!Severity|Data\b)(?=\S)(Fatal|Non-fatal|Correctable)?/i;
/** These follow an SXid's own line. Severity 1 is fatal, and 0 is not. */
const SXID_DETAIL = /SXid \(PCI:([^)]{0,24})\): (\d{1,6}), (?:Severity (\d)|Data \{)/;
const FALLEN = /NVRM: GPU (?:at )?([\da-f:.]{6,15}\d):? (?:GPU )?has fallen off/i;
/** Three lines, which the driver prints when it first looks at the GPU. Others begin alike. */
const FALLEN_AT_START =
  /NVRM: The NVIDIA GPU ([\da-f:.]{7,16})(?:(?!GPU)[^]){0,200}fallen off the bus/i;
const INIT_FAILED =
  /NVRM: (?:GPU (\S{3,24}): )?RmInitAdapter failed(?:! \((0x[\da-f]{1,2}):(0x[\da-f]{1,4}):)?/;
const STARTED = /NVRM: GPU at (?:PCI:)?([\da-f:.]{5,16}): (GPU-[\da-f-]{36})?/;
/** The driver prints it right after that line, and names no GPU in it. */
export const BOARD_SERIAL = /(?<=NVRM: GPU Board Serial Number: ).*/;
const AER = /([\da-f]{4,8}:[\da-f:.]{7}):(?: AER:)? PCIe Bus Error: severity=([^,]{1,40})/;

/** NVIDIA's catalog calls these two sub-codes of a fatal Xid 149 harmless. */
const HARMLESS_LINK_EVENTS = [38, 40];

/**
 * `lines` are the line and those that follow it. `level` is the kernel's, where the log has it. An
 * event goes before a row of the tables, and a row before an unknown error.
 */
export function parseKernelLine(
  lines: readonly string[],
  level: number | null = null,
): KernelLine | null {
  const [text = ""] = lines;
  const fall = text.includes("NVRM: The NVIDIA GPU") &&
    FALLEN_AT_START.exec(lines.slice(0, 3).join("\n"))?.[0];
  return parseEvent(fall || text) ?? knownMessageIn(lines) ?? unknownErrorIn(text, level);
}

export function parseEvent(text: string): KernelLine | null {
  if (!MAY_BE_EVENT.test(text)) return null;
  const at = <T>(address: string | undefined, line: T) => {
    const busId = parseBusId(address ?? "");
    return busId === null ? null : { ...line, busId };
  };
  const incident = (
    kind: Incident["kind"],
    address = "",
    code?: string | number,
    words = "",
  ): Incident => ({
    kind,
    busId: parseBusId(address),
    code: code === undefined ? null : Number(code),
    severity: severityIn(words),
  });

  let match;
  if ((match = XID.exec(text))) {
    const [, address, code, rest = ""] = match;
    const asked = Number(code) === RECOVERY_XID && /\bto (0x[\da-f]{1,8})\b/i.exec(rest)?.[1];
    if (asked) {
      return Number(asked) === 0
        ? at(address, { kind: "gpu-recovered" } as const)
        : { ...incident("xid", address, code), recoveryCode: Number(asked) };
    }
    const cause = /caused by previous Xid (\d{1,4})/.exec(rest)?.[1];
    if (cause) return { ...incident("xid", address, cause), isEcho: true };
    return incident("xid", address, code, linkEventSeverity(Number(code), rest));
  }
  if ((match = SXID.exec(text))) return incident("sxid", match[1], match[2], match[3]);
  if ((match = SXID_DETAIL.exec(text))) {
    const words = match[3] && ["non-fatal", "fatal"][Number(match[3])];
    return { ...incident("sxid", match[1], match[2], words), isEcho: true };
  }
  if ((match = FALLEN.exec(text) ?? FALLEN_AT_START.exec(text))) {
    return { ...incident("xid", match[1], OFF_THE_BUS), isEcho: true };
  }
  if ((match = INIT_FAILED.exec(text))) {
    const [, address, step, status] = match;
    return incident("init-failed", address, step && startFailureCode(Number(step), Number(status)));
  }
  if ((match = AER.exec(text))) return incident("aer", match[1], undefined, match[2]);
  if (text.includes("Nvlink Core is being initialized")) return { kind: "driver-loaded" };
  if (/^\s*Linux version \d/.test(text)) return { kind: "boot" };
  match = STARTED.exec(text);
  if (!match) return null;
  const serial = firmwareText.parse(BOARD_SERIAL.exec(text)?.[0] ?? "");
  return at(match[1], { kind: "gpu-started", uuid: match[2] ?? null, serial } as const);
}

/**
 * `lines` are a line that names a GPU and those after it. Joins it with the line that gives the
 * GPU's serial, unless a second serial shows that the lines of two GPUs are mixed.
 */
export function withBoardSerial([first = "", next = "", ...rest]: readonly string[]): string {
  const other = rest.find((text) => STARTED.test(text) || BOARD_SERIAL.test(text));
  const isMixed = other !== undefined && !STARTED.test(other);
  return BOARD_SERIAL.test(next) && !isMixed ? `${first} ${next.trim()}` : first;
}

function severityIn(words: string): Incident["severity"] {
  if (/non-?fatal/i.test(words)) return "non-fatal";
  return /fatal/i.test(words) ? "fatal" : /^correct/i.test(words) ? "correctable" : null;
}

/** Xids 144 to 150 say themselves whether they are fatal. */
function linkEventSeverity(code: number, text: string): string {
  if (code < 144 || code > 150) return "";
  const word = /\b(?:Nonf|F)atal\b/.exec(text.replace(/name=[^,]*/, ""))?.[0] ?? "";
  const subCode = (parseInt(/\((0x[\da-f]{8})/.exec(text)?.[1] ?? "0", 16) >>> 20) & 0x3f;
  return code === 149 && HARMLESS_LINK_EVENTS.includes(subCode) ? "Nonfatal" : word;
}

/** Equal for the lines that repeat one thing. */
export function repeatKey(line: KernelLine): string {
  return line.kind === "message" ? messageKey(line) : Object.values(line).join();
}

/** A record of /dev/kmsg: priority, sequence number, microseconds since boot, flags, text. */
export const KMSG_RECORD = /^((\d{1,4}),(\d{1,20}),(\d{1,20}),[^;]{1,100};)(.*)/;

/** Priorities from here on are of facilities that user space can write to. */
export const FIRST_USER_PRIORITY = 8;

/** Under a record of a snapshot, in the form of the kernel's own keys: how often it came. */
export const REPEATS = " REPEATS=";

export interface KmsgRecord {
  /** All that stands before the text. */
  readonly header: string;
  readonly seconds: number;
  /** Of a message that took several records, that of them all. */
  readonly text: string;
  readonly line: KernelLine;
  readonly repeats: number;
}

/** The records that matter, from /dev/kmsg or from a snapshot's copy of it. */
export function readRecords(log: string): KmsgRecord[] {
  const all = log.split("\n");
  const records = all.flatMap((record, at) => {
    const [, header = "", priority, , microseconds, text = ""] = KMSG_RECORD.exec(record) ?? [];
    if (!(Number(priority) < FIRST_USER_PRIORITY)) return [];
    const repeats = parseCount(all[at + 1]?.split(REPEATS)[1]) ?? 1;
    return [{
      header,
      level: Number(priority),
      seconds: Number(microseconds) / 1e6,
      text,
      repeats,
    }];
  });
  const found: KmsgRecord[] = [];
  for (let at = 0; at < records.length; at++) {
    const lines = records.slice(at, at + MAX_MESSAGE_LINES);
    const line = lines[0] && parseKernelLine(lines.map(({ text }) => text), lines[0].level);
    if (!lines[0] || !line) continue;
    if (line.kind === "gpu-started") {
      const text = withBoardSerial(lines.map(({ text }) => text));
      found.push({ ...lines[0], text, line: parseEvent(text) ?? line });
    } else found.push({ ...lines[0], line, ...line.kind === "message" && { text: line.text } });
    if (line.kind === "message") at += line.lineCount - 1;
  }
  return found;
}
