/** Loads the machine that a command line asks about, and remarks on what was wrong with it. */
import type { CheckOptions } from "../analysis/checks/run.ts";
import type { Topology } from "../analysis/topology.ts";
import { InputError } from "../base/errors.ts";
import type { Depth } from "../capture/depth.ts";
import { type LoadedMachine, loadMachine, type MachineSource } from "../input/open/load_machine.ts";
import type { Arguments } from "./arguments.ts";
import { remark, showProgress } from "./streams.ts";

const MAX_REMARKS = 4;

/** What a command needs of a live machine, where that is not the usual. */
export interface Needs {
  readonly cuda?: boolean;
  readonly depth?: Depth;
}

export async function loadTopology(args: Arguments, needs?: Needs): Promise<Topology> {
  return (await loadAndRemark(sourceOf(args, needs))).topology;
}

export async function loadFile(path: string): Promise<Topology> {
  return (await loadAndRemark({ paths: [path] })).topology;
}

export function sourceOf(args: Arguments, needs: Needs = {}): MachineSource {
  for (
    const live of ["cuda", "no-nvml", "sees-all-gpus", "nvml-lib", "cudart-lib"].filter((it) =>
      args.has(it)
    )
  ) {
    if (args.has("from") || args.has("demo")) {
      remark(`--${live} is for this machine, and is not used`);
    }
  }
  args.exclude("from", "demo", "root");
  args.exclude("demo", "root");
  const [demo, host, timeoutSeconds] = [
    args.text("demo"),
    args.text("host"),
    args.amount("timeout"),
  ];
  if (args.has("from")) return { paths: args.all("from"), host };
  if (host !== null) throw new InputError("--host chooses among the hosts in --from");
  if (demo !== null) return { demo };
  return {
    live: {
      root: args.text("root") ?? "",
      depth: needs.depth ?? "health",
      timeoutSeconds,
      onWait: (what) => showProgress(`waiting for ${what}`),
      seesAllGpus: args.has("sees-all-gpus"),
      nvml: !args.has("no-nvml"),
      cuda: needs.cuda || args.has("cuda"),
      nvmlLib: args.text("nvml-lib") ?? undefined,
      cudartLib: args.text("cudart-lib") ?? undefined,
    },
  };
}

export async function loadAndRemark(source: MachineSource): Promise<LoadedMachine> {
  const loaded = await loadMachine(source);
  showProgress("");
  if ("paths" in source) await remarkOnInputs(loaded.topology);
  return loaded;
}

/** Returns false if `--save` is given and the snapshot could not be kept. */
export async function saveIfAsked(
  args: Arguments,
  loaded: LoadedMachine,
  options: CheckOptions,
): Promise<boolean> {
  const folder = args.text("save");
  if (folder === null) return true;
  return (await import("./save_snapshot.ts")).saveIfChanged(folder, loaded, options);
}

/** Names what could not be read, and where the inputs disagree. */
export async function remarkOnInputs(topology: Topology): Promise<void> {
  const conflicts = (await import("../analysis/gaps.ts")).conflictsOf(topology);
  const lists = {
    "unread[] lists the other parts that were not read": topology.machine.unread.map(({ reason }) =>
      reason
    ),
    "gaps[] lists the other disagreements": conflicts.map((it) =>
      `${it.subject} ${it.field}: ${it.reason}`
    ),
  };
  for (const [rest, remarks] of Object.entries(lists)) {
    remarks.slice(0, MAX_REMARKS).forEach(remark);
    if (remarks.length > MAX_REMARKS) remark(`in \`topo --json\`, ${rest}`);
  }
}
