/** `n1.rack1` and `n1.rack2` are two hosts in every command, and `n1` is `n1.example.com`. */
import { fullNames, isSameHost, slurmHostList } from "../../lib/base/host_list.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { folderOf, node, TO_GET } from "../support/fleets.ts";
import { tempFile, testWith } from "../support/harness.ts";
import { saved, snapshotText } from "../support/machines.ts";
import { PASTES } from "../support/samples.ts";
import { SLURM, withController } from "../support/slurm.ts";

const nodes = (...machines) =>
  folderOf(Object.fromEntries(machines.map((it, at) => [`${at}.json`, it])));

Deno.test("a name stands for a longer one only where there is one, and an address for none", () => {
  const resolved = (...names) => names.map(fullNames(names));
  deepEqual(resolved("n1", "N1.a", "n1.a.com"), ["n1.a.com", "n1.a.com", "n1.a.com"]);
  deepEqual(resolved("n1", "N1", "n1.a", "n1.b.com"), ["n1", "n1", "n1.a", "n1.b.com"]);
  deepEqual(resolved("10", "10.0.0.1", "::ffff:10", "::ffff:10.0.0.1"), [
    "10",
    "10.0.0.1",
    "::ffff:10",
    "::ffff:10.0.0.1",
  ]);
  const others = ["N1.Rack1", "n1", "n1.rack1.com", "n1.rack2", "n1.rack10", "n"];
  deepEqual(others.filter((it) => isSameHost("n1.rack1", it)), others.slice(0, 3));
});

Deno.test("Slurm's names keep their domains only in a cluster that needs them", () => {
  equal(
    slurmHostList(["n1.a", "n2.b", "10.0.0.1"])(["n1.a", "n2.b", "10.0.0.1"]),
    "10.0.0.1,n[1-2]",
  );
  equal(slurmHostList(["n1.a", "n1.b", "n2.b"])(["n1.a", "n2.b"]), "n1.a,n2.b");
});

testWith([], "pdsh's labels and --host tell hosts apart by their whole names", async (topo) => {
  const labelled = (...hosts) =>
    tempFile(hosts.map((host) => PASTES.SMI_TOPO.replace(/^(?=.)/gm, `${host}: `)).join("\n"));
  const file = labelled("n1.rack1", "n1.rack2", "n2.rack2");
  const chosen = async (host) => (await topo.json(`--from ${file} --host ${host}`)).host.name;
  deepEqual([await chosen("n1.rack2"), await chosen("n2")], ["n1.rack2", "n2.rack2"]);
  for (const host of ["n1", "n2.rack1"]) {
    equal((await topo(`--from ${file} --host ${host}`)).code, 2);
  }
  match((await topo(`--from ${labelled("n1.rack1", "n1.rack2")}`)).stderr, /several hosts/);
});

testWith([], "fleet misses a host although another has its short name", async (topo) => {
  const earlier = (await snapshotText(node("n1.rack2"))).replace('"n1.rack2\\n"', '"n1\\n"');
  const folder = await nodes(node("n1.rack1"), node("n1.rack2"), earlier, node("n2.rack1"));
  const { missing, health } = await topo.json(`fleet ${folder} --hosts n1.rack[1,3],n2`);
  deepEqual([missing, health.length], [["n1.rack3"], 3]);

  const { stdout } = await topo(
    `fleet ${await nodes(node("n1.rack1"), node("n1.rack2", TO_GET.fail))} --format hosts`,
  );
  equal(stdout, "n1.rack1\n");
});

testWith([], "a policy's block is for the hosts that it names", async (topo) => {
  const applies = async (name, hosts) => {
    const policy = tempFile(`[[nodes]]\nhosts = "${hosts}"\ngpus = 9\n`);
    return (await topo(`check --from ${await saved(node(name))} --policy ${policy}`)).code === 1;
  };
  deepEqual([
    await applies("n1.rack1", "N1.rack[1-2]"),
    await applies("n1.rack1", "n1"),
    await applies("n1", "n1.rack1"),
    await applies("n1.rack1", "n1.rack2"),
    await applies("n1", "n1.rack[1-2]"),
  ], [true, true, true, false, false]);
});

testWith([], "--baseline and diff do not take another rack's node for this one", async (topo) => {
  const [own, short, other] = await Promise.all(
    ["n1.rack1", "n1", "n1.rack2"].map((it) => saved(node(it))),
  );
  equal((await topo(`check --from ${own} --baseline ${short}`)).code, 0);
  match((await topo(`check --from ${own} --baseline ${other}`)).stderr, /is of n1.rack2, not/);
  deepEqual((await topo.json(`diff ${own} ${other}`)).parts, []);
  equal((await topo.json(`diff ${own} ${short}`)).parts[0].change, "replaced");
});

/** torchrun's summary of a job that died on `host`. */
const deathOn = (host) =>
  tempFile(`Root Cause (first observed failure):
[0]:
  host      : ${host}
  rank      : 0 (local_rank: 0)
  exitcode  : -6 (pid: 4711)
`);

testWith([], "explain does not blame a job on a host of the same short name", async (topo) => {
  const from = await nodes(node("n1.rack1"), node("n1.rack2", TO_GET.fail));
  for (const host of ["n1.rack1", "n1"]) {
    const { findings, not_checked } = await topo.json(`explain ${deathOn(host)} --from ${from}`);
    deepEqual(findings.map(({ check }) => check), ["job-failure"]);
    equal(not_checked.some(({ check }) => check === "node-fault"), host === "n1");
  }
});

testWith(SLURM, "sbatch keeps a job off the host that explain names", async (topo) => {
  for (
    const [faulty, healthy, inSlurm] of [
      ["n1.example.com", "n2.example.com", ["n1", "n2"]],
      ["n1.rack1", "n1.rack2", ["n1.rack1", "n1.rack2"]],
    ]
  ) {
    const from = await nodes(node(faulty, TO_GET.fail), node(healthy));
    const { stdout } = await topo(`explain ${deathOn(faulty)} --from ${from} --format hosts`);
    const planned = await withController(
      `fits -N1; fits -N1 --exclude='${stdout.trim()}'`,
      inSlurm,
    );
    deepEqual(planned.trim().split("\n"), inSlurm);
  }
});
