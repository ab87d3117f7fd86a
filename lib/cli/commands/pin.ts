/** `topo pin`: runs a command on the CPUs, memory and NICs near its GPUs. */
import { InputError, quote } from "../../base/errors.ts";
import { planPin } from "../../analysis/placement/pin.ts";
import { environment } from "../../capture/environment.ts";
import { allowedCpus, launch } from "../../capture/launch.ts";
import { findGpus } from "../../model/lookup.ts";
import { pinJson, pinText } from "../../report/placement.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome, type Text } from "../output.ts";
import { remark } from "../streams.ts";

/** The exit codes that a shell gives in these cases. */
const CANNOT_RUN = 126;
const NOT_FOUND = 127;

export async function run(args: Arguments): Promise<Outcome> {
  const command = args.operands;
  const isDry = args.has("dry-run");
  if (!isDry && command.length === 0) {
    throw new InputError("give the command to run: topo pin -- COMMAND");
  }
  if (!isDry && (args.has("json") || args.has("output"))) {
    throw new InputError("--json and -o need --dry-run; the command's own options go after --");
  }
  const topology = await loadTopology(args, { depth: "locality" });
  const gpus = args.parsed("gpu", "a GPU", (list) => findGpus(topology.machine, list)) ?? [];
  // This process's CPU affinity does not apply to a plan for another machine.
  const isForOtherMachine = isDry && !args.isLive;
  const plan = planPin(topology, {
    gpus,
    keepGpusVisible: args.has("all-gpus"),
    allowedCpus: isForOtherMachine ? null : allowedCpus(),
    environment: environment(),
  });
  plan.remarks.forEach(remark);
  if (isDry) {
    const text: Text = (_, commandWidth) => pinText(plan, command, commandWidth);
    return { output: jsonOr(args, () => pinJson(plan, command), text) };
  }

  // On success, `launch` replaces this process and does not return.
  const error = await launch(command, plan, remark);
  const isMissing = error === "ENOENT" || error === "ENOTDIR";
  remark(`cannot run ${quote(command[0] ?? "")}: ${isMissing ? "command not found" : error}`);
  return { output: "", exitCode: isMissing ? NOT_FOUND : CANNOT_RUN };
}
