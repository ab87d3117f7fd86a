/** Finds hosts, and whole groups of hosts, that have fewer cables than their like. */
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
  /** Its GPUs, where it was captured. */
  readonly product: string | null;
}

export function judgeMissingLinks(cluster: Cluster): Finding[] {
  const unnamed = Map.groupBy(cluster.attachments.filter(({ host }) => !host), (it) => it.switch);
  const countUnnamed = (node: FabricNode) => unnamed.get(node)?.length ?? 0;
  const hasUnnamedLeaf = cluster.leaves.some(({ hosts }) => hosts.length === 0);
  return kindsOf(hostsOf(cluster)).flatMap((alike) => {
    const groups = [...Map.groupBy(alike, ({ group }) => group)];
    const cabled = groups.filter(([group]) => group).map(([, hosts]) => hosts);
    const usual = commonest(cabled.filter(({ length }) => length > 1).map(usualCount)) ?? 0;
    return groups.flatMap(([group, hosts]) => {
      const isWholeGroup = group !== undefined && hosts.length > 1;
      const expected = isWholeGroup ? usualCount(hosts) : usual || usualCount(alike);
      const short = hosts.filter((host) =>
        host.cables.length < expected && (host.product || !mayBeUnnamed(host, countUnnamed))
      );
      const lacksLeaf = isWholeGroup && expected < usual && !hasUnnamedLeaf;
      const typical = hosts.filter(({ cables }) => cables.length <= expected);
      return present([
        lacksLeaf && report(typical, usual, alike),
        ...short.map((host) => report([host], expected, isWholeGroup ? hosts : alike)),
      ]);
    });
  });
}

const usualCount = (hosts: readonly Host[]) =>
  commonest(hosts.map(({ cables }) => cables.length)) ?? 0;

/** Those that the maps should show. A host whose ports are up may be on a subnet that was not given. */
function hostsOf({ attachments, groups, nodes, lldp }: Cluster): Host[] {
  const cables = Map.groupBy(attachments.filter(({ isCompute }) => isCompute), (it) => it.host);
  const groupOf = new Map(groups.flatMap((group) => group.hosts.map((host) => [host, group])));
  const products = new Map(nodes.map(({ name, attachments }) => [name, attachments.product]));
  const unplugged = nodes.filter(({ attachments: { nics } }) =>
    nics.some(({ isCompute }) => isCompute) &&
    nics.every(({ isCompute, linkLayer }) => !isCompute || linkLayer === null)
  );
  const families = new Set([...groupOf.keys()].map(nameFamily));
  const names = unique([
    ...groupOf.keys(),
    ...unplugged.map(({ name }) => name),
    ...lldp.filter(({ host, neighbours }) =>
      neighbours.length > 0 && families.has(nameFamily(host))
    )
      .map(({ host }) => host),
  ]);
  return names.map((name) => ({
    name,
    cables: cables.get(name) ?? [],
    group: groupOf.get(name),
    product: products.get(name) ?? null,
  }));
}

/** Hosts are alike if they have the same GPUs or, unless all were captured, the same adapters. */
function kindsOf(hosts: readonly Host[]): Host[][] {
  const adapterOf = ({ cables }: Host) => cables[0]?.cable?.ends[1].node.deviceId;
  const usualAdapter = minBy(Map.groupBy(hosts, adapterOf), ([, { length }]) => [-length])?.[0];
  const keyOf = hosts.every(({ product }) => product)
    ? ({ product }: Host) => product
    : (host: Host) => host.cables.length > 0 ? adapterOf(host) : usualAdapter;
  return [...Map.groupBy(hosts, keyOf).values()];
}

/** An adapter that does not name its host may be the one that seems to be missing. */
function mayBeUnnamed({ cables, group }: Host, countUnnamed: (node: FabricNode) => number) {
  const own = cables.map((it) => it.switch);
  const others = group?.leaves.map(({ node }) => node).filter((it) => !own.includes(it)) ?? [];
  return others.length === 0
    ? own.some((it) => countUnnamed(it) > 0)
    : Math.max(...others.map(countUnnamed)) > Math.min(...own.map(countUnnamed));
}

/** `short` is one host, or those of a group that all lack the same. */
function report(short: readonly Host[], expected: number, alike: readonly Host[]): Finding | null {
  const host = minBy(short, ({ cables }) => [-cables.length]);
  if (!host) return null;
  const labels = host.cables.map(({ label }) => label);
  const lackedBy = ({ cables }: Host) => cables.filter(({ label }) => !labels.includes(label));
  const model = minBy(
    alike.filter(({ cables }) => cables.length === expected),
    (it) => [lackedBy(it).length, it.product === host.product ? 0 : 1],
  );
  if (!model || (model.product && host.product && model.product !== host.product)) return null;
  // With half as many cables, it may be a smaller server.
  const isSure = host.cables.length > expected / 2 || Boolean(host.product && model.product);
  if (!isSure && nameFamily(host.name) !== nameFamily(model.name)) return null;

  // Hosts that name their NICs otherwise cannot show which ones are missing.
  const lacked = lackedBy(model).length === expected - labels.length ? lackedBy(model) : [];
  const nics = sortNames(lacked.map(({ label }) => label));
  const leaves = model.group === host.group ? unique(lacked.map((it) => it.switch)) : [];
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
      (model.cables[0]?.switch.isEthernet ? "; a port that is up may have LLDP turned off" : ""),
    action: "reseat",
  };
}
