/** Finds NCCL's lines among any others, and sorts them by process. Source: NCCL's debug.cc. */
import { enforce } from "../../base/limits.ts";
import { copyString } from "../../base/strings.ts";
import type { LogLine, NcclLog, NcclProcess, Warning } from "../../model/nccl_log.ts";
import { readInfo, VERSION } from "./info.ts";
import { RecentLines } from "./recent_lines.ts";

/** NCCL starts each line with the host, the process id, the thread id and the CUDA device. */
const PROCESS_LABEL = /([\w.-]{1,253}:\d{1,10}):(\d{1,10}) \[-?\d{1,4}\] /;
const TIME = /\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d.]*)\] $/;
const SOURCE = /(\w{1,60})\.\w{1,3}:\d+ (?:\(\S+\) )?$/;

/** Each caller that passes an error on prints its source line and the code. 7 is "in progress". */
const ERROR_TRACE = /^\S+:\d+ (?:\(\S+\) )?-> [1-68]\b/;
const CONNECTED = /^Connected all | via (?:P2P|SHM|NET|direct)/;

/** The longest message that NCCL prints, and the longest label that a launcher puts before it. */
const [MAX_MESSAGE, MAX_PREFIX] = [2000, 400];

/** For each process. Later warnings are consequences of the first few. */
const MAX_WARNINGS = 32;

/** A pid is compared on this many hosts at most, since containers give many hosts the same pid. */
const MAX_HOSTS_PER_PID = 64;

const INFO = "NCCL INFO ";

/** A `repeat` is an INFO line that was read a moment ago. An `other` line is not from NCCL. */
export type LineKind = "info" | "repeat" | "warning" | "other";

interface LineParts {
  /** The text before `NCCL WARN`. */
  readonly prefix: string;
  /** The match of `PROCESS_LABEL` in the prefix. */
  readonly label: RegExpExecArray | null;
  readonly message: string;
}

/** Keeps only what is new in each line, so that its memory does not grow with the log. */
export class NcclLogReader implements NcclLog {
  readonly processes: NcclProcess[] = [];
  readonly unattributedVersions = new Map<string, LogLine>();
  listedRanks = 0;
  readonly #byHostAndPid = new Map<string, NcclProcess>();
  readonly #byPid = new Map<string, NcclProcess[]>();
  readonly #recent = new RecentLines();
  /** The last warning of each thread, for the processes that have completed no set-up since. */
  readonly #lastWarnings = new Map<NcclProcess, Map<number, Warning>>();
  #warningCount = 0;

  add(file: string, number: number, text: string): LineKind {
    const info = text.indexOf(INFO);
    if (this.#recent.repeats(text, info < 0 ? null : info + INFO.length)) return "repeat";
    // When two lines have run together, the first one was cut, so the last one is read.
    const at = info >= 0 ? lastInfoOffset(text, info) : text.indexOf("NCCL WARN ");
    if (at < 0 && !text.includes("CCL version")) {
      const rank = /# +Rank +(\d{1,7}) (?:Group|Pid)/.exec(text)?.[1];
      if (rank) this.listedRanks = Math.max(this.listedRanks, Number(rank) + 1);
      return "other";
    }
    const prefix = text.slice(Math.max(0, at - MAX_PREFIX), Math.max(0, at));
    const label = PROCESS_LABEL.exec(prefix);
    const start = label ? at - prefix.length + label.index : Math.max(0, at - MAX_PREFIX);
    const line = (): LogLine => (
      { file, number, text: copyString(text.slice(start, at + MAX_MESSAGE).trim()) }
    );
    if (at < 0) {
      const version = VERSION.exec(text.slice(0, MAX_MESSAGE))?.[1];
      if (version && this.unattributedVersions.size < MAX_WARNINGS) {
        this.unattributedVersions.set(version, this.unattributedVersions.get(version) ?? line());
      }
      return "other";
    }
    const process = this.#processOf(label?.[1] ?? ":");
    const message = text.slice(at + INFO.length, at + MAX_MESSAGE);
    if (info >= 0) {
      if (process.warnings.size > 0) this.#readOutcome(process, Number(label?.[2]), message);
      readInfo(process, message, line);
    } else this.#readWarning(process, { prefix, label, message }, line);
    return info >= 0 ? "info" : "warning";
  }

  #readWarning(process: NcclProcess, parts: LineParts, line: () => LogLine): void {
    const { prefix, label, message } = parts;
    // The lines after a warning show whether the process went on, so repeats must be read again.
    this.#recent.clear();
    // Warnings that differ only in numbers are one kind. Error codes and port names still count.
    const kind = message.replace(/(?<!status=|error )\b\w*\d\w*(?![\w:]* Got )/g, "");
    let warning = process.warnings.get(kind);
    if (!warning) {
      if (process.warnings.size >= MAX_WARNINGS) return;
      warning = structuredClone({
        message: message.trim(),
        source: SOURCE.exec(prefix)?.[1] ?? null,
        outcome: null,
        time: TIME.exec(prefix.slice(0, label?.index))?.[1] ?? null,
        order: this.#warningCount++,
        line: line(),
      });
      process.warnings.set(copyString(kind), warning);
    }
    if (warning.outcome === "went-on") warning.outcome = null;
    const last = this.#lastWarnings.get(process) ?? new Map<number, Warning>();
    if (last.size < MAX_WARNINGS) last.set(Number(label?.[2]), warning);
    this.#lastWarnings.set(process, last);
  }

  /**
   * Records whether the process's warnings were fatal. Another thread may still connect after an
   * error, but "Init COMPLETE" never follows one.
   */
  #readOutcome(process: NcclProcess, thread: number, message: string): void {
    const last = this.#lastWarnings.get(process);
    if (!last) return;
    const warning = last.get(thread);
    if (warning && warning.outcome !== "went-on" && ERROR_TRACE.test(message)) {
      warning.outcome = "error";
    }
    const isComplete = message.includes("Init COMPLETE");
    if (!isComplete && !CONNECTED.test(message)) return;
    for (const earlier of process.warnings.values()) {
      if (isComplete || earlier.outcome === null) earlier.outcome = "went-on";
    }
    if (isComplete) this.#lastWarnings.delete(process);
  }

  /** Another program's output often runs into the host's name, so a name's suffix matches too. */
  #processOf(hostAndPid: string): NcclProcess {
    const known = this.#byHostAndPid.get(hostAndPid);
    if (known) return known;
    const key = copyString(hostAndPid);
    const [host = "", pid = ""] = key.split(":");
    const samePid = this.#byPid.get(pid) ?? [];
    const isGlued = (long: string, short: string) => /^[a-z]/i.test(short) && long.endsWith(short);
    let process = samePid.find((it) => isGlued(host, it.host) || isGlued(it.host, host));
    if (!process) {
      process = {
        host,
        highestRank: -1,
        versions: new Map(),
        settings: new Map(),
        memberships: new Map(),
        hops: new Map(),
        signs: new Map(),
        warnings: new Map(),
      };
      this.processes.push(process);
      this.#byPid.set(pid, [...samePid.slice(-MAX_HOSTS_PER_PID), process]);
    }
    if (host.length <= process.host.length) process.host = host;
    enforce("processes", this.#byHostAndPid.set(key, process).size);
    return process;
  }
}

/** Finds the last `INFO`. `lastIndexOf` is several times slower. */
function lastInfoOffset(line: string, first: number): number {
  let last = first;
  for (let next; (next = line.indexOf(INFO, last + 1)) >= 0;) last = next;
  return last;
}
