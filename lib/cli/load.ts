/** Finds the machine that a command line asks about. */
import { InputError } from "../base/errors.ts";
import type { Topology } from "../analysis/topology.ts";
import { captureLive } from "../capture/live.ts";
import type { Arguments } from "./arguments.ts";
import type { Loaded } from "./interpret.ts";
import { showProgress } from "./output.ts";
import { orInputError } from "./system_errors.ts";

export async function loadTopology(args: Arguments, cuda = false): Promise<Topology> {
  // The decoders are a third of a report's code, and load while the probe process is at work.
  const [inputs, { topologyOf, remarkOnConflicts }] = await Promise.all([
    loadInputs(args, cuda),
    import("./interpret.ts"),
  ]);
  const topology = topologyOf(inputs);
  if (args.has("from")) remarkOnConflicts(topology);
  return topology;
}

export async function loadInputs(args: Arguments, cuda = false): Promise<Loaded[]> {
  args.exclude("from", "demo", "root");
  args.exclude("demo", "root");
  const timeoutSeconds = args.amount("timeout");
  const demo = args.text("demo");
  if (demo !== null) {
    return [{ name: demo, snapshot: await (await import("./demos.ts")).demoSnapshot(demo) }];
  }
  if (args.has("from")) return (await import("./saved.ts")).loadSaved(args.all("from"));

  const root = args.text("root") ?? "";
  if (
    root !== "" &&
    !orInputError(`--root ${root}: no sys there`, () => Deno.statSync(`${root}/sys`)).isDirectory
  ) {
    throw new InputError(`--root ${root}: its sys is not a folder`);
  }
  const snapshot = await captureLive({
    root,
    timeoutSeconds,
    onWait: (what) => showProgress(`waiting for ${what}`),
    nvml: !args.has("no-nvml"),
    cuda: cuda || args.has("cuda"),
    nvmlLib: args.text("nvml-lib") ?? undefined,
    cudartLib: args.text("cudart-lib") ?? undefined,
  });
  showProgress("");
  return [{ name: "this machine", snapshot }];
}
