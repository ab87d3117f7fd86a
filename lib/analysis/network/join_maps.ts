/** Joins the network maps of several files. Each function also returns what it had to leave out. */
import { fullNames } from "../../base/host_list.ts";
import { unique } from "../../base/lists.ts";
import type { CableEnd, Fabric, FabricNode, Subnet } from "../../model/fabric.ts";
import type { LldpTable } from "../../model/lldp.ts";

/** When two dumps are of the same subnet, only the first is used. */
export function joinSubnets(subnets: readonly Subnet[]) {
  const nodes = new Map<string, FabricNode>();
  const repeatedPaths: string[] = [];
  const cables = subnets.flatMap((subnet) => {
    if (subnet.nodes.some(({ kind, guid }) => kind === "switch" && nodes.has(guid))) {
      repeatedPaths.push(subnet.path);
      return [];
    }
    for (const node of subnet.nodes) nodes.set(node.guid, node);
    return subnet.cables;
  });
  // A cable that came from another process has copies of its nodes.
  const relink = (end: CableEnd) => ({ ...end, node: nodes.get(end.node.guid) ?? end.node });
  const fabric: Fabric | null = subnets.length === 0 ? null : {
    nodes,
    cables: cables.map(({ ends: [a, b], ...rest }) => ({ ...rest, ends: [relink(a), relink(b)] })),
  };
  return { fabric, repeatedPaths };
}

/**
 * Keeps one table for each host. A host whose tables disagree is left out, since either may be old.
 */
export function joinLldpTables(tables: readonly LldpTable[]) {
  const fullName = fullNames(tables.map(({ host }) => host));
  const cablesOf = ({ neighbours }: LldpTable) =>
    neighbours.map((it) => `${it.interface} ${it.chassisId} ${it.portId}`).sort().join();
  const lldp: LldpTable[] = [];
  const disputedHosts: string[] = [];
  for (const [host, hostTables] of Map.groupBy(tables, (it) => fullName(it.host))) {
    const [first] = hostTables;
    if (unique(hostTables.map(cablesOf)).length > 1) disputedHosts.push(host);
    else if (first) lldp.push(first);
  }
  return { lldp, disputedHosts };
}
