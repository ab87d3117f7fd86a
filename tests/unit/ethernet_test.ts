/** Ethernet fabrics, as LLDP shows them. On each host, eth0 is for management and eth1 to eth8 are rails. */
import { networkOf } from "../../lib/analysis/network/network.ts";
import { range } from "../../lib/base/lists.ts";
import { networkJson } from "../../lib/report/network/answer.ts";
import { randomFrom } from "../fuzz/mutate.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { captured, neighbour } from "../support/fabric.ts";
import { hgx } from "../support/machines.ts";

/** `management` names the switch of a host's eth0, by the host's number from 0. */
function fabricOf(hosts, perGroup = hosts, management = (_n) => "oob1") {
  const tables = range(hosts).map((n) => ({
    host: `n${n + 1}`,
    isNamed: true,
    neighbours: [
      { interface: "eth0", ...neighbour(management(n), `swp${n + 1}`) },
      ...range(8).map((rail) => ({
        interface: `eth${rail + 1}`,
        ...neighbour(`leaf${Math.floor(n / perGroup) * 8 + rail}`, `swp${n % perGroup + 1}`),
      })),
    ],
  }));
  const port = (n, number) =>
    tables[n - 1].neighbours.find((it) => it.interface === `eth${number}`);
  const swap = (a, b) => {
    const ofA = { ...a };
    Object.assign(a, b, { interface: a.interface });
    Object.assign(b, ofA, { interface: b.interface });
  };
  return { tables, port, swap };
}

const roce = (name) =>
  hgx((it) => {
    it.hostname = name;
    for (const { nic } of it.nics.slice(1, 9)) nic.linkLayer = "Ethernet";
  });

const alone = ({ tables }) => networkOf([], { fabric: null, lldp: tables });
const joined = async ({ tables }, edit, hosts = tables.map(({ host }) => host)) =>
  networkOf(await captured(hosts.map(roce), edit), { fabric: null, lldp: tables });
const bothWays = async (fabric) => [alone(fabric), await joined(fabric)];
const brief = ({ findings }) => findings.map((it) => `${it.status} ${it.check} ${it.hosts ?? ""}`);

Deno.test("a healthy fabric has its leaves and groups, no management switch and no spine", async () => {
  const managements = [() => "oob1", () => "sw1", (n) => `sw${n >> 1}`];
  for (const management of managements) {
    for (const network of await bothWays(fabricOf(8, 4, management))) {
      const { verdict, leaves, spines, not_checked } = networkJson(network);
      deepEqual([verdict, leaves.length, leaves[0].uplinks, spines], ["pass", 16, null, []]);
      deepEqual(network.groups.map(({ hosts }) => hosts.join()), ["n1,n2,n3,n4", "n5,n6,n7,n8"]);
      match(not_checked.find(({ check }) => check === "uplink").reason, /cannot see the spines/);
    }
  }
});

Deno.test("a management port is also known by its name, or by the other hosts' captures", async () => {
  const fabric = fabricOf(4, 4, () => "sw1");
  equal((await joined(fabric, undefined, ["n1"])).leaves.length, 8);
  for (const name of ["eno1", "enp1s0"]) {
    for (const { neighbours } of fabric.tables) neighbours[0].interface = name;
    equal(alone(fabric).leaves.length, 8);
    match(alone(fabric).notChecked[0].reason, new RegExp(`^${name}: taken to be for management`));
  }
});

Deno.test("any two cables that are swapped between leaves are found, and no others", () => {
  for (const random of range(40).map(randomFrom)) {
    const fabric = fabricOf(8, 4, () => "sw1");
    const hosts = [1 + random(8), 1 + random(8)];
    const [a, b] = hosts.map((n) => fabric.port(n, 1 + random(8)));
    const expected = a.systemName === b.systemName
      ? []
      : [[a, b], [b, a]].map(([home, now], at) =>
        `n${hosts[at]} ${home.interface} is on ${now.systemName} port ${now.portId}, ` +
        `but belongs on ${home.systemName} port ${home.portId}`
      );
    fabric.swap(a, b);
    deepEqual(alone(fabric).findings.map(({ message }) => message).sort(), expected.sort());
  }
});

Deno.test("with captures, a finding names the NIC, its interface and its slot", async () => {
  const fabric = fabricOf(4);
  fabric.swap(fabric.port(2, 4), fabric.port(2, 5));
  fabric.tables[1].host = "N2.example.com";
  const { findings } = await joined(fabric, undefined, ["n1", "n2", "n3", "n4"]);
  equal(
    findings[0].message,
    "n2 mlx5_3 (eth4) is on leaf4 port swp2, but belongs on leaf3 port swp2",
  );
  deepEqual([findings.length, findings[0].parts[0].slot], [2, "24"]);
});

Deno.test("a rail's cable in the management switch is a fault, and makes no leaf", async () => {
  const fabric = fabricOf(4);
  fabric.swap(fabric.port(3, 0), fabric.port(3, 2));
  for (const network of await bothWays(fabric)) {
    deepEqual([brief(network), network.leaves.length], [["fail rail n3"], 8]);
  }
});

