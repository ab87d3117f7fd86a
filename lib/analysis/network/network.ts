/** How the nodes are connected, and what is wrong with that. */
import { components, present, unique } from "../../base/lists.ts";
import { compareNames, sortNames } from "../../base/words.ts";
import type { Cable, FabricNode } from "../../model/fabric.ts";
import { type Judgement, judgementOf, missingEvidenceFinding } from "../finding.ts";
import type { ClusterNode } from "./attachment.ts";
import { judgeCables, judgeUplinks } from "./cables.ts";
import { type Cluster, clusterOf, type LeafGroup, type Maps } from "./cluster.ts";
import { domainsOf, judgeDomains, type NvlinkDomain } from "./domains.ts";
import { judgeMissingLinks } from "./missing_links.ts";
import { missingLldpEvidence, notCheckedOf } from "./not_checked.ts";
import { judgeRails, type Rails } from "./rails.ts";

export interface Network extends Cluster, Judgement {
  readonly hosts: readonly string[];
  readonly domains: readonly NvlinkDomain[];
  readonly spines: readonly FabricNode[];
  /** Whether an input shows the leaves. LLDP of management ports alone does not. */
  readonly hasMap: boolean;
  /** False when there are Ethernet leaves, since LLDP on hosts cannot see above a leaf. */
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
  const { homes, findings: railFindings } = judgeRails(cluster);
  const findings = [
    ...railFindings,
    ...judgeMissingLinks(cluster),
    ...judgeCables(cluster),
    ...judgeUplinks(cluster),
    ...judgeDomains(nodes),
  ].sort((a, b) => compareNames(`${a.check} ${a.message}`, `${b.check} ${b.message}`));

  const leafNodes = new Set(leaves.map(({ node }) => node));
  const switches = [...fabric?.nodes.values() ?? []].filter(({ kind }) => kind === "switch");
  const subnetOf = subnetsOf(switches, fabric?.cables ?? []);
  const domains = domainsOf(nodes);
  const notChecked = notCheckedOf(cluster, homes);
  const showsLinks = fabric || maps.lldp.length > 0
    ? Boolean(fabric?.cables.length) || leaves.length > 0
    : domains.length > 0;
  const missingEvidence = [
    ...showsLinks ? [] : notChecked.slice(0, 1),
    ...missingLldpEvidence(cluster),
    ...unreadable.map((reason) => ({ check: "cable", reason, fix: "save that file again" })),
  ];
  return {
    ...cluster,
    ...judgementOf(
      [...findings, ...missingEvidence.map((it) => missingEvidenceFinding("network", it))],
      notChecked,
    ),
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

/** For each switch, all the switches that it can reach. */
function subnetsOf(switches: readonly FabricNode[], cables: readonly Cable[]) {
  const cablesFrom = Map.groupBy(cables, ({ ends }) => ends[0].node);
  const subnets = components(
    switches,
    (node) => cablesFrom.get(node)?.map(({ ends }) => ends[1].node) ?? [],
  );
  return new Map(subnets.flatMap((subnet) => subnet.map((node) => [node, subnet])));
}

/** Splits the groups into sets that are connected through shared keys. */
function joinedBy(groups: readonly LeafGroup[], keysOf: (group: LeafGroup) => unknown[]) {
  const lastGroupByKey = new Map(groups.flatMap((group) => keysOf(group).map((it) => [it, group])));
  return components(groups, (group) => present(keysOf(group).map((it) => lastGroupByKey.get(it))));
}
