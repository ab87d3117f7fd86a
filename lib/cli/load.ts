/** Finds the machine that a command line asks about. */
import { InputError } from "../base/errors.ts";
import { conflictsOf } from "../analysis/gaps.ts";
import { analyse, type Topology } from "../analysis/topology.ts";
import { captureRunning } from "../capture/capture.ts";
import { liveTree } from "../capture/disk.ts";
import { askVendors } from "../capture/probe/vendor.ts";
import type { Decoded } from "../decode/input.ts";
import { decodeSnapshot } from "../decode/snapshot/snapshot.ts";
import { merge } from "../model/merge.ts";
import type { Arguments } from "./arguments.ts";
import { remark } from "./output.ts";
import { orInputError } from "./system_errors.ts";

export type Loaded = Decoded & { readonly name: string };

const DEFAULT_TIMEOUT_SECONDS = 10;
const MAX_CONFLICTS_SHOWN = 4;

export async function loadTopology(args: Arguments, cuda = false): Promise<Topology> {
  const topology = topologyOf(await loadInputs(args, cuda));
  const conflicts = args.has("from") ? conflictsOf(topology) : [];
  for (const { subject, field, reason } of conflicts.slice(0, MAX_CONFLICTS_SHOWN)) {
    remark(`${subject} ${field}: ${reason}`);
  }
  if (conflicts.length > MAX_CONFLICTS_SHOWN) {
    remark("`topo --json` lists the other disagreements as gaps");
  }
  return topology;
}

export function topologyOf(inputs: readonly Loaded[]): Topology {
  return analyse(merge(inputs.map((input) => (
    { name: input.name, facts: "snapshot" in input ? decodeSnapshot(input.snapshot) : input.facts }
  ))));
}

export async function loadInputs(args: Arguments, cuda = false): Promise<Loaded[]> {
  args.exclude("from", "demo", "root");
  args.exclude("demo", "root");
  const timeout = args.amount("timeout") ?? DEFAULT_TIMEOUT_SECONDS;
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
  const tree = liveTree(root);
  const probes = askVendors({
    nvml: !args.has("no-nvml"),
    cuda: cuda || args.has("cuda"),
    nvmlLib: args.text("nvml-lib") ?? undefined,
    cudartLib: args.text("cudart-lib") ?? undefined,
    deadline: performance.now() + timeout * 1000,
  });
  return [{ name: "this machine", snapshot: await captureRunning(tree, probes) }];
}
