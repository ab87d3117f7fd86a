import { runChecks } from "../../analysis/checks/run.ts";
import { healthJson, healthJunit, healthNagios, healthText, NAGIOS } from "../../report/health.ts";
import { loadExpectation } from "../expectation.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";

const EXIT_CODES = { pass: 0, warn: 0, fail: 1, unknown: 3 };

export async function run(args: Arguments): Promise<Outcome> {
  args.exclude("json", "format");
  const ids = (name: string) =>
    args.all(name).flatMap((list) => list.split(",")).map((id) => id.trim());
  const options = { only: ids("only"), skip: ids("skip"), strict: args.has("strict") };
  const expectation = await loadExpectation(args);
  const topology = await loadTopology(args);
  const health = runChecks(topology, { ...options, ...expectation });
  const { host } = topology.machine;
  const format = args.text("format");
  if (format === "nagios") {
    return { output: healthNagios(health), exitCode: NAGIOS[health.verdict].exitCode };
  }
  const output = format === "junit"
    ? healthJunit(host, health)
    : jsonOr(args, () => healthJson(host, health), (width) => healthText(host, health, width));
  return { output, exitCode: EXIT_CODES[health.verdict] };
}
