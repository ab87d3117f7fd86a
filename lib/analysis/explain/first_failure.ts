/**
 * Finds the failure that ended a job among its echoes: the errors that it caused in other ranks.
 */
import { minBy, present, unique } from "../../base/lists.ts";
import type { JobMessage } from "../../model/job_log.ts";
import type { Cause } from "./cause.ts";
import type { Job } from "./job.ts";
import { causeOfLeaving, causeOfSilence, withLocalRankThatLeft } from "./leads.ts";
import { causeOfMessage, causeOfQuote } from "./message_causes.ts";
import type { Places } from "./places.ts";
import { causeOfTimeout } from "./timeouts.ts";

/** The kinds of evidence, from the strongest to the weakest. */
const WEIGHTS = [
  "hardware",
  "cause",
  "signal",
  // Weaker than a signal, since a NIC also gets no answer from a peer that has died.
  "network",
  "timeout",
  "error",
  // Libraries abort after an error that they have printed.
  "abort",
  // The job went on after it.
  "outlived",
  "silence",
  "exit",
  "echo",
] as const;
type Weight = typeof WEIGHTS[number];

interface Candidate {
  readonly weight: Weight;
  readonly cause: Cause;
}

/** Messages that say that a job was stopped but not why. The later one is the less informative. */
const WITHOUT_REASON = ["job-cancelled", "launcher-signalled"];

/** A job has survived an error when it prints this many more lines for each rank. */
const LINES_TO_SURVIVE = 200;

/**
 * The first failure, then the causes that do not follow from it. `ofNccl` are from NCCL's warnings.
 */
export function firstFailure(job: Job, places: Places, ofNccl: readonly Cause[]): Cause[] {
  const messages = withoutLauncherNoise(job.log.messages);
  const placed = ofNccl.map((cause) => {
    if (!cause.process || cause.isEcho) return cause;
    return { ...cause, suspects: [{ ...places.ofProcess(cause.process), reason: cause.message }] };
  });
  const candidates = [
    ...placed.filter(({ isFatal }) => isFatal).map((cause) => ({ weight: weightOf(cause), cause })),
    ...candidatesIn(messages, job, places),
  ];
  const first = stopFromOutside(messages, candidates, job, places) ?? likeliestOf(candidates, job);
  const keyOf = (cause?: Cause) => cause?.key ?? cause?.message;
  const warnings = messages.filter(({ row }) => row.role === "warning");
  return [
    ...first ? [withLocalRankThatLeft(first, messages)] : [],
    ...placed.filter((it) => it !== first && (!it.isFatal || keyOf(it) === keyOf(first))),
    ...warnings.map((it) => causeOfMessage(it, job, places)),
    ...first ? [] : causeOfLeaving(messages),
  ];
}

function candidatesIn(allMessages: readonly JobMessage[], job: Job, places: Places): Candidate[] {
  const isOutlived = outlivedTest(job, allMessages);
  const messages = allMessages.filter((it) => it.row.role !== "echo" || !isOutlived(it));
  const ranksWithErrors = new Set(present(messages.filter(isOwnError).map(({ rank }) => rank)));
  const weigh = (message: JobMessage, cause: Cause): Weight | null => {
    const { row: { role }, values: { signal = "" }, rank } = message;
    switch (role) {
      case "cause":
      case "error":
        if (isOutlived(message) && !cause.excludesHost) return "outlived";
        return role === "error" ? role : weightOf(cause);
      case "signal":
        if (rank !== null && ranksWithErrors.has(rank)) return "exit";
        return /^(?:6|SIGABRT|Aborted)/.test(signal) ? "abort" : role;
      case "exit":
      case "echo":
        return role;
      default:
        return null;
    }
  };
  const timeout = causeOfTimeout(job, places);
  const silence = causeOfSilence(messages, places);
  return present<Candidate>([
    timeout && { weight: "timeout", cause: timeout },
    silence && { weight: "silence", cause: silence },
    ...messages.map((message) => {
      const quoted = causeOfQuote(message, places);
      const cause = quoted ?? causeOfMessage(message, job, places);
      const weight = quoted ? weightOf(quoted) : weigh(message, cause);
      return weight && { weight, cause };
    }),
  ]);
}