Deno.test("a bond's two ports may go to its two leaves either way round, but not to a third", async () => {
  const isBonded = (path) => /^net\/eth[12]\/speed$/.test(path);
  const bond = ({ files }) => {
    for (const entries of Object.values(files)) {
      for (const path of Object.keys(entries).filter(isBonded)) {
        entries[path.replace("speed", "master")] = { link: "../../bond0" };
      }
    }
  };
  const fabric = fabricOf(4);
  for (const n of [1, 2]) fabric.swap(fabric.port(n, 1), fabric.port(n, 2));
  const healthy = await joined(fabric, bond);
  deepEqual([brief(healthy), healthy.homes.size], [[], 32]);
  for (const n of range(4, 1)) {
    fabric.port(n, 1).isAggregated = fabric.port(n, 2).isAggregated = true;
  }
  deepEqual([brief(alone(fabric)), alone(fabric).homes.size], [[], 32]);

  Object.assign(fabric.port(4, 2), neighbour("leaf5", "swp9", { isAggregated: true }));
  for (const { findings } of [alone(fabric), await joined(fabric, bond)]) {
    equal(findings.length, 1);
    match(findings[0].message, /eth2\)? is on leaf5 port swp9, but belongs on leaf1 port swp4/);
  }
});

Deno.test("a NIC's own firmware, another host and a VLAN are no further cables", async () => {
  const fabric = fabricOf(4);
  const heard = (more) => ({ interface: "eth3", ...neighbour(null, "02:00:00:00:00:10", more) });
  fabric.tables[0].neighbours.unshift(
    heard({ chassisId: "02:00:00:00:00:10", portIdType: "mac" }),
    heard({ systemName: "BCM57608", systemDescription: "NIC fw_version:AFW_230.2" }),
    heard({ systemName: "n2.example.com", chassisId: "02:00:00:00:00:20" }),
    { ...fabric.port(1, 5), interface: "eth5.100" },
  );
  for (const network of await bothWays(fabric)) {
    deepEqual([brief(network), network.leaves.length, network.homes.size], [[], 8, 32]);
  }
  fabric.tables[0].neighbours = fabric.tables[0].neighbours.filter((it) =>
    it.systemName !== "leaf2"
  );
  deepEqual(brief(alone(fabric)), ["fail missing-link n1"]);
});

Deno.test("switches with one name or none stay apart, and a port is named by its description", () => {
  const fabric = fabricOf(4);
  for (const it of fabric.tables.flatMap(({ neighbours }) => neighbours.slice(1))) {
    const systemName = it.interface === "eth1" ? null : "cumulus";
    Object.assign(it, {
      systemName,
      portDescription: it.portId,
      portId: "521",
      portIdType: "local",
    });
  }
  fabric.swap(fabric.port(2, 1), fabric.port(2, 2));
  equal(
    alone(fabric).findings[0].message,
    "n2 eth1 is on cumulus (id of leaf1) port swp2, but belongs on switch id of leaf0 port swp2",
  );
});

Deno.test("a missing cable or leaf fails, and a host that heard nobody is unknown", async () => {
  const drop = (fabric, isGone) => {
    for (const table of fabric.tables) {
      table.neighbours = table.neighbours.filter((it) => !isGone(table.host, it));
    }
    return fabric;
  };
  const cases = [
    [(host, it) => host === "n2" && it.interface === "eth3", "fail missing-link n2"],
    [(_, it) => it.systemName === "leaf9", "fail missing-link n5,n6,n7,n8"],
    [(host) => host === "n2", "unknown missing-link "],
  ];
  for (const [isGone, expected] of cases) {
    for (const network of await bothWays(drop(fabricOf(8, 4), isGone))) {
      deepEqual(brief(network), [expected]);
    }
  }
  const unplugged = drop(fabricOf(4), (host, it) => host === "n2" && it.interface !== "eth0");
  deepEqual(brief(await joined(unplugged)), ["fail missing-link n2"]);
});

Deno.test("LLDP of management ports alone is no pass, and says what is needed", async () => {
  const { tables } = fabricOf(3);
  const lldp = tables.map((it) => ({ ...it, neighbours: it.neighbours.slice(0, 1) }));
  const onInfiniband = await captured(lldp.map(({ host }) => hgx((it) => it.hostname = host)));
  const { verdict, findings } = networkOf(onInfiniband, { fabric: null, lldp });
  equal(verdict, "unknown");
  match(findings[0].fix, /ibnetdiscover/);
  equal(alone(fabricOf(1)).verdict, "unknown");
  const withoutMap = networkOf(await captured([roce("n1")]), { fabric: null, lldp: [] });
  match(withoutMap.findings[0].fix, /^add each host's `sudo lldpctl/);
});

Deno.test("two switch ports with one description are two cables", () => {
  const fabric = fabricOf(4);
  fabric.tables.forEach(({ neighbours }, n) => {
    neighbours.slice(1).forEach((it, rail) => {
      const described = { portIdType: "local", portDescription: `to-n${n + 1}` };
      Object.assign(it, neighbour("leaf0", `${500 + n * 8 + rail}`, described));
    });
  });
  deepEqual(brief(alone(fabric)), []);
  fabric.tables[1].neighbours.pop();
  deepEqual(brief(alone(fabric)), ["fail missing-link n2"]);
});
