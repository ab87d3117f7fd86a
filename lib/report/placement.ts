/** `topo pick` and `topo pin --dry-run`. */
import { present } from "../base/lists.ts";
import { formatRate } from "../base/units.ts";
import { gpuVariables, nicVariables } from "../analysis/placement/environment.ts";
import type { Choice, Grouping } from "../analysis/placement/pick.ts";
import type { PinPlan } from "../analysis/placement/pin.ts";
import type { Device, Machine } from "../model/machine.ts";
import type { Policy } from "../model/policy.ts";
import type { Answer } from "../schema/answers.ts";
import { shellWord } from "./exports/env.ts";
import { cpuListOf, rate } from "./json/report.ts";
import { bold, definitions, type Line, sections } from "./text/lines.ts";

const namesOf = (devices: readonly Device[]) => devices.map(({ name }) => name);

function facts(rows: readonly (readonly [string, string | null])[], width: number): Line[] {
  return definitions(rows.flatMap(([term, text]) => text ? [[bold(term), text]] : []), width);
}

export function pickText(
  machine: Machine,
  choice: Choice | Grouping,
  width: number,
  policy?: Policy,
): Line[] {
  if (!("groups" in choice)) return choiceText(machine, choice, width, policy);
  return sections(
    ...choice.groups.map((group, at) => [
      bold(`Group ${at}`),
      ...choiceText(machine, { ...group, reason: "" }, width).filter((line) => line !== ""),
    ]),
    facts([["Why", choice.reason], ["Policy", policy?.path ?? null]], width),
  );
}

function choiceText(machine: Machine, choice: Choice, width: number, policy?: Policy): Line[] {
  const { gpus, nics, cpus, numaNodes, ceiling, reason } = choice;
  const speed = ceiling?.gbytesPerSec ? `${formatRate(ceiling.gbytesPerSec)} one way` : "unknown";
  const summary = facts([
    ["GPUs", namesOf(gpus).join(" ")],
    ["NICs", namesOf(nics).join(" ") || "none"],
    ["CPUs", cpuListOf(cpus) ?? "unknown"],
    ["NUMA nodes", numaNodes.join(" ") || "unknown"],
    ["Ceiling", ceiling && `${speed}, set by ${ceiling.bottleneck}`],
    ["Why", reason],
    ["Note", ceiling?.assumption ?? null],
    ["Policy", policy?.path ?? null],
  ], width);
  // This line is for pasting, so it is never wrapped.
  const settings = Object.entries(gpuVariables(machine, gpus)).map(([name, it]) =>
    `${name}=${shellWord(it)}`
  );
  return [...summary, "", `export ${settings.join(" ")}`];
}

export function pickJson(
  machine: Machine,
  choice: Choice | Grouping,
  policy?: Policy,
): Answer<"pick"> {
  return {
    gpus: namesOf(choice.gpus),
    nics: namesOf(choice.nics),
    cpus: cpuListOf(choice.cpus),
    numa_nodes: [...choice.numaNodes],
    gbytes_per_s: rate(choice.ceiling?.gbytesPerSec),
    bottleneck: choice.ceiling?.bottleneck ?? null,
    reason: choice.reason,
    exact: choice.isExact,
    env: { ...gpuVariables(machine, choice.gpus), ...nicVariables(choice.nics) },
    policy: policy?.path,
    groups: "groups" in choice ? choice.groups.map((it) => pickJson(machine, it)) : undefined,
  };
}

export function pinText(plan: PinPlan, command: readonly string[]): Line[] {
  return facts(
    present([
      ["GPU", namesOf(plan.gpus).join(" ")],
      ["NIC", namesOf(plan.nics).join(" ") || "none"],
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
    gpu: plan.gpus[0].name,
    nic: plan.nics[0]?.name ?? null,
    gpus: namesOf(plan.gpus),
    nics: namesOf(plan.nics),
    cpus: cpuListOf(plan.cpus),
    memory_numa_node: plan.memoryNode,
    env: plan.environment,
    command: [...command],
  };
}
