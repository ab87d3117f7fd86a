/** What is wrong with the way a job was started: its ranks, and its libraries. */
import { present, unique } from "../../base/lists.ts";
import { listed, sortNames } from "../../base/words.ts";
import { SHOWN_IN_INFO } from "../../catalog/nccl_warnings.ts";
import type { NcclProcess } from "../../model/nccl_log.ts";
import { type Cause, MAX_LISTED } from "./cause.ts";
import type { Job } from "./job.ts";

export function causesOfLaunch(job: Job): Cause[] {
  return [...loneRanks(job), ...mixedVersions(job)];
}

function loneRanks({ hosts, log, ranks }: Job): Cause[] {
  const members = log.processes.filter(({ memberships }) => memberships.size > 0);
  if (ranks !== 1 || members.length < 2) return [];
  return hosts.map((host) => ({
    check: "nccl-ranks",
    status: "fail",
    message:
      `${members.length} processes each ran as a job of one rank, and none talked to another`,
    fix:
      "build the program with MPI (MPI=1 for nccl-tests), or pass it the rank and the world size",
    host,
    lines: [[...host.processes[0]?.memberships.values() ?? []][0]?.line],
  }));
}

/** One process may load two libraries, as PyTorch and vLLM do. That is no mismatch. */
function mixedVersions({ hosts, log }: Job): Cause[] {
  const differInVersion = (processes: readonly NcclProcess[]) => {
    const [first, ...others] = processes.filter(({ versions }) => versions.size > 0);
    return others.some((it) => ![...it.versions.keys()].some((name) => first?.versions.has(name)));
  };
  if (!differInVersion(log.processes)) return [];
  const communicators = Map.groupBy(
    log.processes.flatMap((process) =>
      present([...process.memberships.values()].map(({ id }) => id)).map((id) => ({ id, process }))
    ),
    ({ id }) => id,
  );
  const isOneJob = [...communicators.values()].some((members) =>
    differInVersion(members.map((it) => it.process))
  );
  const lines = new Map(log.processes.flatMap(({ versions }) => [...versions]).reverse());
  const names = sortNames(unique(lines.keys()));
  return hosts.map((host) => ({
    ...SHOWN_IN_INFO.versions,
    status: isOneJob ? "fail" : "warn",
    message: `the ranks run different versions of NCCL: ${listed(names.slice(0, MAX_LISTED))}`,
    host,
    lines: names.map((name) => lines.get(name)),
  }));
}
