/** Compares the ranks of one process group after PyTorch's watchdog has timed out. */
import { minBy, present, range, unique } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import type { JobMessage } from "../../model/job_log.ts";
import { type Cause, MAX_LISTED, type Suspect } from "./cause.ts";
import type { Job } from "./job.ts";
import type { Places } from "./places.ts";

/** In these operations, the ranks can correctly differ in the size or the kind of their call. */
const MAY_DIFFER = /ALLTOALL|COALESCED|SEND|RECV|^GATHER|^SCATTER/;

const FATAL = { check: "job-failure", status: "fail", isFatal: true, action: "none" } as const;

const DUMP_STACKS = "look at its last output, and at its stack with `py-spy dump`; " +
  "give --from the nodes' snapshots to see whether its GPU failed";

/** Old releases print only the rank within the group. */
const rankOf = ({ rank, values }: JobMessage) => rank ?? Number(values.groupRank);

function nameRanks(ranks: readonly number[]): string {
  if (ranks.length > MAX_LISTED) return counted(ranks.length, "rank");
  return `${ranks.length === 1 ? "rank" : "ranks"} ${listed(ranks.toSorted((a, b) => a - b))}`;
}

function suspectsOf(places: Places, ranks: readonly number[], reason: string): Suspect[] {
  return ranks.slice(0, MAX_LISTED).map((rank) => ({ ...places.ofRank(rank), reason }));
}

/** `waiting` are the timeouts in the collective with this sequence number. */
function causeOfMismatch(
  number: string,
  waiting: readonly JobMessage[],
  places: Places,
): Cause | null {
  const calls = groupByCall(waiting);
  const [majority = [], ...others] = calls;
  if (others.length === 0) return null;
  const differInKind = others.some(([it]) => it?.values.kind !== majority[0]?.values.kind);
  const minority = others.filter(({ length }) => length < majority.length).flat();
  return {
    ...FATAL,
    origin: "program",
    message: `the ranks called collective ${number} with different ` +
      `${differInKind ? "operations" : "sizes"}, which is a bug in the program`,
    fix: "make every rank of the group call the same collectives, with the same sizes",
    lines: calls.map(([it]) => it?.line),
    suspects: suspectsOf(places, minority.map(rankOf), "it made another call than most"),
  };
}

