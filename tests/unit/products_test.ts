import { compareFleet, signatureOf } from "../../lib/analysis/compare/fleet.ts";
import { profileOf } from "../../lib/analysis/compare/profile.ts";
import { deepEqual } from "../support/assert.ts";
import { demo, DEMO_NAMES, hgx, topology, unplug } from "../support/machines.ts";

const H200 = 0x2335;
const T4 = 0x1eb8;

const tray = (change) => demo("gb200", change);
const loseGpus = (kept) => (it) => it.gpus.slice(kept).forEach((gpu) => unplug(it, gpu));
const fit = (id, count) => (it) =>
  it.gpus.slice(0, count).forEach((gpu) => gpu.ids = [gpu.ids[0], id]);
const rename = (server) => (it) => it.product = ["Simulated", server];
const all = (...changes) => (it) => changes.forEach((change) => change(it));
const noDriver = (it) => it.gpus.forEach((gpu) => gpu.driver = null);

/** Each key has the names of the nodes that are that machine. Gives each product's groups. */
async function compared(fleet) {
  const nodes = await Promise.all(
    Object.entries(fleet).map(async ([names, machine]) => (
      { hosts: names.split(" "), profile: profileOf(await topology(machine)) }
    )),
  );
  const kinds = [...Map.groupBy(nodes, ({ profile }) => signatureOf(profile))]
    .map(([signature, own]) => ({ ...own[0], signature, hosts: own.flatMap((it) => it.hosts) }));
  deepEqual(compareFleet(kinds.toReversed()), compareFleet(kinds));
  return compareFleet(kinds).map(({ groups }) => groups.map(({ hosts }) => hosts.join(" "))).sort();
}

Deno.test("every demo is a product of its own", async () => {
  const names = DEMO_NAMES.filter((name) => name !== "hgx-h100-faults").sort();
  const fleet = Object.fromEntries(names.map((name) => [`${name}.1 ${name}.2`, demo(name)]));
  deepEqual(await compared(fleet), Object.keys(fleet).map((hosts) => [hosts]));
});

const DAMAGES = {
  "lost a GPU from the bus": loseGpus(3),
  "lost every GPU": loseGpus(0),
  "lost every GPU and has a new mainboard": all(loseGpus(0), rename("Default string")),
  "GPUs that do not answer": (it) => it.gpus.forEach((gpu) => gpu.lost = true),
  "one GPU of another model": fit(H200, 1),
  "as many GPUs of another model as of its own": all(loseGpus(2), fit(H200, 1)),
};

for (const [what, damage] of Object.entries(DAMAGES)) {
  Deno.test(`a node that has ${what} is compared with its own product`, async () => {
    for (const odd of ["x", "x y"]) {
      const fleet = { "n1 n2 n3 n4": hgx(), "t1 t2 t3": tray() };
      deepEqual(await compared({ ...fleet, [odd]: tray(damage) }), [
        ["n1 n2 n3 n4"],
        ["t1 t2 t3", odd],
      ]);
      deepEqual(await compared({ ...fleet, [odd]: hgx(damage) }), [
        ["n1 n2 n3 n4", odd],
        ["t1 t2 t3"],
      ]);
    }
  });
}

Deno.test("a node without its driver stays with its product", async () => {
  const products = await compared({ "n1 n2 n3": hgx(), "t1 t2": tray(), x: tray(noDriver) });
  deepEqual(products.map((groups) => groups.join(" ")), ["n1 n2 n3", "t1 t2 x"]);
});

Deno.test("nodes that have only their display card left stay with their product", async () => {
  const fleet = { "n1 n2 n3": hgx(fit(T4, 1)), "x y": hgx(all(fit(T4, 1), loseGpus(1))) };
  deepEqual(await compared(fleet), [["n1 n2 n3", "x y"]]);
});

Deno.test("another GPU or another server makes a product of two nodes, but not of one", async () => {
  for (const change of [fit(H200, 8), all(rename("HGX H100 4-GPU"), loseGpus(4))]) {
    deepEqual(await compared({ "n1 n2 n3": hgx(), "x y": hgx(change) }), [["n1 n2 n3"], ["x y"]]);
    deepEqual(await compared({ "n1 n2 n3": hgx(), x: hgx(change) }), [["n1 n2 n3", "x"]]);
  }
});

Deno.test("a server of another kind that has no GPUs is no HGX that lost them", async () => {
  const login = demo("pcie-server", loseGpus(0));
  deepEqual(await compared({ "n1 n2": hgx(), login }), [["login"], ["n1 n2"]]);
});
