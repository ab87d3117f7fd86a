/** `topo` without a command: the overview of the machine, or its full report as JSON. */
import { formatJson } from "../../report/json/format.ts";
import { reportJson } from "../../report/json/report.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import type { Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const topology = await loadTopology(args, { depth: args.has("json") ? "all" : "health" });
  if (args.has("json")) return { output: formatJson(reportJson(topology)) };
  const { overviewText } = await import("../../report/text/overview.ts");
  return { output: (width) => overviewText(topology, width) };
}
