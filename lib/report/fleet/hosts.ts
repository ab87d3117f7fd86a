/** `topo fleet --format hosts`: the nodes that are fit for a job. */
import { differingHosts } from "../../analysis/compare/fleet.ts";
import { fullNames, hostKey, isHostName, slurmHostList } from "../../base/host_list.ts";
import { present } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import { describeStale, type FleetAnswer, type FleetNode } from "./answer.ts";

/** The list is empty when no node is fit. `expectedHosts` are the names from `--hosts`. */
export function fitHosts(
  { nodes, products, stale }: FleetAnswer,
  expectedHosts: readonly string[],
): { list: string; remarks: string[] } {
  const fullName = fullNames([...nodes.map(({ ownName }) => ownName), ...expectedHosts]);
  const confirmed = new Set(expectedHosts.map(fullName));
  const byName = Map.groupBy(nodes, ({ ownName }) => fullName(ownName));
  const whyLeftOut = ({ ownName, isNamed, health: { verdict } }: FleetNode): string | null => {
    if (verdict === "fail") return "failed";
    if (verdict === "unknown") return "health unknown";
    if (!isNamed && !confirmed.has(fullName(ownName))) {
      return "only a file's name; --hosts can confirm it";
    }
    if (!isHostName(ownName) || hostKey(ownName) === "localhost") return "not a usable host name";
    return byName.get(fullName(ownName))?.length === 1 ? null : "several nodes have this name";
  };
  const byReason = Map.groupBy(nodes, whyLeftOut);
  const fit = byReason.get(null) ?? [];
  const differing = new Set(differingHosts(products));
  const fitNames = new Set(fit.map(({ name }) => name));
  const remarkOn = (lead: string, group: readonly FleetNode[]) =>
    group.length > 0 && `${lead}: ${foldNames(group.map(({ name }) => name))}`;
  return {
    list: slurmHostList([...byName.keys(), ...confirmed])([...fitNames].map(fullName)),
    remarks: present([
      ...[...byReason].map(([why, group]) => why !== null && remarkOn(`left out (${why})`, group)),
      remarkOn("listed by the name of its file", fit.filter(({ isNamed }) => !isNamed)),
      remarkOn("listed, but unlike its product", fit.filter(({ name }) => differing.has(name))),
      ...describeStale(stale.filter(({ host }) => fitNames.has(host))),
      products.length > 1 && `the fleet has ${products.length} products; a job may need only one`,
    ]),
  };
}
