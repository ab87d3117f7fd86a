/** The real slurmctld plans jobs with the files that `topo network` writes. */
import { range } from "../../lib/base/lists.ts";
import { slurmBlock } from "../../lib/report/network/schedulers/slurm_block.ts";
import { slurmTree } from "../../lib/report/network/schedulers/slurm_tree.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { dumpOf } from "../support/fabric.ts";
import { folderOf, node } from "../support/fleets.ts";
import { testWith } from "../support/harness.ts";
import { fabricOf, networkOfTrays, server, traysIn, withUnseenSpines } from "../support/racks.ts";
import { SLURM, SLURM_24_11, withController } from "../support/slurm.ts";

/** The nodes that each job would get. */
async function plan(jobs, hosts, topology, options) {
  const script = jobs.map((it) => `fits ${it}`).join("\n");
  return (await withController(script, hosts, topology, options)).trim().split("\n");
}

const NEWER = { isNewer: true };

testWith(SLURM_24_11, "a stray tray does not end segments in its rack", async (topo) => {
  const hosts = range(18, 1).map((n) => `t${n}`);
  const trays = hosts.map((name) => [
    `${name}.json`,
    node(
      name,
      (it) => it.gpus.forEach(({ gpu }) => gpu.fabric.clique = name === "t5" ? 9 : 1),
      "gb200",
    ),
  ]);
  const folder = await folderOf(Object.fromEntries(trays));
  const { code, stdout, stderr } = await topo(`network ${folder} --format slurm-block`);
  equal(code, 0);
  match(stderr, /left out \(alone in its clique\): t5\n/);
  const jobs = ["-N16 --segment=8", "-N1 -w t5"];
  deepEqual(await plan(jobs, hosts, stdout, NEWER), ["t[1-4,6-17]", "t5"]);

  const withStray = stdout.replace(/BlockSizes=.*/, "BlockName=stray Nodes=t5\nBlockSizes=1");
  deepEqual(await plan(jobs, hosts, withStray, NEWER), ["refused", "t5"]);
});

testWith(
  SLURM_24_11,
  "racks of two sizes take segments, and other nodes still take jobs",
  async () => {
    const network = networkOfTrays([...traysIn(16, 18, 2), server("h1"), server("h2")]);
    const jobs = ["-N32 --segment=16", "-N18", "-N17 --segment=17", "-N2 -w h1,h2"];
    deepEqual(await plan(jobs, network.hosts, slurmBlock(network).content, NEWER), [
      "t[1-32]",
      "t[17-34]",
      "refused",
      "h[1-2]",
    ]);
  },
);

testWith(
  SLURM_24_11,
  "both Slurms find hosts with domains and addresses in the tree",
  async (topo) => {
    const hosts = [
      "n1.rack1",
      "n2.rack1",
      "n1.rack2",
      "n2.rack2",
      "10.0.0.1",
      "10.0.0.2",
      "n1.a",
      "n2.a",
    ];
    const input = dumpOf(fabricOf(hosts, 2));
    const tree = await topo.text("network - --format slurm-tree", { input });
    for (const options of [{}, NEWER]) {
      const shown = await withController(
        `for n in 0 1 2 3; do
        scontrol show hostnames "$(scontrol show topology leaf$n | sed -n 's/.*Nodes=//p')" | xargs
      done
      grep -iE 'invalid hostname|lack access' slurmctld.log || true`,
        hosts,
        tree,
        options,
      );
      deepEqual(shown.trim().split("\n"), [
        "10.0.0.1 10.0.0.2",
        "n1.a n2.a",
        "n1.rack1 n2.rack1",
        "n1.rack2 n2.rack2",
      ]);
    }
  },
);

testWith(
  SLURM,
  "a job spans leaves whose spines are unknown only through the top switch",
  async () => {
    const { content } = slurmTree(withUnseenSpines(["a", "b"]));
    deepEqual(await plan(["-N2"], ["n1", "n2"], content), ["n[1-2]"]);
    deepEqual(await plan(["-N2"], ["n1", "n2"], content.replace(/SwitchName=top.*/, "")), [
      "refused",
    ]);
  },
);
