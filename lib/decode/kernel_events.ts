/** Folds the lines of a kernel's log into events and messages, and tells which of them are history. */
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
  /** For people. */
  readonly time: string | null;
  /** On any one clock. */
  readonly seconds: number | null;
  /** What the log says at that moment. */
  readonly text?: string;
}

export function afterBoot(seconds: number): Moment {
  return { time: `${grouped(Math.floor(seconds))} s after boot`, seconds };
}

/** All the lines that say one thing of one device. `line` is the last of them. */
interface Entry extends Moment, Pick<Occurrences, "count" | "before" | "occasions"> {
  readonly line: Incident | MessageLine;
}

/** Loading NVIDIA's driver again ends only what was said by that driver, or about it. */
const isOfNvidiaDriver = ({ line }: Entry) =>
  line.kind === "message" ? line.speaker.isAboutNvidia === true : line.kind !== "aer";

export class EventFolder {
  /** The GPUs that have had events since the last boot. */
  readonly #gpus = new Map<BusId, FunctionFacts>();
  readonly #gpuSerials = new Map<BusId, string>();
  /** The devices that any line of a driver names. */
  readonly #drivers = new Map<BusId | null, Speaker>();
  readonly #history = new Map<string, Entry>();
  readonly #current = new Map<BusId | null, Map<string, Entry>>();
  #hasSeenDriverLoad = false;
  #awaitsDriver = false;
  #kinds = 0;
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
        this.#hasSeenDriverLoad = this.#awaitsDriver = true;
        return this.#close([...this.#current.keys()], "reboot", () => true);
      case "driver-loaded":
        this.#hasSeenDriverLoad = true;
        // An Xid between a boot and the driver's first loading is out of its place.
        if (this.#awaitsDriver) {
          this.#awaitsDriver = false;
          return this.#close(
            [null],
            "driver-reload",
            (it) => isOfNvidiaDriver(it) && it.line.kind === "message",
          );
        }
        return this.#close([...this.#current.keys()], "driver-reload", isOfNvidiaDriver);
      case "gpu-started":
        this.#addGpu(line.busId, VENDOR.nvidia, line.uuid);
        if (line.serial) this.#gpuSerials.set(line.busId, line.serial);
        // falls through: the driver prints that line again only after the GPU has started again.
      case "gpu-recovered":
        return this.#close(
          [line.busId],
          "gpu-reset",
          // That line also comes just before an Xid, and stamps may be too coarse to keep their order.
          (entry) =>
            isOfNvidiaDriver(entry) &&
            (line.kind === "gpu-recovered" || entry.seconds === null ||
              entry.seconds !== moment.seconds),
        );
      case "message":
        return this.#addMessage(line, moment, repeats);
    }
    const { kind, busId, code, severity, isEcho } = line;
    if (kind === "xid" || kind === "init-failed") this.#addGpu(busId, VENDOR.nvidia);
    const isKnown = [...this.#current.get(busId)?.values() ?? []]
      .some(({ line: it }) =>
        it.kind === kind && it.code === code && (!it.isEcho || it.severity !== severity)
      );
    if (!isEcho || !isKnown) {
      this.#count([kind, busId, code, severity].join(), line, moment, repeats);
    }
  }

  /** `start` is `null` for a log that goes back to the boot. */
  finish(start: string | null, nowSeconds: number | null, ageAt: Occurrences["ageAt"]): KernelLog {
    const current = [...this.#current.values()].flatMap((own) => [...own.values()]);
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
    const isEnded = ({ line: it }: Entry) =>
      it.kind === "message" && ends.includes(it.id) &&
      (it.values.part ?? line.values.part) === (line.values.part ?? it.values.part);
    if (ends.length > 0) {
      const devices = isUserProgram && busId === null ? [...this.#current.keys()] : [busId, null];
      this.#close(devices, "recovery", isEnded);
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
    const own = this.#current.get(line.busId) ?? new Map<string, Entry>();
    this.#current.set(line.busId, own);
    const earlier = own.get(key);
    if (!earlier && !this.#history.has(key)) enforce("kinds of kernel event", ++this.#kinds);
    const wasEcho = earlier?.line.kind !== "message" && earlier?.line.isEcho;
    const count = (wasEcho ? 0 : earlier?.count ?? 0) +
      (line.kind !== "message" && line.isEcho ? 1 : repeats);
    own.set(key, { line, ...moment, before: null, count, occasions: [] });
  }

  #close(
    busIds: readonly (BusId | null)[],
    before: Entry["before"],
    isEnded: (entry: Entry) => boolean,
  ) {
    if (before === "reboot") this.#unknownErrors = 0;
    for (const busId of busIds) {
      const own = this.#current.get(busId) ?? new Map<string, Entry>();
      for (const [key, entry] of [...own].filter(([, entry]) => isEnded(entry))) {
        own.delete(key);
        if (entry.line.kind === "message" && entry.line.id === UNKNOWN_ERROR.id) {
          this.#kinds--;
          continue;
        }
        const { count = 0, occasions = [] } = this.#history.get(key) ?? {};
        const all = unique([...occasions, entry.time ?? `time ${occasions.length + 1}`]);
        this.#history.set(key, {
          ...entry,
          before,
          count: entry.count + count,
          occasions: all.slice(-MAX_OCCASIONS),
        });
      }
      if (own.size === 0) this.#current.delete(busId);
    }
  }
}
