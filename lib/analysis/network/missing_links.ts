/** Finds hosts, and whole groups of hosts, that have fewer cables than similar hosts. */
import { commonest, minBy, present, unique } from "../../base/lists.ts";
import { counted, foldNames, listed, sortNames } from "../../base/words.ts";
import type { FabricNode } from "../../model/fabric.ts";
import type { Finding } from "../finding.ts";
import { type Attachment, nameFamily, switchName } from "./attachment.ts";
import type { Cluster, LeafGroup } from "./cluster.ts";

interface Host {
  readonly name: string;
  readonly cables: readonly Attachment[];
  readonly group: LeafGroup | undefined;
  /** Its GPU and server model; `null` without a capture. */
  readonly product: string | null;
}

export function judgeMissingLinks(cluster: Cluster): Finding[] {
  const unnamed = Map.groupBy(cluster.attachments.filter(({ host }) => !host), (it) => it.switch);
  const countUnnamed = (node: FabricNode) => unnamed.get(node)?.length ?? 0;
  const hasUnnamedLeaf = cluster.leaves.some(({ hosts }) => hosts.length === 0);
  return groupSimilar(hostsOf(cluster)).flatMap((similar) => {
    const groups = [...Map.groupBy(similar, ({ group }) => group)];
    const cabled = groups.filter(([group]) => group).map(([, hosts]) => hosts);
    const usualInGroups = commonest(
      cabled.filter(({ length }) => length > 1).map(commonestCableCount),
    ) ?? 0;
    return groups.flatMap(([group, hosts]) => {
      const isWholeGroup = group !== undefined && hosts.length > 1;
      // A host is compared with its own group if it has one, and the group with the other groups.
      const expected = isWholeGroup
        ? commonestCableCount(hosts)
        : (usualInGroups || commonestCableCount(similar));
      const short = hosts.filter((host) =>
        host.cables.length < expected && (host.product || !mayBeUnnamed(host, countUnnamed))
      );
      const lacksLeaf = isWholeGroup && expected < usualInGroups && !hasUnnamedLeaf;
      const typical = hosts.filter(({ cables }) => cables.length <= expected);
      return present([
        lacksLeaf && missingLinkFinding(typical, usualInGroups, similar),
        ...short.map((host) =>
          missingLinkFinding([host], expected, isWholeGroup ? hosts : similar)
        ),
      ]);
    });
  });
}

const commonestCableCount = (hosts: readonly Host[]) =>
  commonest(hosts.map(({ cables }) => cables.length)) ?? 0;

/**
 * The hosts that the maps should show. A captured host that is in no map counts only if all its
 * compute ports are down, since otherwise it may be on a subnet that was not given.
 */
function hostsOf({ attachments, groups, nodes, lldp }: Cluster): Host[] {
  const cables = Map.groupBy(attachments.filter(({ isCompute }) => isCompute), (it) => it.host);
  const groupOf = new Map(groups.flatMap((group) => group.hosts.map((host) => [host, group])));
  const products = new Map(nodes.map(({ name, attachments }) => [name, attachments.product]));
  const unplugged = nodes.filter(({ attachments: { nics } }) =>
    nics.some(({ isCompute }) => isCompute) &&
    nics.every(({ isCompute, linkLayer }) => !isCompute || linkLayer === null)
  );
  const families = new Set([...groupOf.keys()].map(nameFamily));
  const inLldp = lldp.filter((it) => it.neighbours.length > 0 && families.has(nameFamily(it.host)));
  const names = unique([
    ...groupOf.keys(),
    ...unplugged.map(({ name }) => name),
    ...inLldp.map(({ host }) => host),
  ]);
  return names.map((name) => ({
    name,
    cables: cables.get(name) ?? [],
    group: groupOf.get(name),
    product: products.get(name) ?? null,
  }));
}

/** Groups the hosts by product or, unless all were captured, by the model of their adapters. */
function groupSimilar(hosts: readonly Host[]): Host[][] {
  const adapterOf = ({ cables }: Host) => cables[0]?.cable?.ends[1].node.deviceId;
  const commonestAdapter = minBy(Map.groupBy(hosts, adapterOf), ([, { length }]) => [-length])?.[0];
  const areAllCaptured = hosts.every(({ product }) => product);
  const keyOf = (host: Host) => {
    if (areAllCaptured) return host.product;
    return host.cables.length > 0 ? adapterOf(host) : commonestAdapter;
  };
  return [...Map.groupBy(hosts, keyOf).values()];
}

/** An adapter that does not name its host may be the one that seems to be missing. */
function mayBeUnnamed({ cables, group }: Host, countUnnamed: (node: FabricNode) => number) {
  const ownLeaves = cables.map((it) => it.switch);
  const others = group?.leaves.map(({ node }) => node).filter((it) => !ownLeaves.includes(it)) ??
    [];
  return others.length === 0
    ? ownLeaves.some((it) => countUnnamed(it) > 0)
    : Math.max(...others.map(countUnnamed)) > Math.min(...ownLeaves.map(countUnnamed));
}

/**
 * `short` is one host, or the hosts of a group that all lack the same cables. They are compared
 * with the closest of the `similar` hosts that has the expected number.
 */
function missingLinkFinding(
  short: readonly Host[],
  expected: number,
  similar: readonly Host[],
): Finding | null {
  const host = minBy(short, ({ cables }) => [-cables.length]);
  if (!host) return null;
  const labels = host.cables.map(({ label }) => label);
  const cablesOnlyOn = ({ cables }: Host) => cables.filter(({ label }) => !labels.includes(label));
  const reference = minBy(
    similar.filter(({ cables }) => cables.length === expected),
    (it) => [cablesOnlyOn(it).length, it.product === host.product ? 0 : 1],
  );
  if (!reference || (reference.product && host.product && reference.product !== host.product)) {
    return null;
  }
  // With half as many cables, it may be a smaller server.
  const isSure = host.cables.length > expected / 2 || Boolean(host.product && reference.product);
  if (!isSure && nameFamily(host.name) !== nameFamily(reference.name)) return null;

  // The missing NICs can be named only if both hosts use the same names for the others.
  const missing = cablesOnlyOn(reference).length === expected - labels.length
    ? cablesOnlyOn(reference)
    : [];
  const nics = sortNames(missing.map(({ label }) => label));
  const leaves = reference.group === host.group ? unique(missing.map((it) => it.switch)) : [];
  const hosts = short.map(({ name }) => name);
  const isGroup = hosts.length > 1;
  const count = counted(labels.length, "cable");
  const where = leaves.length > 0 ? ` to ${listed(leaves.map(switchName))}` : "";
  const step = isGroup
    ? "a leaf is probably off or cut off from the fabric: check its power and its cables"
    : `check the cable${where}, and run \`topo check\` on the node`;
  return {
    check: "missing-link",
    status: isSure ? "fail" : "warn",
    hosts,
    subject: foldNames(hosts),
    affects: nics,
    parts: [],
    switches: leaves.map(({ guid }) => guid),
    message: `${foldNames(hosts)} ${isGroup ? `have ${count} each` : `has ${count}`}, ` +
      `where hosts of ${isGroup ? "their" : "its"} kind have ${expected}` +
      (nics.length > 0 ? `: there is none on ${listed(nics, "or")}` : ""),
    fix: (isSure ? "" : "unless it is a smaller server, ") + step +
      (reference.cables[0]?.switch.isEthernet
        ? "; a port that is up may have LLDP turned off"
        : ""),
    action: "reseat",
  };
}
