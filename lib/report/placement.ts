/** `topo pick` and `topo pin --dry-run`. */
import { present } from "../base/lists.ts";
import { formatRate } from "../base/units.ts";
import type { Environment } from "../analysis/placement/environment.ts";
import type { Choice } from "../analysis/placement/pick.ts";
import type { PinPlan } from "../analysis/placement/pin.ts";
import type { Device } from "../model/machine.ts";
import type { Answer } from "../schema/answers.ts";
import { shellWord } from "./exports/env.ts";
import { cpuListOf, rate } from "./json/report.ts";
import { bold, definitions, type Line } from "./text/lines.ts";

const namesOf = (devices: readonly Device[]) => devices.map(({ name }) => name);

function facts(rows: readonly (readonly [string, string | null])[], width: number): Line[] {
  return definitions(rows.flatMap(([term, text]) => text ? [[bold(term), text]] : []), width);
}

export function pickText(
  { gpus, nics, cpus, numaNodes, ceiling, reason }: Choice,
  environment: Environment,
  width: number,
): Line[] {
  const speed = ceiling?.gbytesPerSec ? `${formatRate(ceiling.gbytesPerSec)} one way` : "unknown";
  const summary = facts([
    ["GPUs", namesOf(gpus).join(" ")],
    ["NICs", namesOf(nics).join(" ") || "none"],
    ["CPUs", cpuListOf(cpus) ?? "unknown"],
    ["NUMA nodes", numaNodes.join(" ") || "unknown"],
    ["Ceiling", ceiling && `${speed}, set by ${ceiling.bottleneck}`],
    ["Why", reason],
    ["Note", ceiling?.assumption ?? null],
  ], width);
  // This line is for pasting, so it is never wrapped.
  const settings = Object.entries(environment).map(([name, it]) => `${name}=${shellWord(it)}`);
  return [...summary, "", `export ${settings.join(" ")}`];
}

export function pickJson(choice: Choice, env: Environment): Answer<"pick"> {
  return {
    gpus: namesOf(choice.gpus),
    nics: namesOf(choice.nics),
    cpus: cpuListOf(choice.cpus),
    numa_nodes: [...choice.numaNodes],
    gbytes_per_s: rate(choice.ceiling?.gbytesPerSec),
    bottleneck: choice.ceiling?.bottleneck ?? null,
    reason: choice.reason,
    exact: choice.isExact,
    env,
  };
}

export function pinText(plan: PinPlan, command: readonly string[]): Line[] {
  return facts(
    present([
      ["GPU", plan.gpu.name],
      ["NIC", plan.nic?.name ?? "none"],
      ["CPUs", cpuListOf(plan.cpus) ?? "unchanged"],
      ["Memory", plan.memoryNode === null ? "unchanged" : `NUMA node ${plan.memoryNode}`],
      ...Object.entries(plan.environment).map(([name, value]) =>
        ["Sets", `${name}=${value}`] as const
      ),
      ["Runs", command.map(shellWord).join(" ")],
    ]),
    Infinity,
  );
}

export function pinJson(plan: PinPlan, command: readonly string[]): Answer<"pin"> {
  return {
    gpu: plan.gpu.name,
    nic: plan.nic?.name ?? null,
    cpus: cpuListOf(plan.cpus),
    memory_numa_node: plan.memoryNode,
    env: plan.environment,
    command: [...command],
  };
}
