/** The kernel's log as dmesg, journalctl, syslog or /dev/kmsg has it. */
import type { Topic } from "../../base/evidence.ts";
import { minBy } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import type { WallTime } from "../../model/kernel_log.ts";
import {
  type KernelLine,
  parseEvent,
  parseKernelLine,
  withBoardSerial,
} from "../../snapshot/kernel_lines.ts";
import { driverOf, knownMessageIn, MAX_MESSAGE_LINES } from "../../snapshot/log_messages.ts";
import type { Decoded, FormatInfo, Problem } from "../format.ts";
import { afterBoot, KernelEventCollector, type Moment } from "../kernel_events.ts";
import type { Line } from "../line.ts";
import { inOrderOfTime, type Stamped } from "../log_order.ts";
import { decodeBanner } from "../snapshot/nvidia_files.ts";
import { parseWallTime } from "../../model/wall_time.ts";

export const KERNEL_LOG: FormatInfo = {
  name: "kernel-log",
  madeBy: "sudo dmesg; journalctl -k; kern.log",
  command:
    /^(?:dmesg(?: -T)?|\/var\/log\/(?:kern|messages|dmesg|syslog|fabricmanager)\S*|journalctl (?:-b -\d|.*--boot(?: -1)?(?:\.tailed)?))$/,
  topics: ["kernel-log", "pcie-errors"],
};

