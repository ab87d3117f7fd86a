import { groupAlike, type NodeHealth } from "../../analysis/compare/fleet.ts";
import { missingFrom, rosterOf, STALE_SECONDS } from "../../analysis/compare/roster.ts";
import { InputError } from "../../base/errors.ts";
import { expandHostList } from "../../base/host_list.ts";
import { formatAge } from "../../base/units.ts";
import { foldNames } from "../../base/words.ts";
import { type FleetAnswer, fleetJson, fleetText, inventoryCsv } from "../../report/fleet.ts";
import type { Arguments } from "../arguments.ts";
import { checkOptionsOf } from "../check_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";
import { survey } from "../survey.ts";
import { CHECK_OPTIONS } from "../table.ts";

const VERDICTS = ["pass", "warn", "unknown", "fail"];

export async function run(args: Arguments): Promise<Outcome> {
  args.exclude("json", "format");
  const wanted = args.all("hosts").flatMap(expandHostList);
  const inventory = args.text("format") === "csv";
  const { summaries, profiles, unreadable } = await survey(args.operands, {
    checks: await checkOptionsOf(args),
    inventory,
  });
  if (summaries.length === 0) {
    const [{ path = args.operands[0], reason = "there are no files in it" } = {}] = unreadable;
    throw new InputError(`no node could be read: ${path}: ${reason}`);
  }

  const roster = rosterOf(summaries, ({ health }) => VERDICTS.indexOf(health?.verdict ?? ""));
  const age = (Date.now() - (roster.newest ?? Infinity)) / 1000;
  if (age > STALE_SECONDS) remark(`even the newest capture is ${formatAge(age)} old`);
  const kinds = [...Map.groupBy(roster.nodes, ({ signature = "" }) => signature)]
    .map(([signature, nodes]) => (
      { signature, profile: profiles.get(signature) ?? [], hosts: nodes.map(({ name }) => name) }
    ));
  const answer: FleetAnswer = {
    ...roster,
    groups: groupAlike(kinds),
    nodes: roster.nodes.flatMap(({ name, health }): NodeHealth[] =>
      health ? [{ name, health }] : []
    ),
    missing: missingFrom(roster.nodes, wanted),
    unreadable,
  };
  if (inventory) {
    for (const { path, reason } of unreadable) remark(`${path}: ${reason}`);
    if (answer.missing.length > 0) remark(`missing: ${foldNames(answer.missing)}`);
  }
  return {
    output: inventory
      ? inventoryCsv(roster.nodes)
      : jsonOr(args, () => fleetJson(answer), (width) => fleetText(answer, width)),
    exitCode: exitCodeOf(args, answer),
  };
}

/** Whoever says how to check the nodes wants them checked. An inventory has no differences. */
function exitCodeOf(args: Arguments, { groups, nodes, missing, unreadable }: FleetAnswer): number {
  const isChecking = args.has("check") || CHECK_OPTIONS.some(({ name }) => args.has(name));
  const has = (verdict: string) =>
    isChecking && nodes.some(({ health }) => health.verdict === verdict);
  const differs = groups.length > 1 && args.text("format") !== "csv";
  const isIncomplete = missing.length > 0 ||
    (unreadable.length > 0 && (isChecking || args.has("hosts")));
  return differs || isIncomplete || has("fail") ? 1 : has("unknown") ? 3 : 0;
}
