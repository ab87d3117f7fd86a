/**
 * Groups the lines of a kernel log into events and messages, and marks those that a later reboot,
 * driver reload or recovery has made history.
 */
import type { BusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { unique } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { grouped } from "../base/units.ts";
import { type Speaker, UNKNOWN_ERROR } from "../catalog/messages/message.ts";
import {
  type KernelEvent,
  type KernelLog,
  type LoggedMessage,
  MAX_OCCASIONS,
  type Occurrences,
} from "../model/kernel_log.ts";
import type { FunctionFacts } from "../model/source_facts.ts";
import type { Incident, KernelLine } from "../snapshot/kernel_lines.ts";
import { MAX_UNKNOWN_ERRORS, messageKey, type MessageLine } from "../snapshot/log_messages.ts";

export interface Moment {
  /** The time as it is shown to the user. */
  readonly time: string | null;
  /** The time as a number. The moments of one log share a clock, which may be any clock. */
  readonly seconds: number | null;
  /** The text of the line. */
  readonly text?: string;
}

export function afterBoot(seconds: number): Moment {
  return { time: `${grouped(Math.floor(seconds))} s after boot`, seconds };
}

/** All the lines that report the same thing for one device. `line` is the last of them. */
interface Entry extends Moment, Pick<Occurrences, "count" | "before" | "occasions"> {
  readonly line: Incident | MessageLine;
}

/** Reloading NVIDIA's driver clears only the entries from that driver or about it. */
const isAboutNvidiaDriver = ({ line }: Entry) =>
  line.kind === "message" ? line.speaker.isAboutNvidia === true : line.kind !== "aer";

const isEchoLine = (line: Entry["line"]) => line.kind !== "message" && line.isEcho === true;

export class KernelEventCollector {
  /** The GPUs that have had events since the last boot. */
  readonly #gpus = new Map<BusId, FunctionFacts>();
  readonly #gpuSerials = new Map<BusId, string>();
  /** The driver of each device that a line has named. */
  readonly #drivers = new Map<BusId | null, Speaker>();
  /** The entries that a restart or a recovery has cleared, by key. */
  readonly #history = new Map<string, Entry>();
  /** The entries that nothing has cleared, by device and then by key. */
  readonly #current = new Map<BusId | null, Map<string, Entry>>();
  #hasSeenDriverLoad = false;
  #awaitsFirstDriverLoad = false;
  #distinctEntries = 0;
  #unknownErrors = 0;

  get gpus(): FunctionFacts[] {
    return [...this.#gpus.values()];
  }

  addDriver(busId: BusId | null, speaker: Speaker): void {
    if (busId !== null) this.#drivers.set(busId, speaker);
  }

  add(line: KernelLine, moment: Moment, repeats = 1): void {
    switch (line.kind) {
      case "boot":
        this.#gpus.clear();
        this.#gpuSerials.clear();
        this.#hasSeenDriverLoad = this.#awaitsFirstDriverLoad = true;
        return this.#moveToHistory([...this.#current.keys()], "reboot", () => true);
      case "driver-loaded":
        this.#hasSeenDriverLoad = true;
        // The first load after a boot clears no Xid: one that precedes it is only out of order.
        if (this.#awaitsFirstDriverLoad) {
          this.#awaitsFirstDriverLoad = false;
          return this.#moveToHistory(
            [null],
            "driver-reload",
            (it) => isAboutNvidiaDriver(it) && it.line.kind === "message",
          );
        }
        return this.#moveToHistory([...this.#current.keys()], "driver-reload", isAboutNvidiaDriver);
      case "gpu-started":
        this.#addGpu(line.busId, VENDOR.nvidia, line.uuid);
        if (line.serial) this.#gpuSerials.set(line.busId, line.serial);
        // falls through: the driver prints that line again only after the GPU has started again.
      case "gpu-recovered":
        return this.#moveToHistory(
          [line.busId],
          "gpu-reset",
          // "GPU at" is also printed just before an Xid, and coarse stamps may swap the two.
          (entry) =>
            isAboutNvidiaDriver(entry) &&
            (line.kind === "gpu-recovered" || entry.seconds === null ||
              entry.seconds !== moment.seconds),
        );
      case "message":
        return this.#addMessage(line, moment, repeats);
    }
    const { kind, busId, code, severity, isEcho } = line;
    if (kind === "xid" || kind === "init-failed") this.#addGpu(busId, VENDOR.nvidia);
    // An echo repeats an event that normally has its own line, and counts only without that line.
    const isCounted = [...this.#current.get(busId)?.values() ?? []].some(({ line: earlier }) =>
      earlier.kind === kind && earlier.code === code &&
      (!earlier.isEcho || earlier.severity !== severity)
    );
    if (!isEcho || !isCounted) {
      this.#count([kind, busId, code, severity].join(), line, moment, repeats);
    }
  }

  /** `start` is `null` for a log that goes back to the boot. */
  finish(start: string | null, nowSeconds: number | null, ageAt: Occurrences["ageAt"]): KernelLog {
    const current = [...this.#current.values()].flatMap((entries) => [...entries.values()]);
    const events: KernelEvent[] = [];
    const messages: LoggedMessage[] = [];
    for (const { line, seconds, ...rest } of [...this.#history.values(), ...current]) {
      const ageSeconds = seconds === null || nowSeconds === null
        ? null
        : Math.max(0, nowSeconds - seconds);
      const common = { ...rest, busId: line.busId, ageAt, ageSeconds };
      if (line.kind === "message") {
        const deviceKind = (line.speaker.drives ?? this.#drivers.get(line.busId)?.drives)?.kind ??
          null;
        messages.push({ ...common, id: line.id, text: line.text, values: line.values, deviceKind });
      } else {
        const { kind, code, severity, recoveryCode, isEcho } = line;
        events.push({ ...common, kind, code, severity, recoveryCode, isInferred: isEcho });
      }
    }
    const startsAt = this.#hasSeenDriverLoad ? null : start;
    return { events, messages, startsAt, gpuSerials: this.#gpuSerials };
  }

  #addMessage(line: MessageLine, moment: Moment, repeats: number): void {
    const { id, busId, ends, speaker: { drives, isUserProgram } } = line;
    const { part } = line.values;
    // A line that names no part of the device applies to every part.
    const isSamePart = (other?: string) =>
      part === undefined || other === undefined || other === part;
    const isEnded = ({ line: earlier }: Entry) =>
      earlier.kind === "message" && ends.includes(earlier.id) && isSamePart(earlier.values.part);
    if (ends.length > 0) {
      const devices = isUserProgram && busId === null ? [...this.#current.keys()] : [busId, null];
      this.#moveToHistory(devices, "recovery", isEnded);
    }
    if (line.isHarmless) return;
    const key = messageKey(line);
    if (id === UNKNOWN_ERROR.id) {
      const isNew = !this.#current.get(busId)?.has(key);
      if (isNew && this.#unknownErrors++ >= MAX_UNKNOWN_ERRORS) return;
    } else if (drives?.kind === "gpu") this.#addGpu(busId, drives.vendorId);
    this.#count(key, line, moment, repeats);
  }

  #addGpu(busId: BusId | null, vendorId: number, uuid?: string | null): void {
    if (busId === null) return;
    const gpu = { uuid: uuid ?? this.#gpus.get(busId)?.gpu?.uuid ?? null };
    this.#gpus.set(busId, { busId, kind: "gpu", vendorId, gpu });
  }

  #count(key: string, line: Entry["line"], moment: Moment, repeats: number): void {
    const entries = this.#current.get(line.busId) ?? new Map<string, Entry>();
    this.#current.set(line.busId, entries);
    const earlier = entries.get(key);
    if (!earlier && !this.#history.has(key)) {
      enforce("kinds of kernel event", ++this.#distinctEntries);
    }
    // Any number of echoes count as one event, until the event's own line replaces them.
    const earlierCount = !earlier || isEchoLine(earlier.line) ? 0 : earlier.count;
    const count = earlierCount + (isEchoLine(line) ? 1 : repeats);
    entries.set(key, { line, ...moment, before: null, count, occasions: [] });
  }

  #moveToHistory(
    busIds: readonly (BusId | null)[],
    before: Entry["before"],
    isEnded: (entry: Entry) => boolean,
  ) {
    if (before === "reboot") this.#unknownErrors = 0;
    for (const busId of busIds) {
      const entries = this.#current.get(busId) ?? new Map<string, Entry>();
      for (const [key, entry] of [...entries].filter(([, entry]) => isEnded(entry))) {
        entries.delete(key);
        if (entry.line.kind === "message" && entry.line.id === UNKNOWN_ERROR.id) {
          this.#distinctEntries--;
          continue;
        }
        const { count = 0, occasions = [] } = this.#history.get(key) ?? {};
        const times = unique([...occasions, entry.time ?? `time ${occasions.length + 1}`]);
        this.#history.set(key, {
          ...entry,
          before,
          count: entry.count + count,
          occasions: times.slice(-MAX_OCCASIONS),
        });
      }
      if (entries.size === 0) this.#current.delete(busId);
    }
  }
}
