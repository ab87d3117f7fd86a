/** `topo arch`: the CUDA targets to compile for. */
import { InputError, NoAnswer, within } from "../../base/errors.ts";
import { leastKnown } from "../../base/lists.ts";
import {
  chooseTargets,
  overrideFor,
  parseTargets,
  type Request,
  targetName,
} from "../../analysis/arch.ts";
import { variable } from "../../capture/environment.ts";
import { formatToolkit, parseToolkit } from "../../catalog/cuda_targets.ts";
import { gpusOf, mayBeNvidia } from "../../model/devices.ts";
import type { Machine } from "../../model/machine.ts";
import { ARCH_FORMATS } from "../../report/arch.ts";
import type { Answer } from "../../schema/answers.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";

const HINT = "name the targets, or set CUDA_COMPUTE_CAP (such as 90) for a container build";

export async function run(args: Arguments): Promise<Outcome> {
  const toolkit = args.parsed("cuda-version", "a CUDA version", parseToolkit);
  const options = { portable: args.has("portable"), ptx: args.has("ptx"), toolkit };
  const { requests, driverCuda } = await requestsOf(args);
  const targets = chooseTargets(requests, { ...options, driverCuda });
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

async function requestsOf(
  args: Arguments,
): Promise<{ requests: Request[]; driverCuda?: number | null }> {
  const file = args.text("file");
  if (file === null && args.has("override")) {
    throw new InputError("--override needs --file, to match against");
  }
  const given = args.operands.flatMap(parseTargets);
  const overridden = overrideFor(file ?? "", args.all("override"));
  if (overridden || given.length > 0) return { requests: overridden ?? given };

  const setting = args.isLive ? variable("CUDA_COMPUTE_CAP") ?? "" : "";
  const preset = await within("CUDA_COMPUTE_CAP", () => parseTargets(setting));
  if (preset.length > 0) return { requests: preset };

  const capabilities = new Set<number>();
  let driverCuda: number | null = null;
  for await (const [errorPrefix, machine] of machinesOf(args)) {
    const version = /^\d\d?\.\d\d?$/.exec(machine.host.cudaVersion ?? "")?.[0];
    for (const { name, gpu } of gpusOf(machine).filter(mayBeNvidia)) {
      if (gpu.capability === null) {
        throw new NoAnswer(`${errorPrefix}the compute capability of ${name} is unknown; ${HINT}`);
      }
      capabilities.add(gpu.capability);
      driverCuda = leastKnown([driverCuda, version ? parseToolkit(version) : null]);
    }
  }
  if (capabilities.size === 0) throw new NoAnswer(`there is no NVIDIA GPU to build for; ${HINT}`);
  const requests = [...capabilities].map((capability) => ({ capability, suffix: null }));
  return { requests, driverCuda };
}

/** The targets of a cluster cover all its nodes, so here the inputs are not merged into one. */
async function* machinesOf(args: Arguments): AsyncGenerator<[errorPrefix: string, Machine]> {
  if (!args.has("from") || args.has("host")) {
    const { machine } = await loadTopology(args, { depth: "identity" });
    yield ["", machine];
    return;
  }
  args.refuseTogether("from", "demo", "root");
  const { listFiles, refuse } = await import("../../input/open/list_files.ts");
  const { loadOrReport, nodesOf } = await import("../../input/open/load_nodes.ts");
  for (const path of listFiles(args.all("from"), refuse)) {
    const { parts } = await loadOrReport(path, ["parts"], refuse);
    for (const { topology } of nodesOf(path, parts, refuse)) yield [`${path}: `, topology.machine];
  }
}
