/** `topo pick` and `topo pin --dry-run`. */
import { formatRate } from "../base/units.ts";
import { gpuVariables, nicVariables } from "../analysis/placement/environment.ts";
import type { Choice, Grouping } from "../analysis/placement/pick.ts";
import type { PinPlan } from "../analysis/placement/pin.ts";
import type { Device, Machine } from "../model/machine.ts";
import type { Policy } from "../model/policy.ts";
import type { Answer } from "../schema/answers.ts";
import { shellWord } from "./exports/env.ts";
import { cpuListOf, rate } from "./json/report.ts";
import { bold, definitions, type Line, sections, splitAtCommas } from "./text/lines.ts";

const namesOf = (devices: readonly Device[]) => devices.map(({ name }) => name);

/** A fact without a text is left out. */
type Fact = readonly [term: string, text: string | null | undefined];

function factLines(facts: readonly Fact[], width: number): Line[] {
  return definitions(facts.flatMap(([term, text]) => text ? [[bold(term), text]] : []), width);
}

/** `commandWidth` is for the `export` command, which a script may want on a single line. */
export function pickText(
  machine: Machine,
  choice: Choice | Grouping,
  policy: Policy | undefined,
  width: number,
  commandWidth: number,
): Line[] {
  const policyFact: Fact = ["Policy", policy?.path];
  if (!("groups" in choice)) {
    return sections(
      factLines([...choiceFacts(choice, choice.reason), policyFact], width),
      exportCommand(machine, choice, commandWidth),
    );
  }
  return sections(
    ...choice.groups.map((group, at) => [
      bold(`Group ${at}`),
      ...factLines(choiceFacts(group), width),
      ...exportCommand(machine, group, commandWidth),
    ]),
    factLines([["Why", choice.reason], policyFact], width),
  );
}

function choiceFacts({ gpus, nics, cpus, numaNodes, ceiling }: Choice, reason?: string): Fact[] {
  const speed = ceiling?.gbytesPerSec ? `${formatRate(ceiling.gbytesPerSec)} one way` : "unknown";
  return [
    ["GPUs", namesOf(gpus).join(" ")],
    ["NICs", namesOf(nics).join(" ") || "none"],
    ["CPUs", cpuListOf(cpus) ?? "unknown"],
    ["NUMA nodes", numaNodes.join(" ") || "unknown"],
    ["Ceiling", ceiling && `${speed}, set by ${ceiling.bottleneck}`],
    ["Why", reason],
    ["Note", ceiling?.assumption],
  ];
}

/** A long command continues after a backslash, so that it can still be pasted into a shell. */
function exportCommand(machine: Machine, { gpus }: Choice, width: number): string[] {
  const settings = Object.entries(gpuVariables(machine, gpus))
    .map(([name, value]) => `${name}=${shellWord(value)}`);
  const command = `export ${settings.join(" ")}`;
  // Within quotes, the backslash would become part of the value.
  if (command.length <= width || command.includes("'")) return [command];
  return splitAtCommas(command, width - 1).join("\\\n").split("\n");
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

export function pinText(plan: PinPlan, command: readonly string[], width: number): Line[] {
  return factLines([
    ["GPU", namesOf(plan.gpus).join(" ")],
    ["NIC", namesOf(plan.nics).join(" ") || "none"],
    ["CPUs", cpuListOf(plan.cpus) ?? "unchanged"],
    ["Memory", plan.memoryNode === null ? "unchanged" : `NUMA node ${plan.memoryNode}`],
    ...Object.entries(plan.environment).map(([name, value]): Fact => ["Sets", `${name}=${value}`]),
    ["Runs", command.map(shellWord).join(" ")],
  ], width);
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
