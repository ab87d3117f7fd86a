/** `topo path`: the route between two devices. */
import { InputError } from "../../base/errors.ts";
import { findDevice } from "../../model/lookup.ts";
import { routeJson } from "../../report/json/routes.ts";
import { pathText } from "../../report/text/path.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const topology = await loadTopology(args);
  const [from = "", to = ""] = args.operands;
  const [a, b] = [findDevice(topology.machine, from), findDevice(topology.machine, to)];
  if (a === b) throw new InputError(`both ends are ${a.name}; give two devices`);
  const route = topology.route(a, b);
  return {
    output: jsonOr(args, () => routeJson(route), (width) => pathText(topology, route, width)),
  };
}
