/** Hints at where a failure began, when the log has only the errors that followed from it. */
import { unique } from "../../base/lists.ts";
import { listed } from "../../base/words.ts";
import type { JobMessage } from "../../model/job_log.ts";
import { type Cause, MAX_LISTED } from "./cause.ts";
import { describePlace, NOWHERE, type Places } from "./places.ts";

/** When most ranks print only echoes, the failure probably began in a rank that printed none. */
export function causeOfSilence(messages: readonly JobMessage[], places: Places): Cause | null {
  const echoes = messages.filter(({ row, rank, values }) =>
    row.role === "echo" && rank !== null && !values.pid
  );
  const echoingRanks = new Set(echoes.map(({ rank }) => rank));
  const silent = places.ranks.filter((rank) => !echoingRanks.has(rank));
  if (silent.length === 0 || silent.length > echoingRanks.size) return null;
  const reason = "the other ranks lost it or waited for it, and it printed no error";
  const suspects = silent.slice(0, MAX_LISTED).map((rank) => ({ ...places.ofRank(rank), reason }));
  return {
    check: "job-failure",
    status: "fail",
    isFatal: true,
    origin: "unknown",
    action: "none",
    message: `${listed(suspects.map(describePlace))}: ${reason}, so it probably began there`,
    fix: "it hung, or was ended before it could print; look at its last output",
    lines: [echoes[0]?.line],
    suspects,
  };
}

const departuresIn = (messages: readonly JobMessage[]) =>
  messages.filter(({ row }) => row.id === "local-rank-left");

/**
 * Adds the first rank to disconnect, to a cause without suspects. NCCL logs every rank that does.
 */
export function withLocalRankThatLeft(cause: Cause, messages: readonly JobMessage[]): Cause {
  const [first] = departuresIn(messages);
  if (!first || cause.suspects?.length !== 0 || cause.origin === "scheduler") return cause;
  const reason = `local rank ${first.values.left} left first`;
  return {
    ...cause,
    message: `${cause.message}; ${first.host ? `on ${first.host}, ` : ""}${reason}`,
    lines: [...cause.lines, first.line],
    suspects: [{ ...NOWHERE, host: first.host, reason }],
  };
}

/** Ranks also disconnect at a normal end, so this is only a note. */
export function causeOfLeaving(messages: readonly JobMessage[]): Cause[] {
  const [first] = departuresIn(messages);
  if (!first || unique(departuresIn(messages).map(({ values }) => values.left)).length > 1) {
    return [];
  }
  return [{
    check: "job-failure",
    status: "info",
    origin: "unknown",
    message:
      `${first.host ? `on ${first.host}, ` : ""}local rank ${first.values.left} left first, ` +
      "as one also does at a normal end",
    fix: "if the job died, add the earlier part of the log, with that rank's output",
    lines: [first.line],
  }];
}
