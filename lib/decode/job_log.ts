/** Finds the messages of a job's libraries and launchers, beside NCCL's own lines. */
import { PatternIndex } from "../base/pattern_index.ts";
import { copyOf } from "../base/strings.ts";
import { parseCount } from "../base/units.ts";
import type { JobMessageRow } from "../catalog/job_messages/job_message.ts";
import { EXCEPTION, JOB_MESSAGES, LAST_ERROR, PASSED_ON } from "../catalog/job_messages/rows.ts";
import type { JobLog, JobMessage } from "../model/job_log.ts";
import type { LogLine } from "../model/nccl_log.ts";
import { NcclLogReader } from "./nccl_log/reader.ts";

const ROWS = new PatternIndex(JOB_MESSAGES);

const [MAX_LINE, MAX_KEPT_LINE] = [2000, 400];

/** Each rank of a very large job can have a few. Later ones only echo these. */
const MAX_MESSAGES = 100_000;

/** PyTorch's label, or mpirun's. */
const RANK = /\[rank(\d{1,7})\]:|\[\d+,(\d{1,7})\]<std/;
const TASK = /^ *(\d{1,7}): /;
/** As NCCL and nccl-tests sign their lines. */
const NCCL_HOST = /([\w.-]{1,253}):(?:\d+:\d+ \[\d+\]| Test \w+ failure) /;

/** What else stands beside `Last error:`. */
const NOT_A_WARNING = /^$|\bnccl(?:\w+Error|Invalid\w+):|NCCL error|Exception raised|frame #/;

const MAY_BE_EXCEPTION = /Error|Exception|what\(\)/;
const SUMMARY_FIELD = /\b(host|rank|exitcode) +: (\S+)(?: \((?:local_rank|pid): (\d+)\))?/;

/** Memory grows with the number of ranks, and not with the length of the log. */
export class JobLogReader extends NcclLogReader implements JobLog {
  readonly messages: JobMessage[] = [];
  readonly lineCounts = new Map<string, number>();
  readonly #seen = new Set<string>();
  /** The ranks whose next line is NCCL's last warning, each with its prefix. */
  readonly #awaitingError = new Map<number | null, string>();
  #previous?: LogLine;
  /** The ranks whose next exception Python has called ignored. */
  readonly #ignoring = new Set<number | null>();
  /** The entry of torchrun's summary that each of Slurm's tasks is printing. */
  readonly #entries = new Map<number | null, Record<string, string | undefined>>();

  override add(file: string, number: number, whole: string): boolean {
    const isOfNccl = super.add(file, number, whole);
    if (whole !== "") this.lineCounts.set(file, number);
    // One of NCCL's INFO lines says why a connection was closed, and is a row like any other.
    const isRead = isOfNccl && !(whole.includes("by localRank") && whole.includes("NCCL INFO "));
    if (!isRead && this.messages.length < MAX_MESSAGES) this.#readOther(file, number, whole);
    return isOfNccl;
  }

  #readOther(file: string, number: number, whole: string): void {
    const line = { file, number, text: whole.slice(0, MAX_LINE) };
    this.#readLastError(line);
    const text = this.#summaryEntry(line.text) ?? line.text;
    const [found] = ROWS.mayMatch(text) ? ROWS.matches(text) : [];
    if (found) this.#keep(found.row, found.match.groups, line);
    else if (MAY_BE_EXCEPTION.test(text)) this.#readException(line);
  }

  /** Log viewers can list the lines in reverse, so the warning may stand on either side. */
  #readLastError(line: LogLine): void {
    const { text } = line;
    const keep = (prefix: string, it: LogLine) => {
      const quoted = it.text.slice(it.text.startsWith(prefix) ? prefix.length : 0).trim();
      if (!NOT_A_WARNING.test(quoted)) this.#keep(LAST_ERROR, { quoted }, it);
    };
    const prefix = this.#awaitingError.size > 0 ? this.#awaitingError.get(rankOf(text)) : undefined;
    if (prefix !== undefined) {
      this.#awaitingError.delete(rankOf(text));
      keep(prefix, line);
    }
    const match = LAST_ERROR.pattern.exec(text);
    if (match) {
      const end = match.index + match[0].length;
      if (end < text.length) keep(text.slice(0, end), line);
      else {
        this.#awaitingError.set(rankOf(text), text.slice(0, match.index));
        if (this.#previous && rankOf(this.#previous.text) === rankOf(text)) {
          keep(text.slice(0, match.index), this.#previous);
        }
      }
    }
    this.#previous = line;
  }

  /** At the last field of an entry, gives the whole entry as one line. */
  #summaryEntry(text: string): string | undefined {
    const [, field, value, inBrackets] = text.includes(" : ") && SUMMARY_FIELD.exec(text) || [];
    if (!field) return undefined;
    const entry = this.#entries.get(taskOf(text)) ?? {};
    this.#entries.set(taskOf(text), field === "exitcode" ? {} : entry);
    if (field === "host") entry.host = value;
    if (field === "rank") [entry.rank, entry.localRank] = [value, inBrackets];
    if (field !== "exitcode" || !entry.rank) return undefined;
    return `failed (exitcode: ${value}) local_rank: ${entry.localRank} (pid: ${inBrackets}) ` +
      `rank ${entry.rank} on ${entry.host ?? ""}`;
  }

  #readException(line: LogLine): void {
    const { text } = line;
    if (text.includes("Exception ignored")) return void this.#ignoring.add(rankOf(text));
    const values = EXCEPTION.pattern.exec(text)?.groups;
    if (!values || this.#ignoring.delete(rankOf(text))) return;
    this.#keep(PASSED_ON.pattern.test(text) ? PASSED_ON : EXCEPTION, values, line);
  }

  #keep(row: JobMessageRow, values: JobMessage["values"] = {}, line: LogLine): void {
    const rank = parseCount(values.rank) ?? rankOf(line.text);
    const task = parseCount(values.task) ?? taskOf(line.text);
    const host = values.host ?? NCCL_HOST.exec(line.text)?.[1] ?? null;
    const { groupRank, group, pid, left, quoted, text = quoted } = values;
    const kindOfText = text?.replace(/\d+/g, "").slice(0, 60);
    const key = [row.id, rank, task, host, groupRank, group, pid, left, kindOfText].join();
    if (this.#seen.has(key)) return;
    this.#seen.add(copyOf(key));
    const kept = { ...line, text: line.text.trim().slice(0, MAX_KEPT_LINE) };
    this.messages.push({
      row,
      ...structuredClone({ values: { ...values }, rank, task, host, line: kept }),
    });
  }
}

function rankOf(text: string): number | null {
  const [, ofTorch, ofMpi] = RANK.exec(text) ?? [];
  return parseCount(ofTorch ?? ofMpi);
}

const taskOf = (text: string) => parseCount(TASK.exec(text)?.[1]);
