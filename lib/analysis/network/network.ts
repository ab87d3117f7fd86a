/** How the nodes are connected, and what is wrong with that. */
import { components, present, unique } from "../../base/lists.ts";
import { compareNames, sortNames } from "../../base/words.ts";
import type { FabricNode } from "../../model/fabric.ts";
import { type Judgement, judgementOf, lackOf } from "../finding.ts";
import type { ClusterNode } from "./attachment.ts";
import { judgeCables, judgeUplinks } from "./cables.ts";
import { type Cluster, clusterOf, type LeafGroup, type Maps } from "./cluster.ts";
import { domainsOf, judgeDomains, type NvlinkDomain } from "./domains.ts";
import { judgeMissingLinks } from "./missing_links.ts";
import { lldpLacks, notCheckedOf } from "./not_checked.ts";
import { judgeRails, type Rails } from "./rails.ts";

export interface Network extends Cluster, Judgement {
  readonly hosts: readonly string[];
  readonly domains: readonly NvlinkDomain[];
  readonly spines: readonly FabricNode[];
  /** Whether an input shows the leaves. LLDP of management ports alone does not. */
  readonly hasMap: boolean;
  /** False where there are Ethernet leaves, since LLDP on hosts cannot see above those. */
  readonly seesSpines: boolean;
  /** The sets of groups that share a spine. */
  readonly pods: readonly (readonly LeafGroup[])[];
  /** The sets of groups that can reach each other by any route. */
  readonly islands: readonly (readonly LeafGroup[])[];
  readonly homes: Rails["homes"];
}

/** `unreadable` says, for each input that could not be read, which and why. */
export function networkOf(
  nodes: readonly ClusterNode[],
  maps: Maps,
  unreadable: readonly string[] = [],
): Network {
  const cluster = clusterOf(nodes, maps);
  const { fabric, leaves, groups } = cluster;
  const { homes, findings: strays } = judgeRails(cluster);
  const found = [
    ...strays,
    ...judgeMissingLinks(cluster),
    ...judgeCables(cluster),
    ...judgeUplinks(cluster),
    ...judgeDomains(nodes),
  ];
  const inOrder = found.sort((a, b) =>
    compareNames(`${a.check} ${a.message}`, `${b.check} ${b.message}`)
  );

  const leafNodes = new Set(leaves.map(({ node }) => node));
  const switches = [...fabric?.nodes.values() ?? []].filter(({ kind }) => kind === "switch");
  const cablesFrom = Map.groupBy(fabric?.cables ?? [], ({ ends }) => ends[0].node);
  const subnets = components(
    switches,
    (it) => cablesFrom.get(it)?.map(({ ends }) => ends[1].node) ?? [],
  );
  const subnetOf = new Map(subnets.flatMap((all) => all.map((node) => [node, all])));
  const domains = domainsOf(nodes);
  const notChecked = notCheckedOf(cluster, homes);
  const showsLinks = fabric || maps.lldp.length > 0
    ? Boolean(fabric?.cables.length) || leaves.length > 0
    : domains.length > 0;
  const lacks = [
    ...showsLinks ? [] : notChecked.slice(0, 1),
    ...lldpLacks(cluster),
    ...unreadable.map((reason) => ({ check: "cable", reason, fix: "save that file again" })),
  ];
  return {
    ...cluster,
    ...judgementOf([...inOrder, ...lacks.map((it) => lackOf("network", it))], notChecked),
    hosts: sortNames(
      unique([...nodes.map(({ name }) => name), ...groups.flatMap(({ hosts }) => hosts)]),
    ),
    domains,
    spines: unique(leaves.flatMap(({ uplinks }) => uplinks)).filter((it) => !leafNodes.has(it)),
    hasMap: fabric !== null || leaves.length > 0,
    seesSpines: !leaves.some(({ node }) => node.isEthernet),
    pods: joinedBy(
      groups,
      ({ leaves }) => leaves.flatMap(({ node, uplinks }) => [node, ...uplinks]),
    ),
    islands: joinedBy(groups, ({ leaves }) => leaves.map(({ node }) => subnetOf.get(node) ?? node)),
    homes,
  };
}

/** The sets of groups that have something in common. */
function joinedBy(groups: readonly LeafGroup[], thingsOf: (group: LeafGroup) => unknown[]) {
  const lastOwner = new Map(groups.flatMap((group) => thingsOf(group).map((it) => [it, group])));
  return components(groups, (group) => present(thingsOf(group).map((it) => lastOwner.get(it))));
}
