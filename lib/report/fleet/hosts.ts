/** `topo fleet --format hosts`: the nodes that are fit for a job. */
import { differingHosts } from "../../analysis/compare/fleet.ts";
import { hostKey, isHostName, slurmHostList } from "../../base/host_list.ts";
import { present } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import { describeStale, type FleetAnswer, type FleetNode } from "./answer.ts";

/** The list is empty when no node is fit. `wanted` are the names that the user gave as hosts. */
export function fitHosts(
  { nodes, products, stale }: FleetAnswer,
  wanted: readonly string[],
): { list: string; remarks: string[] } {
  const wantedKeys = new Set(wanted.map(hostKey));
  const byKey = Map.groupBy(nodes, ({ ownName }) => hostKey(ownName));
  const whyLeftOut = ({ ownName, isNamed, health: { verdict } }: FleetNode): string | null => {
    const key = hostKey(ownName);
    if (verdict === "fail") return "failed";
    if (verdict === "unknown") return "health unknown";
    if (!isNamed && !wantedKeys.has(key)) return "only a file's name; --hosts can confirm it";
    if (!isHostName(ownName) || key === "localhost") return "not a usable host name";
    return byKey.get(key)?.length === 1 ? null : "several nodes have this name";
  };
  const byReason = Map.groupBy(nodes, whyLeftOut);
  const fit = byReason.get(null) ?? [];
  const differing = new Set(differingHosts(products));
  const fitNames = new Set(fit.map(({ name }) => name));
  const remarkOn = (lead: string, some: readonly FleetNode[]) =>
    some.length > 0 && `${lead}: ${foldNames(some.map(({ name }) => name))}`;
  return {
    list: slurmHostList([...fitNames]),
    remarks: present([
      ...[...byReason].map(([why, some]) => why !== null && remarkOn(`left out (${why})`, some)),
      remarkOn("listed by the name of its file", fit.filter(({ isNamed }) => !isNamed)),
      remarkOn("listed, but unlike its product", fit.filter(({ name }) => differing.has(name))),
      ...describeStale(stale.filter(({ host }) => fitNames.has(host))),
      products.length > 1 && `the fleet has ${products.length} products; a job may need only one`,
    ]),
  };
}
