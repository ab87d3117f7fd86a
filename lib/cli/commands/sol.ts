/** `topo sol` (speed of light): the ceiling of a collective, and how near a measurement came. */
import { InputError, NoAnswer, quote, within } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { parseDuration } from "../../base/units.ts";
import { listed } from "../../base/words.ts";
import { whyUnusable } from "../../analysis/collectives/ceiling.ts";
import { type GradedRun, gradeRun, type LoggedRun } from "../../analysis/collectives/grade_run.ts";
import { grade, limitOf } from "../../analysis/collectives/sol.ts";
import { gradeCopyRun, type GradedCopyRun } from "../../analysis/copy_log.ts";
import { explain } from "../../analysis/explain/explain.ts";
import type { Topology } from "../../analysis/topology.ts";
import { present } from "../../base/lists.ts";
import { JobLogReader } from "../../decode/job_log.ts";
import { load } from "../../input/open/load.ts";
import { machineOf } from "../../input/open/load_machine.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import type { JobLog } from "../../model/job_log.ts";
import { plotSvg } from "../../report/draw/plot.ts";
import { type Collective, COLLECTIVES, findCollective } from "../../catalog/collectives.ts";
import { computeGpus } from "../../model/devices.ts";
import { findGpus } from "../../model/lookup.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import { copyRunJson, logJson, solJson } from "../../report/json/speed.ts";
import { copyRunText } from "../../report/text/bench.ts";
import { sections } from "../../report/text/lines.ts";
import { logText, solText } from "../../report/text/speed.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT } from "../exit_codes.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { copyFailure, gradeOfBest, percentFailure, runFailure } from "../sol_failures.ts";
import { remark } from "../streams.ts";

export function run(args: Arguments): Promise<Outcome> {
  args.refuseTogether("log", "size", "time");
  args.refuseTogether("json", "format");
  if (args.has("log")) return runOnLogs(args);
  if (args.has("strict") || args.text("format") === "svg") {
    throw new InputError(`${args.has("strict") ? "--strict" : "--format svg"} needs --log`);
  }
  return runWithoutLogs(args);
}

async function runWithoutLogs(args: Arguments): Promise<Outcome> {
  const collective = collectiveNamed(args.text("collective") ?? "all-reduce");
  const bytes = args.bytes("size");
  const nodes = args.count("nodes") ?? 1;
  const minPercent = args.positiveNumber("min-percent");
  const time = args.parsed(
    "time",
    "a time such as 5ms or 2500us",
    (text) => parseDuration(text) || null,
  );
  if (time !== null && bytes === null) throw new InputError("--time needs --size");
  if (minPercent !== null && time === null) {
    throw new InputError("--min-percent needs --time or --log");
  }

  const topology = await loadTopology(args);
  const gpus = chosenGpus(args, topology.machine) ?? usableGpus(topology.machine);
  const limit = limitOf(topology, { gpus, nodes }, collective);
  const graded = bytes === null || time === null ? null : grade(limit, bytes, time);
  return {
    output: jsonOr(
      args,
      () => solJson(limit, bytes, time),
      (width) => solText(limit, bytes, time, width),
    ),
    exitCode: reportFailures(
      minPercent === null ? [] : [percentFailure(limit, graded, minPercent)],
    ),
  };
}

async function runOnLogs(args: Arguments): Promise<Outcome> {
  const name = args.text("collective");
  const requirements = {
    minPercent: args.positiveNumber("min-percent"),
    isStrict: args.has("strict"),
  };
  const collective = name === null ? null : collectiveNamed(name);
  const topology = await loadTopology(args);
  const given = {
    collective,
    gpus: chosenGpus(args, topology.machine),
    nodes: args.count("nodes"),
  };
  const copies: GradedCopyRun[] = [];
  const runs: LoggedRun[] = [];
  for (const path of args.all("log")) {
    const file = nameOfPath(path);
    const jobLog = new JobLogReader();
    const { benchmarks, copyRuns, parts } = await load(path, {
      wanted: ["benchmarks", "copyRuns"],
      jobLog,
    });
    const pasted = parts.length > 0 ? [(await machineOf(parts, null)).topology] : [];
    copies.push(...copyRuns.map((run) => gradeCopyRun(file, run, [topology, ...pasted])));
    const graded = await within(
      file,
      () => benchmarks.map((run) => gradeRun(topology, run, given)),
    );
    const causes = graded.some(needsExplaining) ? causesIn(jobLog, topology) : null;
    runs.push(
      ...graded.map((run) => ({ ...run, file, causes: needsExplaining(run) ? causes : null })),
    );
  }
  const [first] = runs;
  if (!first && args.text("format") === "svg") {
    throw new InputError("--format svg plots only the output of nccl-tests");
  }

  const json = () => ({
    ...first && logJson(first, runs),
    ...copies.length > 0 && { copy_runs: copies.map(copyRunJson) },
  });
  const text = (width: number) =>
    sections(logText(runs, width), ...copies.map((run) => copyRunText(run, width)));
  return {
    output: args.text("format") === "svg" ? plotSvg(runs) : jsonOr(args, json, text),
    exitCode: reportFailures([
      ...runs.map((run) => runFailure(run, requirements)),
      ...copies.map((run) => copyFailure(run, requirements)),
    ]),
  };
}

/** A run without a typical range counts too, because it may be slow. */
function needsExplaining(run: GradedRun): boolean {
  const isUngraded = !run.limit?.typical;
  return isUngraded || run.hasCrashed || run.collapsed.length > 0 ||
    gradeOfBest(run)?.isBelowTypical === true;
}

function causesIn(log: JobLog, topology: Topology): LoggedRun["causes"] {
  const machines = [{ name: topology.machine.host.name ?? "", topology }];
  return log.processes.length > 0
    ? explain(log, machines).findings.filter(({ status }) => status !== "unknown")
    : null;
}

/** Prints each failure on stderr, and returns the exit code. */
function reportFailures(failures: readonly (string | null)[]): number {
  const messages = present(failures);
  messages.forEach(remark);
  return messages.length > 0 ? EXIT.no : EXIT.done;
}

function collectiveNamed(name: string): Collective {
  const collective = findCollective(name);
  if (collective) return collective;
  const names = COLLECTIVES.map(({ name }) => name);
  throw new InputError(
    `no collective ${quote(name)}${didYouMean(name, names)} Use ${listed(names, "or")}`,
  );
}

function chosenGpus(args: Arguments, machine: Machine): GpuDevice[] | null {
  const gpus = args.parsed("gpus", "a list of GPUs", (list) => findGpus(machine, list));
  const unusable = gpus?.find(whyUnusable);
  if (unusable) {
    throw new NoAnswer(`${unusable.name} ${whyUnusable(unusable)}, so it has no ceiling`);
  }
  return gpus;
}

function usableGpus(machine: Machine): GpuDevice[] {
  const candidates = computeGpus(machine);
  for (const gpu of candidates.filter(whyUnusable)) {
    remark(`${gpu.name} ${whyUnusable(gpu)}, and is left out`);
  }
  const gpus = candidates.filter((gpu) => !whyUnusable(gpu));
  if (gpus.length === 0) {
    throw new NoAnswer("there is no GPU to use here; for another machine, give --from");
  }
  return gpus;
}
