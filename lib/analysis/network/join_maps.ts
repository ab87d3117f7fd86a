/** Joins the maps that several files hold. Each function also says what it had to leave out. */
import { fullNames } from "../../base/host_list.ts";
import { unique } from "../../base/lists.ts";
import type { CableEnd, Fabric, FabricNode, Subnet } from "../../model/fabric.ts";
import type { LldpTable } from "../../model/lldp.ts";

/** Of two dumps of one subnet, the first counts. */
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

/** One table for each host. Where a host's tables disagree, nothing says which one is right. */
export function joinLldpTables(tables: readonly LldpTable[]) {
  const fullName = fullNames(tables.map(({ host }) => host));
  const cablesOf = ({ neighbours }: LldpTable) =>
    neighbours.map((it) => `${it.interface} ${it.chassisId} ${it.portId}`).sort().join();
  const lldp: LldpTable[] = [];
  const disputedHosts: string[] = [];
  for (const [host, own] of Map.groupBy(tables, (it) => fullName(it.host))) {
    if (unique(own.map(cablesOf)).length > 1) disputedHosts.push(host);
    else lldp.push(...own.slice(0, 1));
  }
  return { lldp, disputedHosts };
}
