import { InputError } from "../../base/errors.ts";
import { gpuVariables, nicVariables } from "../../analysis/placement/environment.ts";
import { pickGpus } from "../../analysis/placement/pick.ts";
import { computeGpus } from "../../model/devices.ts";
import { findGpus } from "../../model/lookup.ts";
import { pickJson, pickText } from "../../report/placement.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../load.ts";
import { jsonOr, type Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const count = args.count("count");
  if (count === null) throw new InputError("say how many GPUs: topo pick -n 4");
  const topology = await loadTopology(args);
  const { machine } = topology;
  const among = args.parsed("among", "a list of GPUs", (list) => findGpus(machine, list));
  const choice = pickGpus(topology, among ?? computeGpus(machine), count);
  const json = () =>
    pickJson(choice, { ...gpuVariables(machine, choice.gpus), ...nicVariables(choice.nics) });
  return { output: jsonOr(args, json, (width) => pickText(choice, width)) };
}
