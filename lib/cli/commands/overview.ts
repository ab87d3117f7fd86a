import { reportJson } from "../../report/json/report.ts";
import { overviewText } from "../../report/text/overview.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../load.ts";
import { jsonOr, type Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const topology = await loadTopology(args);
  return {
    output: jsonOr(args, () => reportJson(topology), (width) => overviewText(topology, width)),
  };
}
