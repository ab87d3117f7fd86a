/** Chooses the findings that are worth an alert, so that one fault gives one alert. */
import type { Finding, Judgement } from "../../analysis/finding.ts";
import { sortBy } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";

/** A GPU that fails one of these gives the other checks no readings. */
const BLOCKING_CHECKS = ["driver", "gpu-lost", "gpu-hang", "fabric"];

/**
 * Throttling comes and goes with the load, so its alert must not replace that of a lasting fault.
 */
const INTERMITTENT_CHECK = "gpu-throttle";

export interface Problem {
  readonly check: string;
  readonly status: Finding["status"];
  /** `GPU3` or `GPU[0-7]`; `null` for the node as a whole. */
  readonly device: string | null;
}

/** One problem for each status and set of devices. The node as a whole gets one for each check. */
export function problemsOf({ findings, verdict }: Judgement): Problem[] {
  const worthAlert = [
    ...findings.filter(({ status }) => status === "fail" || status === "warn"),
    // When a check has failed, most missing evidence is a result of that failure.
    ...verdict === "unknown" ? unexplainedUnknowns(findings) : [],
  ];
  const problems = sortBy(worthAlert, ({ check }) => [check === INTERMITTENT_CHECK ? 1 : 0])
    .map(({ check, status, affects }) => ({ check, status, device: foldNames(affects) || null }));
  const groups = Map.groupBy(problems, (it) => `${it.status} ${it.device ?? it.check}`);
  return [...groups.values()].flatMap(([first]) => first ?? []);
}

/** The unknown findings that prevent a pass, except those that a silenced fault has caused. */
function unexplainedUnknowns(findings: readonly Finding[]): Finding[] {
  const unknowns = findings.filter(({ status, isMinor }) => status === "unknown" && !isMinor);
  const blocked = findings.filter(({ silenced, check }) =>
    silenced && BLOCKING_CHECKS.includes(check)
  ).flatMap(({ affects }) => affects);
  return unknowns.filter(({ affects, waitsFor = affects }) =>
    waitsFor.length === 0 || !waitsFor.every((name) => blocked.includes(name))
  );
}
