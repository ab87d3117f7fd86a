/** Chooses the findings that are worth an alert, so that one fault gives one alert. */
import type { Finding, Judgement } from "../../analysis/finding.ts";
import { sortBy } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";

/** A GPU that fails one of these gives the other checks no readings. */
const BLOCKING_CHECKS = ["driver", "gpu-lost", "gpu-hang", "fabric"];

/** It comes and goes with the load, so it must not take the place of a lasting fault. */
const INTERMITTENT_CHECK = "gpu-throttle";

export interface Problem {
  readonly check: string;
  readonly status: Finding["status"];
  /** `GPU3` or `GPU[0-7]`; `null` for the node as a whole. */
  readonly device: string | null;
}

/** One for each status and set of devices. For the node as a whole, one for each check. */
export function problemsOf({ findings, verdict }: Judgement): Problem[] {
  const worthAlert = [
    ...findings.filter(({ status }) => status === "fail" || status === "warn"),
    // Beside a failure, most missing evidence is a result of that failure.
    ...verdict === "unknown" ? unexplainedUnknowns(findings) : [],
  ];
  const problems = sortBy(worthAlert, ({ check }) => [check === INTERMITTENT_CHECK ? 1 : 0])
    .map(({ check, status, affects }) => ({ check, status, device: foldNames(affects) || null }));
  const alike = Map.groupBy(problems, (it) => `${it.status} ${it.device ?? it.check}`);
  return [...alike.values()].flatMap((all) => all.slice(0, 1));
}

/** Those that stand in the way of a pass, and do not follow from a silenced fault. */
function unexplainedUnknowns(findings: readonly Finding[]): Finding[] {
  const unknowns = findings.filter(({ status, isMinor }) => status === "unknown" && !isMinor);
  const blocked = findings.filter(({ silenced, check }) =>
    silenced && BLOCKING_CHECKS.includes(check)
  ).flatMap(({ affects }) => affects);
  const explained = unknowns.filter(({ affects }) =>
    affects.length > 0 && affects.every((name) => blocked.includes(name))
  );
  // The neighbours of a lost GPU see their links to it as down.
  const isAtNeighbour = ({ check, isSuspicion }: Finding) =>
    isSuspicion && explained.some((it) => it.check === check);
  return unknowns.filter((it) => !explained.includes(it) && !isAtNeighbour(it));
}