export function causeOfTimeout(job: Job, places: Places): Cause | null {
  const { waiting, progress } = firstGroupToTimeOut(job.log.messages);
  const [first] = waiting;
  if (!first) return null;
  const { number = "", kind = "" } = first.values;
  const inFirstCall = waiting.filter(({ values }) => values.number === number);
  const mismatch = causeOfMismatch(number, inFirstCall, places);
  if (mismatch) return mismatch;

  const call = `collective ${number} (${kind})`.replace("  ", " ");
  const timedOut = `${call} timed out on ${nameRanks(unique(waiting.map(rankOf)))}`;
  const arrived = new Set(waiting.map(rankOf));
  const behind = progress.filter((it) =>
    Number(it.values.enqueued) < Number(number) && !arrived.has(rankOf(it))
  );
  if (behind.length > 0) {
    const ranks = unique(behind.map(rankOf));
    return {
      ...FATAL,
      origin: "unknown",
      message: `${timedOut}; ${nameRanks(ranks)} never arrived`,
      fix: DUMP_STACKS,
      lines: [first.line, behind[0]?.line],
      suspects: suspectsOf(places, ranks, "it never arrived"),
    };
  }

  const absent = absentRanks(job, places, [...waiting, ...progress]);
  if (absent.length > 0 && absent.length <= arrived.size + progress.length) {
    return {
      ...FATAL,
      origin: "unknown",
      summary: `${timedOut}; ${nameRanks(absent)} logged no timeout`,
      message:
        `${timedOut}; ${nameRanks(absent)} logged no timeout, which is a lead and no proof, ` +
        "as the log may be cut",
      fix: DUMP_STACKS,
      lines: [first.line],
      suspects: suspectsOf(places, absent, "it alone logged no timeout, which is only a lead"),
    };
  }

  const numbers = unique(waiting.map(({ values }) => Number(values.number)));
  const hasFinishedNone = progress.length > 0
    ? progress.every(({ values }) => values.completed === "-1")
    : numbers.every((it) => it === 1);
  if (hasFinishedNone) {
    return {
      ...FATAL,
      origin: "setup",
      action: "configure",
      message: `${timedOut}, and no collective of that group had ever finished`,
      fix: job.spansNodes
        ? "check the firewall, NCCL_SOCKET_IFNAME and NCCL_IB_HCA, and run nccl-tests on these hosts"
        : "if every rank called it, suspect ACS or the IOMMU: try NCCL_P2P_DISABLE=1, and run `sudo topo check`",
      lines: [first.line, progress[0]?.line],
    };
  }
  const earliest = minBy(waiting, ({ values }) => [Number(values.number)]);
  const areOutOfStep = numbers.length > 1 && hasDistinctRanks(waiting);
  return {
    ...FATAL,
    origin: areOutOfStep ? "program" : "unknown",
    message: areOutOfStep
      ? `the ranks timed out in different collectives (${
        listed(numbers.slice(0, MAX_LISTED))
      }), so they are out of step`
      : `${timedOut}, and the log does not show what they waited for`,
    summary: timedOut,
    fix: areOutOfStep
      ? "look for a call that only some ranks make, as with unequal numbers of batches"
      : "add the logs of all ranks, and give --from the nodes' snapshots; one slow rank is the usual reason",
    lines: unique([first.line, earliest?.line]),
  };
}

/**
 * The messages of the process group that timed out first. Sequence numbers compare only within a
 * group, and a rank's group is named by the progress line after its timeout.
 */
function firstGroupToTimeOut(messages: readonly JobMessage[]) {
  const keyOf = (it: JobMessage) => `${rankOf(it)} ${it.values.groupRank}`;
  const progress = messages.filter(({ row }) => row.id === "collective-progress");
  const groups = new Map(progress.toReversed().map((it) => [keyOf(it), it.values.group]));
  const timeouts = messages.filter(({ row }) => row.id === "collective-timeout");
  const group = timeouts[0] && groups.get(keyOf(timeouts[0]));
  return {
    waiting: timeouts.filter((it) =>
      (groups.get(keyOf(it)) ?? group) === group || group === undefined
    ),
    progress: progress.filter(({ values }) => group === undefined || values.group === group),
  };
}

/**
 * False when two messages have the same group rank, which means that they are of different groups.
 */
const hasDistinctRanks = (waiting: readonly JobMessage[]) =>
  unique(waiting.map(({ values }) => values.groupRank)).length === waiting.length;

/** The ranks by the call that they made, the commonest first. */
function groupByCall(waiting: readonly JobMessage[]): JobMessage[][] {
  const comparable = waiting.filter(({ values }) => !MAY_DIFFER.test(values.kind ?? ""));
  if (!hasDistinctRanks(comparable)) return [];
  return [...Map.groupBy(comparable, ({ values }) => `${values.kind} ${values.size}`).values()]
    .sort((a, b) => b.length - a.length);
}

/**
 * The ranks that logged nothing. Only the world group can be judged: others' members are unknown.
 */
function absentRanks({ ranks }: Job, places: Places, waiting: readonly JobMessage[]): number[] {
  if (waiting.some((it) => rankOf(it) !== Number(it.values.groupRank))) return [];
  const seen = new Set(waiting.map(rankOf));
  const highest = present([...seen, ...places.ranks, ranks && ranks - 1])
    .reduce((a, b) => Math.max(a, b), 0);
  return highest > 2 * seen.size ? [] : range(highest + 1).filter((rank) => !seen.has(rank));
}
