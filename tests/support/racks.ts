/** Networks for the schedulers' files, built without a capture of each node. */
import { networkOf } from "../../lib/analysis/network/network.ts";
import { range } from "../../lib/base/lists.ts";
import { dumpOf, neighbour, railFabric } from "./fabric.ts";
import { contentsOfText } from "./machines.ts";

export const CLUSTER_UUID = "5e1f0c3a-51a7-4e0d-9c3b-0000000000a1";

/** `cliques` has one for each GPU, or `null`. */
export const tray = (name, cliques, changes = {}) => ({
  name,
  attachments: {
    nics: [],
    interfaces: [],
    product: null,
    domains: cliques.map((it) => it === null ? null : `${CLUSTER_UUID}.${it}`),
    chassis: null,
    isRackTray: true,
    isRedacted: false,
    ...changes,
  },
});

export const server = (name) => tray(name, [null], { isRackTray: false });

/** The trays t1, t2 and so on, in cliques of these sizes. */
export const traysIn = (...sizes) =>
  sizes.flatMap((size, clique) => range(size).map(() => clique))
    .map((clique, at) => tray(`t${at + 1}`, [clique, clique]));

export const networkOfDump = (fabric, nodes = []) =>
  networkOf(nodes, { fabric: contentsOfText(dumpOf(fabric), "fabrics")[0], lldp: [] });

export const networkOfTrays = (nodes) => networkOf(nodes, { fabric: null, lldp: [] });

/** A rail fabric whose hosts have these names. */
export function fabricOf(names, perGroup) {
  const fabric = railFabric(names.length, perGroup);
  for (const { far } of fabric.cables) {
    far.description = far.description.replace(/^n(\d+) /, (_, n) => `${names[n - 1]} `);
  }
  return fabric;
}

/** As LLDP shows it: the hosts n1, n2 and so on, each on a leaf that has one of these ids. */
export function withUnseenSpines(ids) {
  const lldp = ids.map((chassisId, at) => ({
    host: `n${at + 1}`,
    isNamed: true,
    neighbours: [{ interface: "eth1", ...neighbour(`leaf${at}`, "swp1", { chassisId }) }],
  }));
  return networkOf([], { fabric: null, lldp });
}
