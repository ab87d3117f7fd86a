/** `topo tree`: the PCIe tree. */
import { treeJson } from "../../report/json/routes.ts";
import { treeText } from "../../report/text/tree.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const topology = await loadTopology(args);
  return { output: jsonOr(args, () => treeJson(topology), (width) => treeText(topology, width)) };
}
