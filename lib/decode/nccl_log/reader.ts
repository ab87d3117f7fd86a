/** Finds NCCL's lines among any others, and sorts them by process. Source: NCCL's debug.cc. */
import { enforce } from "../../base/limits.ts";
import { copyOf } from "../../base/strings.ts";
import type { LogLine, NcclLog, NcclProcess, Warning } from "../../model/nccl_log.ts";
import { readInfo, VERSION } from "./info.ts";
import { RecentLines } from "./recent_lines.ts";

/** The host, the process, the thread and its CUDA device. */
const SIGNATURE = /([\w.-]{1,253}:\d{1,10}):(\d{1,10}) \[-?\d{1,4}\] /;
const TIME = /\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d.]*)\] $/;
const SOURCE = /(\w{1,60})\.\w{1,3}:\d+ (?:\(\S+\) )?$/;

/** Each caller that passes an error on prints its place and the code. 7 means "in progress". */
const TRACE = /^\S+:\d+ (?:\(\S+\) )?-> [1-68]\b/;
const CONNECTED = /^Connected all | via (?:P2P|SHM|NET|direct)/;

/** No line of NCCL's own is longer, and no launcher's label. */
const [MAX_MESSAGE, MAX_PREFIX] = [2000, 400];

/** Later ones only echo the first few. */
const MAX_WARNINGS = 32;

const INFO = "NCCL INFO ";

/** Keeps only what is new in each line, so that its memory does not grow with the log. */
export class NcclLogReader implements NcclLog {
  readonly processes: NcclProcess[] = [];
  readonly unsignedVersions = new Map<string, LogLine>();
  listedRanks = 0;
  readonly #bySignature = new Map<string, NcclProcess>();
  readonly #byPid = new Map<string, NcclProcess[]>();
  readonly #recent = new RecentLines();
  /** For each process with warnings that it has not outlived, the last one of each thread. */
  readonly #lastWarnings = new Map<NcclProcess, Map<number, Warning>>();
  #warnings = 0;

  /** Returns whether the line is one of NCCL's own. */
  add(file: string, number: number, whole: string): boolean {
    const info = whole.indexOf(INFO);
    if (this.#recent.repeats(whole, info < 0 ? null : info + INFO.length)) return true;
    // Where two writes have run together, the first is the one that was cut.
    const at = info >= 0 ? lastInfoIn(whole, info) : whole.indexOf("NCCL WARN ");
    if (at < 0 && !whole.includes("CCL version")) {
      const rank = /# +Rank +(\d{1,7}) (?:Group|Pid)/.exec(whole)?.[1];
      if (rank) this.listedRanks = Math.max(this.listedRanks, Number(rank) + 1);
      return false;
    }
    const prefix = whole.slice(Math.max(0, at - MAX_PREFIX), Math.max(0, at));
    const signature = SIGNATURE.exec(prefix);
    const start = signature ? at - prefix.length + signature.index : Math.max(0, at - MAX_PREFIX);
    const line = (): LogLine => (
      { file, number, text: copyOf(whole.slice(start, at + MAX_MESSAGE).trim()) }
    );
    if (at < 0) {
      const version = VERSION.exec(whole.slice(0, MAX_MESSAGE))?.[1];
      if (version && this.unsignedVersions.size < MAX_WARNINGS) {
        this.unsignedVersions.set(version, this.unsignedVersions.get(version) ?? line());
      }
      return false;
    }
    const process = this.#processOf(signature?.[1] ?? ":");
    const message = whole.slice(at + INFO.length, at + MAX_MESSAGE);
    if (info >= 0) {
      if (process.warnings.size > 0) this.#readOutcome(process, Number(signature?.[2]), message);
      readInfo(process, message, line);
      return true;
    }

    // What follows a warning shows whether the process went on, even if it was said before.
    this.#recent.clear();
    // The name of a port tells one event from another.
    const kind = message.replace(/(?<!status=|error )\b\w*\d\w*(?![\w:]* Got )/g, "");
    let warning = process.warnings.get(kind);
    if (!warning) {
      if (process.warnings.size >= MAX_WARNINGS) return true;
      warning = structuredClone({
        message: message.trim(),
        source: SOURCE.exec(prefix)?.[1] ?? null,
        outcome: null,
        time: TIME.exec(prefix.slice(0, signature?.index))?.[1] ?? null,
        order: this.#warnings++,
        line: line(),
      });
      process.warnings.set(copyOf(kind), warning);
    }
    if (warning.outcome === "went-on") warning.outcome = null;
    const last = this.#lastWarnings.get(process) ?? new Map<number, Warning>();
    if (last.size < MAX_WARNINGS) last.set(Number(signature?.[2]), warning);
    this.#lastWarnings.set(process, last);
    return true;
  }

  /** Another thread may still make connections after an error, but no set-up completes after one. */
  #readOutcome(process: NcclProcess, thread: number, message: string): void {
    const last = this.#lastWarnings.get(process);
    if (!last) return;
    const warning = last.get(thread);
    if (warning && warning.outcome !== "went-on" && TRACE.test(message)) warning.outcome = "error";
    const isComplete = message.includes("Init COMPLETE");
    if (!isComplete && !CONNECTED.test(message)) return;
    for (const it of process.warnings.values()) {
      if (isComplete || it.outcome === null) it.outcome = "went-on";
    }
    if (isComplete) this.#lastWarnings.delete(process);
  }

  /** Another program's output is often glued to the front of the host's name. */
  #processOf(hostAndPid: string): NcclProcess {
    const known = this.#bySignature.get(hostAndPid);
    if (known) return known;
    const key = copyOf(hostAndPid);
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
      this.#byPid.set(pid, [...samePid.slice(-64), process]);
    }
    if (host.length <= process.host.length) process.host = host;
    enforce("processes", this.#bySignature.set(key, process).size);
    return process;
  }
}

/** As `lastIndexOf`, which is several times slower. */
function lastInfoIn(line: string, first: number): number {
  let last = first;
  for (let next; (next = line.indexOf(INFO, last + 1)) >= 0;) last = next;
  return last;
}
