/** The top of the acceptance record: the verdict, and when and by which rules it was reached. */
import type { CheckOptions } from "../../../analysis/checks/run.ts";
import { type ComparedProduct, differingHosts } from "../../../analysis/compare/fleet.ts";
import { present, unique } from "../../../base/lists.ts";
import { VERSION } from "../../../base/version.ts";
import { counted, foldNames } from "../../../base/words.ts";
import type { NodeRule } from "../../../model/policy.ts";
import type { Markup } from "../../markup.ts";
import { type FleetAnswer, fleetVerdict } from "../answer.ts";
import { tag } from "./elements.ts";

export interface Run {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly policy: CheckOptions["policy"];
  /** The options that affect the verdict, each as it was typed. */
  readonly options: readonly string[];
}

export const formatTime = (time: number): string =>
  `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export function heading(answer: FleetAnswer, { time, policy, options }: Run): Markup {
  const verdict = fleetVerdict(answer);
  const facts: [string, string[]][] = [
    ["Date", [formatTime(time)]],
    ["Captured", [captureTimes(answer)]],
    ["Made by", [`topo ${VERSION}`]],
    ["Products", answer.products.map(describeProduct)],
    ["Policy", policy ? [policy.path, ...policy.nodes.map(describeRule)] : ["none"]],
    ["Options", [options.join(" ") || "none"]],
  ];
  return tag("header", [
    tag("h1", "Acceptance record"),
    tag(`p.verdict.${verdict}`, [tag("strong", verdict.toUpperCase()), tag("span", tally(answer))]),
    tag(
      "dl",
      facts.flatMap(([name, lines]) => [
        tag("dt", name),
        tag("dd", lines.map((it) => tag("p", it))),
      ]),
    ),
  ]);
}

function tally({ nodes, products, missing, unreadable }: FleetAnswer): string {
  const withVerdict = (verdict: string) => nodes.filter(({ health }) => health.verdict === verdict);
  const silenced = nodes.filter(({ health }) => health.findings.some((it) => it.silenced));
  const list = (counts: Record<string, readonly unknown[]>) =>
    present(Object.entries(counts).map(([what, { length }]) => length > 0 && `${length} ${what}`));
  const verdicts = list({
    passed: withVerdict("pass"),
    warned: withVerdict("warn"),
    "of unknown health": withVerdict("unknown"),
    failed: withVerdict("fail"),
  });
  const others = list({
    "with differences": differingHosts(products),
    "with silenced findings": silenced,
    "not fully checked": nodes.filter(({ health }) => health.notChecked.length > 0),
    missing,
    unreadable,
  });
  return [`${counted(nodes.length, "node")} read: ${verdicts.join(", ")}`, ...others].join("; ");
}

function describeProduct({ name, hosts, confirmed }: ComparedProduct): string {
  const others = hosts.length - confirmed;
  const suffix = others > 0 ? `, and ${counted(others, "other node")} compared with that` : "";
  return `${confirmed} × ${name}${suffix}`;
}

function captureTimes({ nodes }: FleetAnswer): string {
  const times = present(nodes.map(({ takenAt }) => takenAt)).sort((a, b) => a - b);
  const undated = nodes.length - times.length;
  return present([
    times.length > 0 && unique(present([times[0], times.at(-1)]).map(formatTime)).join(" to "),
    undated > 0 && `time unknown for ${counted(undated, "node")}`,
  ]).join("; ");
}

/** The record spells out each rule, because its reader may not have the policy file. */
function describeRule({ hosts, product, ...settings }: NodeRule): string {
  const words = (key: string) => key.replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`);
  const given = Object.entries(settings).filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${words(key)} = ${[value].flat().join(", ")}`);
  const nodes = present([hosts && foldNames(hosts), product]).join(" with ") || "every node";
  return `${nodes}: ${given.join("; ")}`;
}
