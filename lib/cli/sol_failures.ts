/**
 * Why `topo sol` exits 1 under `--min-percent` or `--strict`. Each function gives `null` for a
 * pass.
 */
import type { GradedRun } from "../analysis/collectives/grade_run.ts";
import { type Grade, grade, type Limit } from "../analysis/collectives/sol.ts";
import type { GradedCopyRun } from "../analysis/copy_log.ts";
import { minBy } from "../base/lists.ts";
import { round } from "../base/units.ts";

export interface Requirements {
  readonly minPercent: number | null;
  readonly isStrict: boolean;
}

export function gradeOfBest({ limit, best }: GradedRun): Grade | null {
  return limit && grade(limit, best.sizeBytes, best.microseconds);
}

/** A result that cannot be graded, or that is impossibly fast, does not pass. */
export function percentFailure(
  limit: Limit,
  graded: Grade | null,
  minPercent: number,
): string | null {
  const { name } = limit.collective;
  if (graded?.isImpossible) return `${name} is faster than this machine can be`;
  if (graded && graded.percent >= minPercent) return null;
  return limit.isBound || !graded
    ? `${name} cannot be judged without the machine that it ran on; give --from`
    : `${name} reached ${round(graded.percent, 1)}% of the ceiling, below ${minPercent}%`;
}

export function runFailure(run: GradedRun, { minPercent, isStrict }: Requirements): string | null {
  const { collective: { name }, limit, wrongValues, hasCrashed, collapsed } = run;
  if (minPercent === null && !isStrict) return null;
  if (hasCrashed) return `${name} failed before its end`;
  if (wrongValues > 0) return `${name} gave wrong values`;
  if (isStrict && collapsed.length > 0) return `${name} collapses at large sizes`;
  if (minPercent === null) return null;
  if (!limit) return `${name} has no ceiling to be compared with`;
  return percentFailure(limit, gradeOfBest(run), minPercent);
}

export function copyFailure(
  run: GradedCopyRun,
  { minPercent, isStrict }: Requirements,
): string | null {
  const { tool, matrices, isImpossible } = run;
  const copies = matrices.flatMap(({ isStaged, copies }) => isStaged ? [] : copies);
  if (isStrict && matrices.some((it) => it.isSlowerThanStaged)) {
    return `${tool} is slower with P2P than without`;
  }
  if (isStrict && copies.some(({ isLow }) => isLow)) {
    return `${tool} has a copy far below its siblings`;
  }
  if (minPercent === null) return null;
  if (isImpossible) return `${tool} is faster than this machine can be`;
  // A copy without a known ceiling sorts first, so it keeps the run from passing.
  const slowest = minBy(copies, ({ percent }) => [percent ?? -1])?.percent ?? null;
  if (slowest === null) {
    return `${tool} cannot be judged without the machine that it ran on; give --from`;
  }
  if (slowest >= minPercent) return null;
  return `a copy of ${tool} reached ${round(slowest, 1)}% of its ceiling, below ${minPercent}%`;
}
