/** Slurm's topology.conf and Kubernetes' labels. Each refuses where a node's place is unknown. */
import type { ClusterNode } from "../../analysis/network/attachment.ts";
import type { LeafGroup } from "../../analysis/network/cluster.ts";
import { domainOf } from "../../analysis/network/domains.ts";
import type { Network } from "../../analysis/network/network.ts";
import { NoAnswer, quote } from "../../base/errors.ts";
import { present, unique } from "../../base/lists.ts";
import { isHostName, slurmHostList } from "../../base/host_list.ts";
import { foldNames } from "../../base/words.ts";
import { printable } from "../printable.ts";

const LABELS = "network.topology.nvidia.com";

function checkedName(host: string): string {
  if (isHostName(host)) return host;
  throw new NoAnswer(`${quote(host)} cannot be the name of a node`);
}

const hostList = (hosts: readonly string[]) => slurmHostList(hosts)(hosts.map(checkedName));

function refuseUnknown(nodes: readonly ClusterNode[], what: string, fix: string): void {
  if (nodes.length === 0) return;
  throw new NoAnswer(
    `the ${what} of ${foldNames(nodes.map(({ name }) => name))} is unknown; ${fix}`,
  );
}

/** The groups that have hosts, once every captured node is in one. */
function placedGroups({ groups, nodes, fabric }: Network): LeafGroup[] {
  if (!fabric) throw new NoAnswer("the leaves are unknown; add the output of `sudo ibnetdiscover`");
  const placed = new Set(groups.flatMap(({ hosts }) => hosts));
  refuseUnknown(
    nodes.filter(({ name }) => !placed.has(name)),
    "leaf",
    "the dump has none of its compute NICs",
  );
  if (placed.size === 0) {
    throw new NoAnswer("the dump names no host on a leaf; add a `topo capture` of each");
  }
  return groups.filter(({ hosts }) => hosts.length > 0);
}

/** The leaves of one group of rails are one switch, since every host of the group is on all. */
export function slurmTree(network: Network): string {
  const groups = placedGroups(network);
  const names = new Map(groups.map((group, at) => [group, `leaf${at}`]));
  const lines = groups.flatMap((group) => [
    `# ${printable(group.leaves.map(({ name }) => name).join(", ")).replaceAll("\\", "/")}`,
    `SwitchName=${names.get(group)} Nodes=${hostList(group.hosts)}`,
  ]);
  for (const [level, sets] of [["spine", network.pods], ["core", network.islands]] as const) {
    sets.forEach((set, at) => {
      const children = unique(present(set.map((group) => names.get(group))));
      if (children.length < 2) return;
      lines.push(`SwitchName=${level}${at} Switches=${foldNames(children)}`);
      for (const group of set) names.set(group, `${level}${at}`);
    });
  }
  return `# For TopologyPlugin=topology/tree\n${lines.join("\n")}\n`;
}

export function slurmBlock({ nodes, domains }: Network): string {
  if (domains.length === 0) {
    throw new NoAnswer(
      "no node is in an NVLink domain; give a `topo capture` of each tray, without --redact",
    );
  }
  refuseUnknown(nodes.filter((node) => !domainOf(node)), "NVLink domain", "see `topo network`");
  const lines = domains.flatMap((
    { id, hosts },
    at,
  ) => [`# ${id}`, `BlockName=block${at} Nodes=${hostList(hosts)}`]);
  // No block may be smaller than the first size.
  const size = Math.min(...domains.map(({ hosts }) => hosts.length));
  return `# For TopologyPlugin=topology/block\n${lines.join("\n")}\nBlockSizes=${size}\n`;
}

/** A line for each node, as `kubectl label node` takes it. A switch goes by its GUID. */
export function kubernetesLabels(network: Network): string {
  const { nodes, fabric, domains, pods, hosts } = network;
  if (!fabric && domains.length === 0) {
    throw new NoAnswer(
      "neither NVLink domains nor leaves are known; add the output of `sudo ibnetdiscover`",
    );
  }
  const trays = nodes.filter(({ attachments }) =>
    attachments.isRackTray || attachments.domains.some(Boolean)
  );
  refuseUnknown(trays.filter((node) => !domainOf(node)), "NVLink domain", "see `topo network`");
  const firstGuid = (groups: readonly LeafGroup[]) =>
    groups.flatMap(({ leaves }) => leaves.map(({ node }) => node.guid)).sort()[0];
  const places = new Map((fabric ? placedGroups(network) : []).flatMap((group) => {
    const pod = pods.find((it) => it.includes(group)) ?? [];
    const labels = `${LABELS}/leaf=leaf-${firstGuid([group])} ${LABELS}/spine=spine-${
      firstGuid(pod)
    }`;
    return group.hosts.map((host) => [host, labels]);
  }));
  const cliques = new Map(trays.map((node) => [node.name, domainOf(node)]));
  return hosts.map((host) => {
    const clique = cliques.get(host);
    const labels = present([
      clique ? `nvidia.com/gpu.clique=${clique} ${LABELS}/accelerator=${clique}` : null,
      places.get(host),
    ]);
    return labels.length > 0 ? `${checkedName(host)} ${labels.join(" ")}\n` : "";
  }).join("");
}
