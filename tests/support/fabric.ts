/** Simulated InfiniBand fabrics, in the layout of `ibnetdiscover`, which `ibsim` also reads. */
import { guidOf } from "../../fixtures/pci_files.ts";
import { attachmentsOf } from "../../lib/analysis/network/node_attachments.ts";
import { range } from "../../lib/base/lists.ts";
import { hgx, topology } from "./machines.ts";

/** Room for the hosts' ports, below those of the uplinks. */
const FIRST_UPLINK = 33;

export const switchNamed = (name, number) => (
  {
    type: "Switch",
    description: name,
    guid: (0xa00000 + number * 16).toString(16).padStart(16, "0"),
  }
);

/**
 * HGX nodes n1, n2 and so on. In each group of `perGroup`, NIC r of every node is on leaf r, and
 * each leaf has two links to each of two spines.
 */
export function railFabric(nodes, perGroup = nodes) {
  const machines = range(nodes, 1).map((n) => hgx((it) => it.hostname = `n${n}`));
  const leaves = range(Math.ceil(nodes / perGroup) * 8).map((n) => switchNamed(`leaf${n}`, n));
  const spines = range(2).map((n) => switchNamed(`spine${n}`, 100 + n));
  const hostCables = machines.flatMap((machine, at) =>
    machine.nics.slice(1, 9).map((nic, rail) => ({
      near: leaves[Math.floor(at / perGroup) * 8 + rail],
      port: at % perGroup + 1,
      far: {
        type: "Ca",
        description: `n${at + 1} mlx5_${rail}`,
        guid: guidOf(machine, nic).replaceAll(":", ""),
      },
      farPort: 1,
      rate: "4xHDR",
    }))
  );
  const uplinks = leaves.flatMap((near, at) =>
    range(4).map((n) => (
      {
        near,
        port: FIRST_UPLINK + n,
        far: spines[n >> 1],
        farPort: 1 + at * 2 + n % 2,
        rate: "4xHDR",
      }
    ))
  );
  const cables = [...hostCables, ...uplinks];
  const cableOf = (description) => cables.find(({ far }) => far.description === description);
  const swap = (...descriptions) => {
    const [a, b] = descriptions.map(cableOf);
    [a.far, b.far] = [b.far, a.far];
  };
  return { machines, leaves, spines, cables, cableOf, swap };
}

/** What `network` keeps of each machine's snapshot. `edit` gets each snapshot first. */
export const captured = (machines, edit = (_snapshot) => {}) =>
  Promise.all(machines.map(async (it) => (
    { name: it.hostname, attachments: attachmentsOf(await topology(it, edit)) }
  )));

export function dumpOf({ cables }) {
  const id = ({ type, guid }) => `"${type === "Ca" ? "H" : "S"}-${guid}"`;
  const ends = cables.flatMap((
    it,
  ) => [it, { ...it, near: it.far, port: it.farPort, far: it.near, farPort: it.port }]);
  return [...Map.groupBy(ends, ({ near }) => near)].map(([node, own]) =>
    [
      "vendid=0x2c9",
      `devid=${node.type === "Ca" ? "0x1021" : "0xd2f2"}`,
      `${node.type.toLowerCase()}guid=0x${node.guid}`,
      `${node.type}\t${node.type === "Ca" ? 1 : 64} ${id(node)}\t\t# "${node.description}"`,
      ...own.map(({ port, far, farPort, rate }) =>
        `[${port}]\t${id(far)}[${farPort}]\t\t# "${far.description}" lid 0 ${rate}`
      ),
      "\n",
    ].join("\n")
  ).join("");
}

/** What LLDP hears of one port of a switch. */
export const neighbour = (name, port, more = {}) => ({
  chassisId: `id of ${name}`,
  systemName: name,
  systemDescription: null,
  capabilities: [],
  portIdType: "ifname",
  portId: port,
  portDescription: null,
  isAggregated: false,
  ...more,
});
