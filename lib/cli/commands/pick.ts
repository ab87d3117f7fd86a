/** `topo pick`: the best GPUs for a job, with their NICs and CPUs. */
import { InputError } from "../../base/errors.ts";
import { accessibleGpus, gpusOfJob } from "../../analysis/placement/environment.ts";
import { pickGpus, pickGroups, unfitGpus } from "../../analysis/placement/pick.ts";
import { environment } from "../../capture/environment.ts";
import { computeGpus } from "../../model/devices.ts";
import { findGpus } from "../../model/lookup.ts";
import { pickJson, pickText } from "../../report/placement.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome, type Text } from "../output.ts";
import { policyOf } from "../policy_option.ts";
import { remark } from "../streams.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const count = args.count("count");
  if (count === null) throw new InputError("say how many GPUs: topo pick -n 4");
  const policy = await policyOf(args);
  const topology = await loadTopology(args);
  const { machine } = topology;
  const among = args.parsed("among", "a list of GPUs", (list) => findGpus(machine, list));
  const visible = gpusOfJob(machine, args.isLive ? environment() : {});
  const withheld = accessibleGpus(machine).filter((gpu) => !visible.includes(gpu));
  const offered = among ?? computeGpus(machine);
  const groups = args.count("groups");
  const choice = groups === null
    ? pickGpus(topology, offered, count, withheld, policy)
    : pickGroups(topology, offered, count, groups, withheld, policy);
  const whyUnfit = unfitGpus(topology, policy);
  for (const gpu of offered.filter((it) => whyUnfit(it) && it.gpu.state !== "hidden")) {
    remark(`${gpu.name} ${whyUnfit(gpu)}, and is left out`);
  }
  const json = () => pickJson(machine, choice, policy);
  const text: Text = (width, commandWidth) =>
    pickText(machine, choice, policy, width, commandWidth);
  return { output: jsonOr(args, json, text) };
}
