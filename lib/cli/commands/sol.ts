import { InputError, NoAnswer, quote, within } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { parseDuration, round } from "../../base/units.ts";
import { listed } from "../../base/words.ts";
import { whyUnusable } from "../../analysis/collectives/ceiling.ts";
import { gradeRun } from "../../analysis/collectives/log.ts";
import { type Grade, grade, limitOf } from "../../analysis/collectives/sol.ts";
import { type Collective, COLLECTIVES, findCollective } from "../../catalog/collectives.ts";
import { computeGpus } from "../../model/devices.ts";
import { findGpus } from "../../model/lookup.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import { logJson, solJson } from "../../report/json/speed.ts";
import { logText, solText } from "../../report/text/speed.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";
import { readInput } from "../../input/open/read_file.ts";

export function run(args: Arguments): Promise<Outcome> {
  args.exclude("log", "size", "time", "nodes");
  const path = args.text("log");
  return path === null ? runAlone(args) : runOnLog(args, path);
}

async function runAlone(args: Arguments): Promise<Outcome> {
  const collective = collectiveNamed(args.text("collective") ?? "all-reduce");
  const [bytes, nodes, least] = [
    args.bytes("size"),
    args.count("nodes") ?? 1,
    args.amount("min-percent"),
  ];
  const time = args.parsed(
    "time",
    "a time such as 5ms or 2500us",
    (text) => parseDuration(text) || null,
  );
  if (time !== null && bytes === null) throw new InputError("--time needs --size");
  if (least !== null && time === null) throw new InputError("--min-percent needs --time or --log");

  const topology = await loadTopology(args);
  const gpus = chosenGpus(args, topology.machine) ?? usableGpus(topology.machine);
  const limit = limitOf(topology, gpus, collective, nodes);
  const graded = bytes === null || time === null ? null : grade(limit, bytes, time);
  return {
    output: jsonOr(
      args,
      () => solJson(limit, bytes, time),
      (width) => solText(limit, bytes, time, width),
    ),
    exitCode: least === null || reaches(least, collective, graded) ? 0 : 1,
  };
}

async function runOnLog(args: Arguments, path: string): Promise<Outcome> {
  const { decodeNcclTests } = await import("../../decode/tools/nccl_tests.ts");
  const [name, least] = [args.text("collective"), args.amount("min-percent")];
  const collective = name === null ? null : collectiveNamed(name);
  const logged = await within(path, async () => decodeNcclTests(await readInput(path)));
  const topology = await loadTopology(args);
  const gpus = chosenGpus(args, topology.machine);
  const runs = await within(
    path,
    () => logged.map((run) => gradeRun(topology, run, { collective, gpus })),
  );
  const [first] = runs;
  if (!first) throw new InputError(`${path}: there is no test in it`);

  const failed = runs.filter(({ collective, limit, best, wrongValues }) =>
    least !== null &&
    !reaches(
      least,
      collective,
      limit && grade(limit, best.sizeBytes, best.microseconds),
      wrongValues,
    )
  );
  return {
    output: jsonOr(args, () => logJson(first, runs), (width) => logText(runs, width)),
    exitCode: failed.length > 0 ? 1 : 0,
  };
}

/** Says why not on stderr. A result that cannot be graded or believed does not pass. */
function reaches(
  least: number,
  { name }: Collective,
  graded: Grade | null,
  wrongValues = 0,
): boolean {
  const fall = (reason: string) => {
    remark(`${name} ${reason}`);
    return false;
  };
  if (graded === null) return fall("has no ceiling to be compared with");
  if (wrongValues > 0) return fall("gave wrong values");
  if (graded.isImpossible) return fall("is faster than this machine can be");
  return graded.percent >= least ||
    fall(`reached ${round(graded.percent, 1)}% of the ceiling, below ${least}%`);
}

function collectiveNamed(name: string): Collective {
  const found = findCollective(name);
  if (found) return found;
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
  const all = computeGpus(machine);
  for (const gpu of all.filter(whyUnusable)) {
    remark(`${gpu.name} ${whyUnusable(gpu)}, and is left out`);
  }
  const gpus = all.filter((gpu) => !whyUnusable(gpu));
  if (gpus.length === 0) {
    throw new NoAnswer("there is no GPU to use here; for another machine, give --from");
  }
  return gpus;
}