const isTimeout = ({ row }: JobMessage) => row.id === "collective-timeout";

/** Whether a rank printed this error itself. A launcher's report of a rank has a pid. */
const isOwnError = (it: JobMessage) =>
  isTimeout(it) || (!it.values.pid && (it.row.role === "echo" || it.row.role === "error"));

function weightOf({ isEcho, excludesHost, origin }: Cause): Weight {
  if (isEcho) return "echo";
  if (excludesHost) return "hardware";
  return origin === "network" ? "network" : "cause";
}

function likeliestOf(candidates: readonly Candidate[], { log }: Job): Cause | undefined {
  const files = new Map([...log.lineCounts.keys()].map((file, at) => [file, at]));
  const best = minBy(candidates, ({ weight, cause: { lines, suspects } }) => {
    const { file = "", number = 0 } = present(lines).at(-1) ?? {};
    // A launcher's line names the rank, where the process's own line before it may not.
    const isEnd = weight === "signal" || weight === "abort" || weight === "exit";
    const lacksRank = isEnd && (suspects?.[0]?.rank ?? null) === null;
    return [WEIGHTS.indexOf(weight), Number(lacksRank), files.get(file) ?? 0, number];
  })?.cause;
  return best && candidates.every(({ weight }) => weight === "outlived")
    ? { ...best, status: "warn", isFatal: false, message: `${best.message}; the job went on` }
    : best;
}

/** The cause when the scheduler or a person ended a job that had not failed before. */
function stopFromOutside(
  messages: readonly JobMessage[],
  candidates: readonly Candidate[],
  job: Job,
  places: Places,
): Cause | undefined {
  const stops = messages.filter(({ row }) => row.role === "stop");
  const [first] = stops;
  if (!first) return undefined;
  const isEarlierFailure = ({ weight, cause }: Candidate) => {
    if (weight === "echo" || weight === "silence" || weight === "outlived") return false;
    const canFollowFromStop = weight === "signal" || weight === "exit";
    return weight === "hardware" ||
      present(cause.lines).some(({ file, number }) =>
        file === first.line.file ? number < first.line.number : !canFollowFromStop
      );
  };
  if (candidates.some(isEarlierFailure)) return undefined;
  const mostInformative = minBy(stops, ({ row }) => [WITHOUT_REASON.indexOf(row.id)]) ?? first;
  return causeOfMessage(mostInformative, job, places);
}

/**
 * torchrun reports a worker's end twice: at once, and in a summary that has the global rank. This
 * keeps only the summary, and drops that too where torchrun itself killed the worker.
 */
function withoutLauncherNoise(messages: readonly JobMessage[]): JobMessage[] {
  const keyOf = ({ task, values }: JobMessage) => `${task} ${values.pid}`;
  const signalled = new Set(messages.filter(({ row }) => row.id === "worker-signalled").map(keyOf));
  const inSummary = new Set(messages.filter(({ values }) => values.pid && values.rank).map(keyOf));
  return messages.filter((message) => {
    const { row, values } = message;
    if (!values.pid) return true;
    if (!values.rank) return !inSummary.has(keyOf(message));
    return !(row.id === "worker-killed" && signalled.has(keyOf(message)));
  });
}

/**
 * Returns a test of whether the job survived a message: many lines follow it before its file ends
 * or reports the end of a process.
 */
function outlivedTest({ log }: Job, messages: readonly JobMessage[]) {
  const isEnd = (message: JobMessage) =>
    isTimeout(message) || message.values.pid || message.values.task ||
    ["signal", "exit", "stop"].includes(message.row.role);
  const ends = Map.groupBy(messages.filter(isEnd), ({ line }) => line.file);
  const ranks = Math.max(unique(messages.map(({ rank }) => rank)).length, log.processes.length);
  return ({ line: { file, number } }: JobMessage) => {
    const next = ends.get(file)?.find(({ line }) => line.number >= number)?.line.number;
    return (next ?? log.lineCounts.get(file) ?? 0) - number > LINES_TO_SURVIVE * ranks;
  };
}
