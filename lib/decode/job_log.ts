/** Reads a job's log: NCCL's own lines, and the messages of other libraries and launchers. */
import { PatternIndex } from "../base/pattern_index.ts";
import { copyString } from "../base/strings.ts";
import { parseCount } from "../base/units.ts";
import type { JobMessageRow } from "../catalog/job_messages/job_message.ts";
import {
  EXCEPTION,
  FORWARDED_EXCEPTION,
  JOB_MESSAGES,
  LAST_ERROR,
} from "../catalog/job_messages/rows.ts";
import type { JobLog, JobMessage } from "../model/job_log.ts";
import type { LogLine } from "../model/nccl_log.ts";
import { type LineKind, NcclLogReader } from "./nccl_log/reader.ts";

const ROWS = new PatternIndex(JOB_MESSAGES);

const MAX_LINE = 2000;
const MAX_KEPT_LINE = 400;

/** Two messages are the same if this many characters of their texts agree, apart from numbers. */
const COMPARED_CHARACTERS = 60;

/** Enough for a few messages from each rank of a very large job. Later ones are consequences. */
const MAX_MESSAGES = 100_000;

/** The rank label that PyTorch or mpirun puts before a line. */
const RANK = /\[rank(\d{1,7})\]:|\[\d+,(\d{1,7})\]<std/;
/** The task label of `srun --label`. */
const TASK = /^ *(\d{1,7}): /;
/** The host name in the lines of NCCL and nccl-tests. */
const NCCL_HOST = /([\w.-]{1,253}):(?:\d+:\d+ \[\d+\]| Test \w+ failure) /;

/** The lines next to PyTorch's `Last error:` that are not the NCCL warning which it quotes. */
const NOT_A_WARNING = /^$|\bnccl(?:\w+Error|Invalid\w+):|NCCL error|Exception raised|frame #/;

const MAY_BE_EXCEPTION = /Error|Exception|what\(\)/;
const SUMMARY_FIELD = /\b(host|rank|exitcode) +: (\S+)(?: \((?:local_rank|pid): (\d+)\))?/;

/** Memory grows with the number of ranks, and not with the length of the log. */
export class JobLogReader extends NcclLogReader implements JobLog {
  readonly messages: JobMessage[] = [];
  readonly lineCounts = new Map<string, number>();
  readonly #messageKeys = new Set<string>();
  /** The ranks that have just printed `Last error:`, each with the prefix of that line. */
  readonly #awaitingError = new Map<number | null, string>();
  #previous?: LogLine;
  /** The ranks that have just printed Python's "Exception ignored". */
  readonly #ranksIgnoringException = new Set<number | null>();
  /** For each Slurm task, the fields so far of the current entry in torchrun's failure summary. */
  readonly #summaryEntries = new Map<number | null, Record<string, string | undefined>>();

  override add(file: string, number: number, fullText: string): LineKind {
    const kind = super.add(file, number, fullText);
    if (fullText !== "") this.lineCounts.set(file, number);
    // The INFO line that says why a connection was closed is matched against the message rows too.
    const mayBeMessage = kind === "other" || (kind === "info" && fullText.includes("by localRank"));
    if (mayBeMessage && this.messages.length < MAX_MESSAGES) {
      this.#readMessage(file, number, fullText);
    }
    return kind;
  }

  #readMessage(file: string, number: number, fullText: string): void {
    const line = { file, number, text: fullText.slice(0, MAX_LINE) };
    this.#readLastError(line);
    const text = this.#summaryEntry(line.text) ?? line.text;
    const [first] = ROWS.mayMatch(text) ? ROWS.matches(text) : [];
    if (first) this.#keep(first.row, first.match.groups, line);
    else if (MAY_BE_EXCEPTION.test(text)) this.#readException(line);
  }

  /**
   * Keeps the NCCL warning that PyTorch quotes after `Last error:`. Log viewers can list lines in
   * reverse, so the line before it is tried as well.
   */
  #readLastError(line: LogLine): void {
    const { text } = line;
    const prefix = this.#awaitingError.size > 0 ? this.#awaitingError.get(rankOf(text)) : undefined;
    if (prefix !== undefined) {
      this.#awaitingError.delete(rankOf(text));
      this.#keepQuotedWarning(prefix, line);
    }
    const match = LAST_ERROR.pattern.exec(text);
    if (match) {
      const end = match.index + match[0].length;
      if (end < text.length) this.#keepQuotedWarning(text.slice(0, end), line);
      else {
        this.#awaitingError.set(rankOf(text), text.slice(0, match.index));
        if (this.#previous && rankOf(this.#previous.text) === rankOf(text)) {
          this.#keepQuotedWarning(text.slice(0, match.index), this.#previous);
        }
      }
    }
    this.#previous = line;
  }

  #keepQuotedWarning(prefix: string, line: LogLine): void {
    const quoted = line.text.slice(line.text.startsWith(prefix) ? prefix.length : 0).trim();
    if (!NOT_A_WARNING.test(quoted)) this.#keep(LAST_ERROR, { quoted }, line);
  }

  /**
   * Collects the fields of torchrun's summary, and returns an entry as one line at its last field.
   */
  #summaryEntry(text: string): string | undefined {
    const [, field, value, inBrackets] = SUMMARY_FIELD.exec(text) ?? [];
    if (!field) return undefined;
    const entry = this.#summaryEntries.get(taskOf(text)) ?? {};
    this.#summaryEntries.set(taskOf(text), field === "exitcode" ? {} : entry);
    if (field === "host") entry.host = value;
    if (field === "rank") [entry.rank, entry.localRank] = [value, inBrackets];
    if (field !== "exitcode" || !entry.rank) return undefined;
    return `failed (exitcode: ${value}) local_rank: ${entry.localRank} (pid: ${inBrackets}) ` +
      `rank ${entry.rank} on ${entry.host ?? ""}`;
  }

  #readException(line: LogLine): void {
    const { text } = line;
    if (text.includes("Exception ignored")) {
      return void this.#ranksIgnoringException.add(rankOf(text));
    }
    const values = EXCEPTION.pattern.exec(text)?.groups;
    if (!values || this.#ranksIgnoringException.delete(rankOf(text))) return;
    this.#keep(
      FORWARDED_EXCEPTION.pattern.test(text) ? FORWARDED_EXCEPTION : EXCEPTION,
      values,
      line,
    );
  }

  #keep(row: JobMessageRow, values: JobMessage["values"] = {}, line: LogLine): void {
    const rank = parseCount(values.rank) ?? rankOf(line.text);
    const task = parseCount(values.task) ?? taskOf(line.text);
    const host = values.host ?? NCCL_HOST.exec(line.text)?.[1] ?? null;
    const { groupRank, group, pid, left, quoted, text = quoted } = values;
    const textWithoutNumbers = text?.replace(/\d+/g, "").slice(0, COMPARED_CHARACTERS);
    const key = [row.id, rank, task, host, groupRank, group, pid, left, textWithoutNumbers].join();
    if (this.#messageKeys.has(key)) return;
    this.#messageKeys.add(copyString(key));
    const kept = { ...line, text: line.text.trim().slice(0, MAX_KEPT_LINE) };
    // The clone copies the strings, which would otherwise keep whole chunks of the file in memory.
    this.messages.push({
      row,
      ...structuredClone({ values: { ...values }, rank, task, host, line: kept }),
    });
  }
}

function rankOf(text: string): number | null {
  const [, torchRank, mpiRank] = RANK.exec(text) ?? [];
  return parseCount(torchRank ?? mpiRank);
}

const taskOf = (text: string) => parseCount(TASK.exec(text)?.[1]);
