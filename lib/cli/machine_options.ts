/** Loads the machine that a command line names, and reports problems with its inputs on stderr. */
import type { CheckOptions } from "../analysis/checks/run.ts";
import type { Topology } from "../analysis/topology.ts";
import { InputError } from "../base/errors.ts";
import type { Depth } from "../capture/depth.ts";
import { type LoadedMachine, loadMachine, type MachineSource } from "../input/open/load_machine.ts";
import type { Arguments } from "./arguments.ts";
import { remark, showProgress } from "./streams.ts";

const MAX_REMARKS = 4;

const LIVE_ONLY_OPTIONS = ["cuda", "no-nvml", "sees-all-gpus", "nvml-lib", "cudart-lib"];

/** How much to read of a live machine. The default is the depth `health`, without libcudart. */
export interface CaptureNeeds {
  readonly cuda?: boolean;
  readonly depth?: Depth;
}

export async function loadTopology(args: Arguments, needs?: CaptureNeeds): Promise<Topology> {
  return (await loadAndRemark(sourceOf(args, needs))).topology;
}

export async function loadFile(path: string): Promise<Topology> {
  return (await loadAndRemark({ paths: [path] })).topology;
}

export function sourceOf(args: Arguments, needs: CaptureNeeds = {}): MachineSource {
  if (!args.isLive) {
    for (const name of LIVE_ONLY_OPTIONS.filter((it) => args.has(it))) {
      remark(`--${name} is for this machine, and is not used`);
    }
  }
  args.refuseTogether("from", "demo", "root");
  args.refuseTogether("demo", "root");
  const demo = args.text("demo");
  const host = args.text("host");
  const timeoutSeconds = args.positiveNumber("timeout");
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

/** Returns false if `--save` is given and the snapshot could not be saved. */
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
  remarkOnFirstFew(
    topology.machine.unread.map(({ reason }) => reason),
    "unread[] lists the other parts that were not read",
  );
  remarkOnFirstFew(
    conflicts.map(({ subject, field, reason }) => `${subject} ${field}: ${reason}`),
    "gaps[] lists the other disagreements",
  );
}

function remarkOnFirstFew(remarks: readonly string[], whereOthersAre: string): void {
  remarks.slice(0, MAX_REMARKS).forEach(remark);
  if (remarks.length > MAX_REMARKS) remark(`in \`topo --json\`, ${whereOthersAre}`);
}
