import { networkOf } from "../../lib/analysis/network/network.ts";
import { range } from "../../lib/base/lists.ts";
import { randomFrom } from "../fuzz/mutate.ts";
import { deepEqual, equal, match, throws } from "../support/assert.ts";
import { captured, dumpOf, railFabric, switchNamed } from "../support/fabric.ts";
import { ROOT } from "../support/harness.ts";
import { contentsOfText } from "../support/machines.ts";
import { MANGLINGS } from "../support/manglings.ts";

const decode = (text) => contentsOfText(text, "fabrics")[0];
const mapsOf = (fabric) => ({ fabric: decode(dumpOf(fabric)), lldp: [] });
const alone = (fabric) => networkOf([], mapsOf(fabric));
const joined = async (fabric) => networkOf(await captured(fabric.machines), mapsOf(fabric));
const brief = ({ findings }) =>
  findings.map((it) => `${it.status} ${it.check} ${it.hosts ?? ""} ${it.subject}`);

Deno.test("a healthy fabric has its leaves, groups and spines, and no finding", async () => {
  const { leaves, groups, spines, findings, notChecked } = await joined(railFabric(6, 3));
  deepEqual([leaves.length, spines.length, findings, notChecked], [16, 2, [], []]);
  deepEqual(groups.map(({ hosts }) => hosts.join()), ["n1,n2,n3", "n4,n5,n6"]);
});

Deno.test("any two cables that are swapped between leaves are found, and no others", () => {
  for (const random of range(25).map(randomFrom)) {
    const fabric = railFabric(8, 4);
    const [a, b] = range(2).map(() => fabric.cables[random(64)]);
    const expected = a.near === b.near
      ? []
      : [[a, b], [b, a]].map(([from, to]) =>
        `${to.far.description} is on ${from.near.description} port ${from.port}, ` +
        `but belongs on ${to.near.description} port ${to.port}`
      );
    fabric.swap(a.far.description, b.far.description);
    deepEqual(alone(fabric).findings.map(({ message }) => message).sort(), expected.sort());
  }
});

Deno.test("captures are joined by GUID, whatever the adapters call themselves", async () => {
  const fabric = railFabric(4);
  fabric.swap("n2 mlx5_3", "n2 mlx5_4");
  for (const { far } of fabric.cables.slice(0, 32)) {
    far.description = "MT4129 ConnectX7   Mellanox Technologies";
  }
  deepEqual(brief(await joined(fabric)), ["fail rail n2 mlx5_3", "fail rail n2 mlx5_4"]);
  deepEqual(brief(alone(fabric)), []);
});

Deno.test("no false alarm from other names, a management host, or a fabric without rails", async () => {
  const renamed = railFabric(4);
  for (const rail of range(8).reverse()) {
    renamed.cableOf(`n1 mlx5_${rail}`).far.description = `n1 mlx5_${rail + 1}`;
  }
  const managed = railFabric(4);
  [managed.leaves[5], managed.spines[0]].forEach((near, at) => {
    const far = { ...switchNamed(`ufm mlx5_${at}`, 200 + at), type: "Ca" };
    managed.cables.push({ near, port: 30, far, farPort: 1, rate: "4xHDR" });
  });
  const [byHost, mixed] = [railFabric(4), railFabric(5)];
  byHost.cables.slice(0, 32).forEach((it, at) =>
    [it.near, it.port] = [byHost.leaves[at >> 4], at % 16 + 1]
  );
  mixed.cables.slice(0, 40).forEach((it, at) =>
    [it.near, it.port] = [mixed.leaves[(at + (at >> 3)) % 2], (at >> 1) + 1]
  );
  for (const fabric of [renamed, managed, byHost, mixed]) {
    deepEqual([brief(alone(fabric)), brief(await joined(fabric))], [[], []]);
  }
  deepEqual([alone(managed).leaves.length, alone(managed).hosts.length], [8, 4]);
});

Deno.test("a narrow link, a slow one and a missing uplink are each named", () => {
  const fabric = railFabric(4);
  fabric.cableOf("n3 mlx5_1").rate = "1xHDR";
  fabric.cables[32].rate = "4xEDR";
  fabric.cables.pop();
  deepEqual(brief(alone(fabric)), [
    "fail cable n3 mlx5_1",
    "fail cable  leaf0 port 33",
    "warn uplink  leaf7",
  ]);
});