/** How the kernel's messages begin: with NVIDIA's modules, or with a driver and its device. */
export const KERNEL_MESSAGE_START =
  /^\s*(?:NVRM: |nvidia-nv(?:link|switch\d+): |[\w-]+ [\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d(?: [a-z]\w*)?: |Linux version \d|-- (?:Boot \w+|Reboot) --)/;

const AMDGPU_START = /^\s*(?:amdgpu: |\[drm:amdgpu)/;

/** Fragments that still show a fault's message after its line has been cut or edited. */
const FAULT_WORDS =
  /id ?\(PCI:|[\da-f]:00\): \d+, |in this system has|NVRM: ?Xid|NVRM: The NVIDIA GPU|NVRM.*(?:fallen off the bus|RmInitAdapter fa)|\d: GPU has fallen|PCIe Bus Error/;

/** How fault messages begin. A line that ends within one of these was cut. */
const FAULT_STARTS = ["NVRM: Xid", "NVRM: The NVIDIA GPU", "nvidia-nvswitch0: SXid (PCI:"];
const MAX_FAULT_START = 30;

/** The first line of a message that continues on further lines. */
const MULTILINE_MESSAGE = /NVRM: The NVIDIA GPU/;

const NEW_BOOT = /^-- (?:Boot \w+|Reboot) --/;
const EARLIER_BOOT = /journalctl.* (?:-b|--boot)[ =]-[1-9]/;

/** A driver loads within this time, so an uptime that falls back to here is a new boot. */
const MAX_BOOT_SECONDS = 300;

/** The kernel's stamps can be out of order, but not by this much. */
const MAX_DISORDER_SECONDS = 60;

const MAX_LINE = 1000;

/** Fewer lines than this, none of which topo knows, do not show that a log is clean. */
const MIN_LINES = 5;

/** A log whose messages are all shorter than this was cut at the right. */
const SHORTEST_MESSAGE = 20;

export function isKernelLine({ text, writer }: Line): boolean {
  // A snapshot or a report on one line quotes the kernel's messages.
  if (writer === null && /^\s*\{.*"schema_version":/.test(text)) {
    return false;
  }
  return writer !== null || KERNEL_MESSAGE_START.test(text) || hasFaultWords(text) ||
    AMDGPU_START.test(text) || knownMessageIn([text.slice(0, MAX_LINE)]) !== null;
}

function hasFaultWords(text: string): boolean {
  if (FAULT_WORDS.test(text.slice(0, MAX_LINE))) return true;
  if (text.length >= MAX_FAULT_START) return false;
  const start = text.trimEnd().replace(/\d+/, "0");
  return start.length > 1 && FAULT_STARTS.some((it) => it.startsWith(start));
}

interface Entry extends Stamped {
  /** The line's index among the lines that were given. */
  readonly index: number;
  /** The text together with its continuation lines. */
  readonly wholeText: string;
  readonly wallTime: string | null;
  readonly message: KernelLine | "not-understood" | null;
}

/** Takes all the lines of a section, and picks out the kernel's. There may be none. */
export function decodeKernelLog(lines: readonly Line[], command: string): Decoded[] {
  const entries = entriesOf(lines);
  // /proc/version begins like the first line of a boot, but is no log.
  if (entries.every(({ index, restart }) => restart === "boot" && !lines[index]?.writer)) return [];
  if (entries.length < MIN_LINES && entries.every(({ message }) => !message)) {
    const reason = `the kernel's log has only ${counted(entries.length, "line")}`;
    const gaps = [{ subject: "host", field: "kernel_log", reason, cause: "no-log" } as const];
    return [{ sources: [], functions: [], gaps }];
  }
  const stretches = inOrderOfTime(entries);
  return (stretches ?? [entries]).map((stretch) =>
    decodeStretch(stretch.map(withSerial), stretches !== null, EARLIER_BOOT.test(command))
  );
}

/** Adds the board serial from the next line to a "GPU at" line. `entries` must be oldest first. */
function withSerial(entry: Entry, at: number, entries: readonly Entry[]): Entry {
  if (typeof entry.message !== "object" || entry.message?.kind !== "gpu-started") return entry;
  const texts = entries.slice(at, at + MAX_MESSAGE_LINES).map(({ text }) =>
    text.slice(0, MAX_LINE)
  );
  return { ...entry, message: parseEvent(withBoardSerial(texts)) };
}

function entriesOf(lines: readonly Line[]): Entry[] {
  const hasKernelPrefixes = lines.some(({ writer }) => writer === "kernel");
  const entries: Entry[] = [];
  let endOfMessage = 0;
  lines.forEach((line, index) => {
    if (!isKernelLine(line)) return;
    const { text, writer } = line;
    if (hasKernelPrefixes && !writer && text.startsWith("Linux version")) return;
    const message = index < endOfMessage ? null : messageAt(lines, index);
    if (writer === "user" && !isFromUserProgram(message)) return;
    if (typeof message === "object" && message?.kind === "message") {
      endOfMessage = index + message.lineCount;
    } else if (message && MULTILINE_MESSAGE.test(text) && !text.includes("fallen off")) {
      endOfMessage = index + 3;
    }
    // A line without a stamp continues the one before it.
    const previous = entries.at(-1);
    const wallTime = line.wallTime ?? (line.uptime === null ? previous?.wallTime ?? null : null);
    const kind = typeof message === "object" && message?.kind;
    entries.push({
      index,
      text,
      wholeText: message && endOfMessage > index + 1
        ? lines.slice(index, endOfMessage).map(({ text }) => text.trim()).join(" ")
        : text,
      message,
      restart: kind === "boot" || kind === "driver-loaded" ? kind : null,
      uptime: line.uptime ?? (line.wallTime === null ? previous?.uptime ?? null : null),
      wallTime,
      wall: wallTime === previous?.wallTime ? previous.wall : parseWallTime(wallTime ?? ""),
    });
  });
  return entries.map(withBootMarkerTime);
}

/** journalctl's line between two boots has no stamp. It takes the time of its later neighbour. */
function withBootMarkerTime(entry: Entry, at: number, entries: readonly Entry[]): Entry {
  if (!NEW_BOOT.test(entry.text)) return entry;
  const later = minBy(
    [entries[at - 1], entries[at + 1]],
    (it) => [-(it?.wall?.seconds ?? -Infinity)],
  );
  return later ? { ...entry, wall: later.wall, wallTime: later.wallTime } : entry;
}

const isFromUserProgram = (message: Entry["message"]) =>
  typeof message === "object" && message?.kind === "message" &&
  message.speaker.isUserProgram === true;

function messageAt(lines: readonly Line[], index: number): Entry["message"] {
  const texts = lines.slice(index, index + MAX_MESSAGE_LINES).map(({ text }) =>
    text.slice(0, MAX_LINE)
  );
  const [text = "", next = ""] = texts;
  if (NEW_BOOT.test(text)) return { kind: "boot" };
  const message = parseKernelLine(texts, lines[index]?.level);
  const isKnown = message && (message.kind !== "message" || message.known !== null);
  if (isKnown || !hasFaultWords(text)) return message;
  // A mail program breaks a long line at a space, and a terminal anywhere.
  const rest = lines[index + 1]?.writer || parseEvent(next) ? "" : next;
  return parseEvent(text + rest) ?? parseEvent(`${text} ${rest}`) ?? "not-understood";
}

function momentOf({ uptime, wallTime, wall }: Entry): Moment {
  if (wallTime === null) return uptime === null ? { time: null, seconds: null } : afterBoot(uptime);
  return { time: wallTime.replace(/(?<=:\d\d)[.,]\d+/, ""), seconds: wall?.seconds ?? uptime };
}

function decodeStretch(
  entries: readonly Entry[],
  isOrdered: boolean,
  isEarlierBoot: boolean,
): Decoded {
  const events = new KernelEventCollector();
  let problems: Problem[] = [];
  let banner = "";
  let lastBoot: WallTime | null = null;
  const boot = () => {
    events.add({ kind: "boot" }, { time: null, seconds: null });
    problems = [];
    banner = "";
  };
  let lastUptime = 0;
  for (const entry of isOrdered ? entries : withRestartsFirst(entries)) {
    const { uptime, message, index, text } = entry;
    const hasRestarted = isOrdered && uptime !== null && uptime < MAX_BOOT_SECONDS &&
      uptime + MAX_DISORDER_SECONDS < lastUptime;
    if (hasRestarted || entry.restart === "boot") {
      boot();
      lastBoot = entry.wall;
    }
    lastUptime = uptime ?? lastUptime;
    const driver = driverOf(text);
    if (driver) events.addDriver(driver.busId, driver.speaker);
    if (text.includes("NVRM: loading NVIDIA")) banner = `${text} `;
    if (message === "not-understood") {
      const topic: Topic = text.includes("PCIe Bus Error") ? "pcie-errors" : "kernel-log";
      problems.push({ line: index + 1, topics: [topic] });
    } else if (message) {
      const { time, seconds } = momentOf(entry);
      events.add(message, { time, seconds, text: entry.wholeText.slice(0, MAX_LINE) });
    }
  }
  if (isEarlierBoot) boot();
  else if (entries.length > 2 && entries.every(isCutOff)) {
    const reason = "the kernel's messages are cut off at the right";
    problems.push({ line: (entries[0]?.index ?? 0) + 1, topics: KERNEL_LOG.topics, reason });
  }

  const stamped = entries.filter(({ uptime, wallTime }) => uptime !== null || wallTime !== null);
  const [first, last] = [stamped[0], stamped.at(-1)].map((it) => it && momentOf(it));
  const hasOnlyUserLines = entries.every(({ message }) => isFromUserProgram(message));
  return {
    sources: [{ name: hasOnlyUserLines ? "messages" : KERNEL_LOG.name, status: "ok" }],
    host: isEarlierBoot ? undefined : decodeBanner(banner),
    functions: events.gpus,
    hasDevicesFromLog: true,
    kernelLog: {
      ...events.finish(first?.time ?? null, last?.seconds ?? null, "end-of-log"),
      endsAt: minBy(stamped, ({ wall }) => [-(wall?.seconds ?? Infinity)])?.wall,
      lastBoot,
      hasOnlyUserLines,
    },
    problems,
  };
}

/**
 * For a log whose order is unknown. Moves restarts to the front, so that none clears a fault.
 * Recovery messages stay among the faults, unless one precedes every fault, as in a reversed log.
 */
function withRestartsFirst(entries: readonly Entry[]): Entry[] {
  const first = entries.find((it) => isFault(it) || isRecovery(it));
  const isOldestFirst = first !== undefined && !isRecovery(first);
  const goesLast = (it: Entry) => isRecovery(it) ? isOldestFirst : isFault(it);
  return [...entries.filter((it) => !goesLast(it)), ...entries.filter(goesLast)];
}

const isCutOff = ({ text, message }: Entry) =>
  text.length < SHORTEST_MESSAGE && (message === null || message === "not-understood");

const isRecovery = ({ message }: Entry) =>
  typeof message === "object" && message?.kind === "message" && message.ends.length > 0;

const isFault = ({ message }: Entry) =>
  message !== null &&
  (message === "not-understood" || "code" in message ||
    (message.kind === "message" && !message.isHarmless));
