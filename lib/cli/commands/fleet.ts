/** `topo fleet`: compares many nodes, and checks each of them. */
import type { CheckOptions } from "../../analysis/checks/run.ts";
import { compareFleet } from "../../analysis/compare/fleet.ts";
import { missingHosts, rosterOf, STALE_SECONDS } from "../../analysis/compare/roster.ts";
import { type Verdict, VERDICTS, worstOf } from "../../analysis/finding.ts";
import { InputError } from "../../base/errors.ts";
import { expandHostList } from "../../base/host_list.ts";
import { formatAge } from "../../base/units.ts";
import { foldNames } from "../../base/words.ts";
import { type FleetAnswer, fleetVerdict } from "../../report/fleet/answer.ts";
import { fitHosts } from "../../report/fleet/hosts.ts";
import { inventoryCsv } from "../../report/fleet/inventory.ts";
import { fleetJson } from "../../report/fleet/json.ts";
import { fleetText } from "../../report/fleet/text.ts";
import type { Arguments } from "../arguments.ts";
import { checkOptionsOf } from "../check_options.ts";
import { EXIT_CODE_OF } from "../exit_codes.ts";
import { goesToTerminal, jsonOr, type Outcome, type Output } from "../output.ts";
import { remark } from "../streams.ts";
import { surveyNodes } from "../survey.ts";
import { CHECK_OPTIONS } from "../table.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const format = formatOf(args);
  const expectedHosts = args.all("hosts").flatMap(expandHostList);
  const checks = await checkOptionsOf(args);
  const answer = await readFleet(args, format, checks, expectedHosts);
  // A node of unknown health counts only for a user who asks for the checks, by any of their options.
  const isChecking = args.has("check") || CHECK_OPTIONS.some(({ name }) => args.has(name));
  const outcome = (output: Output, verdict: Verdict, isUnknownCounted = isChecking) => (
    {
      output,
      exitCode: EXIT_CODE_OF[verdict === "unknown" && !isUnknownCounted ? "pass" : verdict],
    }
  );

  if (format === "text") {
    const output = jsonOr(args, () => fleetJson(answer), (width) => fleetText(answer, width));
    return outcome(output, fleetVerdict(answer));
  }
  if (format === "html") {
    const { acceptanceRecord } = await import("../../report/fleet/html/record.ts");
    const run = { time: Date.now(), policy: checks.policy, options: optionsGiven(args) };
    return outcome(acceptanceRecord(answer, run), fleetVerdict(answer));
  }

  // The remaining formats cannot show unreadable or missing nodes, so those go to stderr.
  for (const { path, reason } of answer.unreadable) remark(`${path}: ${reason}`);
  if (answer.missing.length > 0) remark(`missing: ${foldNames(answer.missing)}`);
  if (format === "hosts") {
    const { list, remarks } = fitHosts(answer, expectedHosts);
    remarks.forEach(remark);
    // An empty list never exits 0, because Slurm reads an empty node list as "any node".
    return list === ""
      ? outcome("", worstOf([fleetVerdict(answer), "unknown"]), true)
      : outcome(`${list}\n`, fleetVerdict(answer));
  }

  // An inventory shows no differences, so they change no exit code.
  const verdict = fleetVerdict({ ...answer, products: [] });
  if (format === "xlsx") {
    const { inventoryXlsx } = await import("../../report/fleet/xlsx.ts");
    return outcome(await inventoryXlsx(answer.nodes), verdict);
  }
  // Scripts that only collect the CSV rely on exit 0 for a fleet with faults.
  const isIncomplete = expectedHosts.length > 0 &&
    answer.missing.length + answer.unreadable.length > 0;
  return outcome(inventoryCsv(answer.nodes), isChecking || isIncomplete ? verdict : "pass");
}

/** Without `--format` or `--json`, the extension of the output file chooses the format. */
function formatOf(args: Arguments): string {
  args.refuseTogether("json", "format");
  const path = args.text("output");
  const extension = /\.(\w+)(?:\.gz)?$/.exec(path ?? "")?.[1]?.toLowerCase().replace(
    /^htm$/,
    "html",
  );
  if (extension === "pdf") {
    throw new InputError("topo writes no PDF; write a .html file, and print it from a browser");
  }
  if (extension === "xls" || extension === "ods") {
    throw new InputError(`topo writes no .${extension} file; write a .xlsx file`);
  }
  const implied = ["html", "xlsx", "csv"].find((it) => it === extension && !args.has("json"));
  const format = args.text("format") ?? implied ?? "text";
  if (format === "xlsx" && goesToTerminal(path)) {
    throw new InputError("a workbook cannot be shown on a terminal; write it with -o parts.xlsx");
  }
  return format;
}

async function readFleet(
  args: Arguments,
  format: string,
  checks: CheckOptions,
  expectedHosts: readonly string[],
): Promise<FleetAnswer> {
  const { summaries, profiles, unreadable } = await surveyNodes(args.operands, {
    checks,
    inventory: format !== "text" && format !== "hosts",
    pictures: format === "html",
  }, args.count("jobs"));
  if (summaries.length === 0) {
    const path = unreadable[0]?.path ?? args.operands[0];
    const reason = unreadable[0]?.reason ?? "there are no files in it";
    throw new InputError(`no node could be read: ${path}: ${reason}`);
  }
  const roster = rosterOf(
    summaries.flatMap(({ health, ...node }) =>
      health ? [{ ...node, health, ownName: node.name }] : []
    ),
    ({ health }) => VERDICTS.indexOf(health.verdict),
  );
  const age = (Date.now() - (roster.newest ?? Infinity)) / 1000;
  if (age > STALE_SECONDS) remark(`even the newest capture is ${formatAge(age)} old`);
  const hostsByProfile = [...Map.groupBy(roster.nodes, ({ signature = "" }) => signature)]
    .map(([signature, nodes]) => (
      { signature, profile: profiles.get(signature) ?? [], hosts: nodes.map(({ name }) => name) }
    ));
  const missing = missingHosts(roster.nodes, expectedHosts);
  return { ...roster, products: compareFleet(hostsByProfile), missing, unreadable };
}

/** The options that affect the verdict, as typed. The record shows the policy separately. */
function optionsGiven(args: Arguments): string[] {
  return args.command.options.filter(({ name }) => args.has(name))
    .filter(({ name }) => !["format", "policy", "check", "jobs"].includes(name))
    .flatMap(({ name, value }) =>
      value ? args.all(name).map((it) => `--${name} ${it}`) : `--${name}`
    );
}
