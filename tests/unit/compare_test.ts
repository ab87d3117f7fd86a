import { deepEqual } from "../support/assert.ts";
import { diffProfiles } from "../../lib/analysis/compare/diff.ts";
import { groupAlike, signatureOf } from "../../lib/analysis/compare/fleet.ts";
import { profileOf } from "../../lib/analysis/compare/profile.ts";
import { demo, fromText, hgx, report, topology, unplug } from "../support/machines.ts";

const profile = async (machine) => profileOf(await topology(machine));

/** Each node is a name and a profile. */
const groupsOf = (nodes) =>
  groupAlike([...Map.groupBy(nodes, ([, it]) => signatureOf(it))].map(([signature, own]) => (
    { signature, profile: own[0][1], hosts: own.map(([name]) => name) }
  )));

async function changes(name, change) {
  const found = diffProfiles(await profile(demo(name)), await profile(demo(name, change)));
  return found.map(({ kind, subject, before, after }) => [kind, subject, before, after]);
}

Deno.test("names, UUIDs, counters, idle links and a little memory are no difference", async () => {
  deepEqual(
    await changes("hgx-h100", (it) => {
      it.hostname = "another";
      it.nodes[0].memoryGib -= 3;
      it.gpus[0].aer = { correctable: 7 };
      it.gpus[1].gpu.nvlinkErrors = { crc: 3 };
      [it.gpus[2].trained.generation, it.gpus[2].gpu.performanceState] = [1, 8];
    }),
    [],
  );
});

Deno.test("shape, link and version changes are told apart", async () => {
  deepEqual(
    await changes("hgx-h100", (it) => {
      it.kernel = "6.11.0";
      it.gpus[3].trained.width = 8;
      it.nodes[0].memoryGib -= 64;
    }),
    [["shape", "host", "2016 GiB", "1952 GiB"], ["link", "GPU3", "x16", "x8"], [
      "version",
      "host",
      "6.8.0-51-generic",
      "6.11.0",
    ]],
  );
});

Deno.test("one missing GPU is one change, though the others are renumbered and lose links", async () => {
  deepEqual(await changes("dgx-1", (it) => unplug(it, it.gpus[1])), [[
    "shape",
    "GPU1",
    "Tesla V100-SXM2-32GB at 0000:05:00.0",
    null,
  ]]);
  deepEqual(await changes("hgx-h100", (it) => it.gpus[1].lost = true), [[
    "shape",
    "GPU1",
    "present",
    "lost",
  ]]);
});

Deno.test("a narrow uplink is one change", async () => {
  deepEqual(await changes("pcie-server", (it) => it.gpus[0].parent.parent.trained.width = 8), [[
    "link",
    "switch 0000:01:00.0 (above GPU[0-3],mlx5_0)",
    "x16",
    "x8",
  ]]);
});

Deno.test("a report and a snapshot of one node are the same", async () => {
  deepEqual(
    diffProfiles(await profile(hgx()), profileOf(fromText(JSON.stringify(await report(hgx()))))),
    [],
  );
});

Deno.test("a fleet is grouped, the largest first, in whatever order it is read", async () => {
  const [good, narrow] = [
    await profile(hgx()),
    await profile(hgx((it) => it.gpus[3].trained.width = 8)),
  ];
  const lean = await profile(hgx((it) => it.nodes[0].memoryGib -= 2));
  const nodes = [["n7", narrow], ["n10", good], ["n2", good], ["n3", lean], ["n8", narrow]];
  for (const order of [nodes, nodes.toReversed()]) {
    deepEqual(
      groupsOf(order).map(({ hosts, changes }) => [hosts, changes.map(({ after }) => after)]),
      [[["n2", "n3", "n10"], []], [["n7", "n8"], ["x8"]]],
    );
  }
});

Deno.test("another VBIOS is a difference of version", async () => {
  deepEqual(await changes("hgx-h100", (it) => it.gpus[2].gpu.vbios = "96.00.74.00.01"), [
    ["version", "GPU2", "96.00.99.00.01", "96.00.74.00.01"],
  ]);
});

Deno.test("a node that says too little hides no difference, under any names and in any order", async () => {
  const nodes = {
    good: await profile(hgx()),
    faulty: await profile(hgx((it) => it.gpus[3].gpu.links[0] = null)),
    blind: profileOf(await topology(hgx(), (it) => it.nvml = { outcome: "skipped", calls: [] })),
  };
  for (const order of ["012", "021", "102", "120", "201", "210"]) {
    const roles = [...order].map((at) => Object.keys(nodes)[at]);
    deepEqual(
      groupsOf(roles.map((role, at) => [`${at}`, nodes[role]])).map((
        { hosts, changes },
      ) => [hosts.map((at) => roles[at]).sort(), changes.length]),
      [[["blind", "good"], 0], [["faulty"], 1]],
    );
  }
});
