/** Joins the nodes' captures with the maps of the network, and finds its leaves and their groups. */
import { hostKey } from "../../base/host_list.ts";
import { components, minBy, present, unique } from "../../base/lists.ts";
import { compareNames, sortNames } from "../../base/words.ts";
import type { Cable, Fabric, FabricNode } from "../../model/fabric.ts";
import type { LldpTable } from "../../model/lldp.ts";
import { type Attachment, type ClusterNode, hostNamer, switchName } from "./attachment.ts";
import { ethernetAttachments } from "./ethernet.ts";
import { infinibandAttachments } from "./infiniband.ts";
import { linksIn } from "./lldp_switches.ts";

/** What shows the cables: `ibnetdiscover` for InfiniBand, and each host's LLDP for Ethernet. */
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
  const links = linksIn(lldp, (name) => hosts.has(hostKey(name)));
  const attachments = [...infiniband, ...ethernetAttachments(nodes, links, infinibandHosts)];
  const leaves = leavesOf(attachments, cables);
  return { nodes, fabric, lldp, attachments, leaves, groups: groupsOf(leaves) };
}

function leavesOf(attachments: readonly Attachment[], cables: readonly Cable[]): Leaf[] {
  const held = Map.groupBy(attachments.filter(({ isCompute }) => isCompute), (it) => it.switch);
  const links = cables.filter(({ ends }) => ends.every(({ node }) => node.kind === "switch"))
    .flatMap(({ ends: [a, b] }) => [[a.node, b.node], [b.node, a.node]] as const);
  const neighbours = Map.groupBy(links, ([from]) => from);
  const neighboursOf = (node: FabricNode) => neighbours.get(node)?.map(([, to]) => to) ?? [];
  const load = (node: FabricNode) => held.get(node)?.length ?? 0;
  // A spine with a stray host or two stands between switches that hold many more.
  const isSpine = (node: FabricNode) =>
    unique(neighboursOf(node)).filter((other) => load(other) >= 2 * load(node)).length > 1;
  // A management switch with a stray cable has many more hosts on their other ports.
  const all = Map.groupBy(attachments, (it) => it.switch);
  const countHosts = (own: readonly Attachment[] = []) => unique(own.map((it) => it.host)).length;
  const isForManagement = (node: FabricNode) =>
    node.isEthernet && countHosts(held.get(node)) < countHosts(all.get(node)) / 2;
  return [...held].filter(([node]) => !isSpine(node) && !isForManagement(node)).map((
    [node, own],
  ) => ({
    node,
    name: switchName(node),
    hosts: sortNames(unique(present(own.map(({ host }) => host)))),
    uplinks: neighboursOf(node),
  })).sort((a, b) => compareNames(a.name, b.name) || compareNames(a.node.guid, b.node.guid));
}

function groupsOf(leaves: readonly Leaf[]): LeafGroup[] {
  const leavesOfHost = Map.groupBy(
    leaves.flatMap((leaf) => leaf.hosts.map((host) => ({ host, leaf }))),
    (it) => it.host,
  );
  const sets = components(leaves, (leaf) => {
    const shared = Map.groupBy(
      leaf.hosts.flatMap((it) => leavesOfHost.get(it) ?? []),
      (it) => it.leaf,
    );
    return [...shared].filter(([, { length }]) => length > leaf.hosts.length / 2).map(([other]) =>
      other
    );
  });
  const setOf = new Map(sets.flatMap((set) => set.map((leaf) => [leaf, set])));
  const homes = Map.groupBy(
    leavesOfHost,
    ([, own]) =>
      minBy(Map.groupBy(own, ({ leaf }) => setOf.get(leaf)), ([, { length }]) => [-length])?.[0],
  );
  return sets.map((set) => ({
    leaves: set,
    hosts: sortNames(homes.get(set)?.map(([host]) => host) ?? []),
  }))
    .sort((a, b) => compareNames(a.hosts[0] ?? "~", b.hosts[0] ?? "~"));
}
