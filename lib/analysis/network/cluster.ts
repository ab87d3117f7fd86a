/** Joins the nodes' captures with the maps of the network, and finds its leaves and their groups. */
import { hostKey } from "../../base/host_list.ts";
import { components, minBy, present, unique } from "../../base/lists.ts";
import { compareNames, sortNames } from "../../base/words.ts";
import type { Cable, Fabric, FabricNode } from "../../model/fabric.ts";
import type { LldpTable } from "../../model/lldp.ts";
import { type Attachment, type ClusterNode, hostNamer, switchName } from "./attachment.ts";
import { ethernetAttachments } from "./ethernet.ts";
import { infinibandAttachments } from "./infiniband.ts";
import { lldpLinksOf } from "./lldp_switches.ts";

/**
 * The inputs that show cables: `ibnetdiscover` for InfiniBand, and each host's LLDP for Ethernet.
 */
export interface Maps {
  readonly fabric: Fabric | null;
  readonly lldp: readonly LldpTable[];
}

export interface Cluster extends Maps {
  readonly nodes: readonly ClusterNode[];
  readonly attachments: readonly Attachment[];
  readonly leaves: readonly Leaf[];
  readonly groups: readonly LeafGroup[];
}

export interface Leaf {
  readonly node: FabricNode;
  readonly name: string;
  readonly hosts: readonly string[];
  /** The switch at the far end of each of its uplinks. On Ethernet none is known. */
  readonly uplinks: readonly FabricNode[];
}

/** Leaves that serve the same hosts: one leaf, or one for each rail. */
export interface LeafGroup {
  readonly leaves: readonly Leaf[];
  readonly hosts: readonly string[];
}

export function clusterOf(nodes: readonly ClusterNode[], { fabric, lldp: given }: Maps): Cluster {
  const cables = fabric?.cables ?? [];
  const infiniband = infinibandAttachments(nodes, cables);
  const infinibandHosts = new Set(infiniband.filter((it) => it.isCompute).map(({ host }) => host));
  const names = [...given.map(({ host }) => host), ...present([...infinibandHosts])];
  const nameHost = hostNamer(nodes, names);
  const lldp = given.map((table) => ({ ...table, host: nameHost(table.host) }));
  const hosts = new Set([...names, ...nodes.map(({ name }) => name)].map(hostKey));
  const links = lldpLinksOf(lldp, (name) => hosts.has(hostKey(name)));
  const attachments = [...infiniband, ...ethernetAttachments(nodes, links, infinibandHosts)];
  const leaves = leavesOf(attachments, cables);
  return { nodes, fabric, lldp, attachments, leaves, groups: groupsOf(leaves) };
}

function leavesOf(attachments: readonly Attachment[], cables: readonly Cable[]): Leaf[] {
  const computePorts = Map.groupBy(
    attachments.filter(({ isCompute }) => isCompute),
    (it) => it.switch,
  );
  const links = cables.filter(({ ends }) => ends.every(({ node }) => node.kind === "switch"))
    .flatMap(({ ends: [a, b] }) => [[a.node, b.node], [b.node, a.node]] as const);
  const neighbours = Map.groupBy(links, ([from]) => from);
  const neighboursOf = (node: FabricNode) => neighbours.get(node)?.map(([, to]) => to) ?? [];
  const countComputePorts = (node: FabricNode) => computePorts.get(node)?.length ?? 0;
  // A spine can have a stray host or two. Several of its neighbours then have far more hosts.
  const isSpine = (node: FabricNode) =>
    unique(neighboursOf(node)).filter((other) =>
      countComputePorts(other) >= 2 * countComputePorts(node)
    ).length > 1;
  // A management switch can have a stray compute cable. Most of its hosts then have none there.
  const allPorts = Map.groupBy(attachments, (it) => it.switch);
  const countHosts = (ports: readonly Attachment[] = []) =>
    unique(ports.map((it) => it.host)).length;
  const isForManagement = (node: FabricNode) =>
    node.isEthernet && countHosts(computePorts.get(node)) < countHosts(allPorts.get(node)) / 2;
  const leaves = [...computePorts].filter(([node]) => !isSpine(node) && !isForManagement(node));
  return leaves.map(([node, ports]) => ({
    node,
    name: switchName(node),
    hosts: sortNames(unique(present(ports.map(({ host }) => host)))),
    uplinks: neighboursOf(node),
  })).sort((a, b) => compareNames(a.name, b.name) || compareNames(a.node.guid, b.node.guid));
}

/** A leaf is grouped with every leaf that shares more than half of its hosts. */
function groupsOf(leaves: readonly Leaf[]): LeafGroup[] {
  const linksByHost = Map.groupBy(
    leaves.flatMap((leaf) => leaf.hosts.map((host) => ({ host, leaf }))),
    (it) => it.host,
  );
  const leafSets = components(leaves, ({ hosts }) => {
    const links = hosts.flatMap((host) => linksByHost.get(host) ?? []);
    return [...Map.groupBy(links, ({ leaf }) => leaf)]
      .filter(([, shared]) => shared.length > hosts.length / 2)
      .map(([leaf]) => leaf);
  });
  const setOf = new Map(leafSets.flatMap((set) => set.map((leaf) => [leaf, set])));
  // A miscabled host reaches several sets, and belongs to the one that has most of its leaves.
  const hostsBySet = Map.groupBy(linksByHost, ([, links]) => {
    const bySet = Map.groupBy(links, ({ leaf }) => setOf.get(leaf));
    return minBy(bySet, ([, inSet]) => [-inSet.length])?.[0];
  });
  const groups = leafSets.map((set) => ({
    leaves: set,
    hosts: sortNames(hostsBySet.get(set)?.map(([host]) => host) ?? []),
  }));
  // `~` puts a group without named hosts last.
  return groups.sort((a, b) => compareNames(a.hosts[0] ?? "~", b.hosts[0] ?? "~"));
}
