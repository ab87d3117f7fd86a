/** The JSON of `topo sol` and `topo bench`. */
import { round } from "../../base/units.ts";
import type { GradedRun, LoggedRun } from "../../analysis/collectives/grade_run.ts";
import { grade, type Limit, minMicroseconds } from "../../analysis/collectives/sol.ts";
import type { GradedCopy } from "../../analysis/copies.ts";
import type { GradedCopyRun } from "../../analysis/copy_log.ts";
import type { Answer, SolJson } from "../../schema/answers.ts";
import { causeJson } from "../explain.ts";
import { rate } from "./report.ts";

function peakJson(limit: Limit | null) {
  const [low, high] = limit?.typical ?? [];
  return {
    peak_gbytes_per_s: rate(limit?.peak),
    peak_bidirectional_gbytes_per_s: rate(limit && limit.peak * 2),
    bottleneck: limit?.bottleneck ?? null,
    typical_gbytes_per_s: low && high ? { low: round(low, 1), high: round(high, 1) } : null,
    nvls_limit_gbytes_per_s: rate(limit?.nvls?.limit),
  };
}

export function solJson(limit: Limit, bytes: number | null, microseconds: number | null): SolJson {
  const graded = bytes !== null && microseconds !== null && grade(limit, bytes, microseconds);
  return {
    collective: limit.collective.name,
    ranks: limit.ranks,
    nodes: limit.nodes,
    ...peakJson(limit),
    ...bytes !== null && { size_bytes: bytes, min_time_us: round(minMicroseconds(limit, bytes)) },
    ...graded && {
      time_us: microseconds,
      algbw_gbytes_per_s: round(graded.algbw),
      busbw_gbytes_per_s: round(graded.busbw),
      sol_percent: round(graded.percent, 1),
      impossible: graded.isImpossible,
      below_typical: graded.isBelowTypical,
    },
    upper_bound: limit.isBound,
    notes: [...limit.notes],
  };
}

function runJson({ collective, ranks, nodes, limit, best, notes }: GradedRun): SolJson {
  const ungraded = {
    collective: collective.name,
    ranks,
    nodes,
    ...peakJson(null),
    size_bytes: best.sizeBytes,
    min_time_us: null,
    time_us: best.microseconds,
    algbw_gbytes_per_s: round(best.algbw),
    busbw_gbytes_per_s: round(best.busbw),
    sol_percent: null,
  };
  return {
    ...limit ? solJson(limit, best.sizeBytes, best.microseconds) : ungraded,
    notes: [...notes],
  };
}

/** The first run's fields are repeated at the top level, for scripts that grade a single run. */
export function logJson(first: GradedRun, runs: readonly LoggedRun[]): Answer<"sol"> {
  const results = runs.map((run) => ({
    ...runJson(run),
    hosts: [...run.hosts],
    file: run.file,
    wrong_values: run.wrongValues,
    crashed: run.hasCrashed,
    collapsed_sizes: run.collapsed.map(({ sizeBytes }) => sizeBytes),
    causes: run.causes?.map(causeJson) ?? [],
    sizes: run.points.map(({ sizeBytes, microseconds, busbw }) => (
      { size_bytes: sizeBytes, time_us: microseconds, busbw_gbytes_per_s: round(busbw) }
    )),
  }));
  return { ...runJson(first), results };
}

export function copyRunJson(run: GradedCopyRun): Answer<"sol_copies">["copy_runs"][number] {
  return {
    tool: run.tool,
    file: run.file,
    matrices: run.matrices.map(({ name, isStaged, isSlowerThanStaged, copies }) => ({
      name,
      staged: isStaged,
      slower_than_staged: isSlowerThanStaged,
      results: copies.map(copyJson),
    })),
    impossible: run.isImpossible,
    notes: [...run.notes],
  };
}

export function copyJson(copy: GradedCopy): Answer<"bench">["results"][number] {
  return {
    kind: copy.kind,
    gpu: copy.gpu,
    peer: copy.peer,
    gbytes_per_s: rate(copy.gbytesPerSec),
    ceiling_gbytes_per_s: rate(copy.ceiling),
    percent: copy.percent === null ? null : round(copy.percent, 1),
    low: copy.isLow,
    problem: copy.problem,
    note: copy.note,
  };
}
