import { InputError, NoAnswer, within } from "../../base/errors.ts";
import { foldNames } from "../../base/words.ts";
import {
  chooseTargets,
  overrideFor,
  parseTargets,
  type Request,
  targetName,
} from "../../analysis/arch.ts";
import { formatToolkit, parseToolkit } from "../../catalog/cuda_targets.ts";
import { mayBeNvidia } from "../../model/devices.ts";
import { ARCH_FORMATS } from "../../report/arch.ts";
import type { Answer } from "../../schema/answers.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../load.ts";
import { jsonOr, type Outcome, remark } from "../output.ts";

const HINT = "name the targets, or set CUDA_COMPUTE_CAP (such as 90) for a container build";

export async function run(args: Arguments): Promise<Outcome> {
  const toolkit = args.parsed("cuda-version", "a CUDA version", parseToolkit);
  const options = { portable: args.has("portable"), ptx: args.has("ptx"), toolkit };
  const targets = chooseTargets(await requestsOf(args), options);
  targets.remarks.forEach(remark);
  const flags = ARCH_FORMATS[args.text("format") ?? "sm"]?.(targets) ?? "";
  const json = (): Answer<"arch"> => ({
    targets: targets.binaries.map(targetName),
    ptx: targets.ptx === null ? null : `compute_${targets.ptx}`,
    flags,
    min_cuda_version: targets.toolkit === null ? null : formatToolkit(targets.toolkit),
  });
  return { output: jsonOr(args, json, `${flags}\n`) };
}

async function requestsOf(args: Arguments): Promise<Request[]> {
  const file = args.text("file");
  if (file === null && args.has("override")) {
    throw new InputError("--override needs --file, to match against");
  }
  const given = args.operands.flatMap(parseTargets);
  const overridden = overrideFor(file ?? "", args.all("override"));
  if (overridden || given.length > 0) return overridden ?? given;

  const variable = args.has("from") || args.has("demo")
    ? ""
    : Deno.env.get("CUDA_COMPUTE_CAP") ?? "";
  const preset = await within("CUDA_COMPUTE_CAP", () => parseTargets(variable));
  if (preset.length > 0) return preset;

  const gpus = (await loadTopology(args)).machine.devices.filter(mayBeNvidia);
  if (gpus.length === 0) throw new NoAnswer(`there is no NVIDIA GPU to build for; ${HINT}`);
  const unknown = gpus.filter(({ gpu }) => gpu?.capability === null).map(({ name }) => name);
  if (unknown.length > 0) {
    throw new NoAnswer(
      `the compute capability of ${foldNames(unknown)} is unknown without the driver; ${HINT}`,
    );
  }
  return gpus.map(({ gpu }) => ({ capability: gpu?.capability ?? 0, suffix: null }));
}