Deno.test("a dump reads the same however it was saved, and is refused wherever it is cut", () => {
  const dump = dumpOf(railFabric(2));
  for (const [how, mangle] of Object.entries(MANGLINGS)) {
    const saved = mangle(dump);
    deepEqual(decode(saved), decode(dump), how);
  }
  for (const random of range(100).map(randomFrom)) {
    throws(() => decode(dump.slice(0, 200 + random(dump.length - 204))), /cut short/);
  }
});

Deno.test("a stray cable is sent to its usual port only if that is free", () => {
  const fabric = railFabric(4);
  Object.assign(fabric.cableOf("n2 mlx5_3"), { near: fabric.leaves[4], port: 9 });
  match(alone(fabric).findings[0].fix, /from leaf4 port 9 to leaf3 port 2$/);
  fabric.cableOf("n4 mlx5_3").port = 2;
  match(alone(fabric).findings[0].fix, /to a free port of leaf3$/);
});

const without = (fabric, pattern) => (
  { ...fabric, cables: fabric.cables.filter(({ far }) => !pattern.test(far.description)) }
);

Deno.test("a host with fewer cables than its like is named, with the leaf", async () => {
  const fabric = without(railFabric(4), /n2 mlx5_3/);
  for (const network of [alone(fabric), await joined(fabric)]) {
    deepEqual(brief(network), ["fail missing-link n2 n2"]);
    match(network.findings[0].message, /has 7 cables, .* have 8: there is none on mlx5_3$/);
    match(network.findings[0].fix, /to leaf3,/);
  }
  const half = without(railFabric(4), /n2 mlx5_[2-7]/);
  deepEqual(brief(alone(half)), ["warn missing-link n2 n2"]);
  deepEqual(brief(await joined(half)), ["fail missing-link n2 n2"]);
});

Deno.test("a rack that lacks a whole leaf is one finding", async () => {
  const fabric = railFabric(6, 3);
  fabric.cables = fabric.cables.filter(({ near }) => near !== fabric.leaves[10]);
  for (const network of [alone(fabric), await joined(fabric)]) {
    deepEqual(brief(network), ["fail missing-link n4,n5,n6 n[4-6]"]);
    match(network.findings[0].message, /none on mlx5_2$/);
  }
});

Deno.test("a node whose ports are all down lacks its cables; one on another subnet does not", async () => {
  const fabric = without(railFabric(4), /^n4 /);
  const elsewhere = await joined(fabric);
  deepEqual([brief(elsewhere), elsewhere.notChecked[0].reason], [
    [],
    "some NICs of n4 are not in the dump",
  ]);
  for (const { nic } of fabric.machines[3].nics) nic.up = false;
  deepEqual(brief(await joined(fabric)), ["fail missing-link n4 n4"]);
});

Deno.test("no cable is missing for an unnamed adapter, or a smaller kind of server", async () => {
  const unnamed = railFabric(4);
  unnamed.cableOf("n2 mlx5_3").far.description = "MT4129 ConnectX7   Mellanox Technologies";
  deepEqual(brief(alone(unnamed)), []);

  const mixed = without(railFabric(6, 3), /n[4-6] mlx5_[4-7]/);
  for (const machine of mixed.machines.slice(3)) machine.product = ["Simulated", "another server"];
  deepEqual(brief(await joined(mixed)), []);
  for (const { far } of mixed.cables) {
    far.description = far.description.replace(/^n([4-6])/, "cpu$1");
  }
  deepEqual(brief(alone(mixed)), []);
});

Deno.test("a director's boards have names of their own", () => {
  const dump = Deno.readTextFileSync(`${ROOT}/tests/cases/director-board-names.txt`);
  const { findings } = networkOf([], { fabric: decode(dump), lldp: [] });
  equal(findings[0].fix, "check its cables to core-1/L03, core-1/L04");
});

Deno.test("hosts that differ only after the first dot stay apart", async () => {
  const fabric = railFabric(4, 2);
  const names = ["n1.rack1", "n2.rack1", "n1.rack2", "n2.rack2"];
  for (const { far } of fabric.cables) {
    far.description = far.description.replace(/^n(\d)/, (_, n) => names[n - 1]);
  }
  fabric.machines.length = 1;
  fabric.machines[0].hostname = names[0];
  deepEqual((await joined(fabric)).groups.map(({ hosts }) => hosts), [
    names.slice(0, 2),
    names.slice(2),
  ]);
});
