/** Turns one message of a job's log into a cause, without comparing it with the other ranks. */
import { fillIn } from "../../base/pattern_index.ts";
import { EXCEPTION, LAST_ERROR } from "../../catalog/job_messages/rows.ts";
import type { JobMessage } from "../../model/job_log.ts";
import type { Cause } from "./cause.ts";
import { causeOfQuotedWarning, MAX_QUOTED_LENGTH } from "./errors.ts";
import type { Job } from "./job.ts";
import { describePlace, NOWHERE, type Places } from "./places.ts";

const SIGNALS: Readonly<Record<string, string>> = {
  1: "SIGHUP",
  2: "SIGINT",
  4: "SIGILL",
  6: "SIGABRT",
  7: "SIGBUS",
  8: "SIGFPE",
  11: "SIGSEGV",
  15: "SIGTERM",
};

export function causeOfMessage(message: JobMessage, { log }: Job, places: Places): Cause {
  const { row, line } = message;
  const signal = message.values.signal ?? "";
  const values = { ...message.values, signal: SIGNALS[signal] ?? signal };
  const place = row.role === "stop" ? NOWHERE : places.ofMessage(message);
  const meaning = fillIn(row.meaning, values) + addendum(message, log.messages);
  const who = describePlace(place);
  const isEcho = row.role === "echo";
  return {
    check: row.id === "nccl-raised" ? "nccl-error" : "job-failure",
    status: row.role === "warning" ? "warn" : "fail",
    key: row.id,
    message: who === ""
      ? meaning.replace(/^it(s?) /, (_, s) => s ? "a process's " : "a process ")
      : `${who}: ${meaning}`,
    fix: row.fix && fillIn(row.fix, values),
    action: row.action ?? "none",
    origin: row.origin,
    isFatal: row.role !== "warning",
    isEcho,
    isOwnException: row === EXCEPTION,
    excludesHost: row.excludesHost,
    lines: [line],
    suspects: who === "" || isEcho ? [] : [{ ...place, reason: meaning }],
  };
}

/** What another line adds to a message. */
function addendum({ row, values, rank }: JobMessage, messages: readonly JobMessage[]): string {
  const valuesOf = (id: string) => messages.find((it) => it.row.id === id)?.values;
  switch (row.id) {
    case "cuda-build-lacks-gpu": {
      const last = valuesOf("build-targets")?.targets?.match(/sm_\d+/g)?.at(-1);
      return last ? `; its targets end at ${last}` : "";
    }
    case "ras-out-of-step": {
      const { count, number } = valuesOf("ras-majority") ?? {};
      const side = Number(values.number) < Number(number) ? "behind" : "ahead of";
      return count ? `, ${side} the other ${count}` : "";
    }
    case "nccl-raised": {
      const last = messages.find((it) => it.row === LAST_ERROR && it.rank === rank)?.values.quoted;
      return last ? `: ${last.slice(0, MAX_QUOTED_LENGTH)}` : "";
    }
    default:
      return "";
  }
}

/** The cause in a fatal NCCL warning that the message quotes; `null` if it quotes none. */
export function causeOfQuote(message: JobMessage, places: Places): Cause | null {
  const { quoted } = message.values;
  const cause = quoted ? causeOfQuotedWarning(quoted) : null;
  if (!cause?.isFatal) return null;
  const place = places.ofMessage(message);
  const isPlaced = !cause.isEcho && describePlace(place) !== "";
  const suspects = isPlaced ? [{ ...place, reason: cause.message }] : [];
  return { ...cause, lines: [message.line], suspects };
}
