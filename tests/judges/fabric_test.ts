/** `topo network` on the output of the real ibnetdiscover, and its files in the real slurmctld. */
import { range } from "../../lib/base/lists.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { dumpOf, railFabric } from "../support/fabric.ts";
import { CORPUS, output, tempDir, testWith } from "../support/harness.ts";
import { snapshotText } from "../support/machines.ts";
import { SLURM, withController } from "../support/slurm.ts";

/** In a network namespace of its own, and a process namespace that ends with the script. */
const isolated = (script, cwd) =>
  output([
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--unshare-net",
    "--unshare-pid",
    "--as-pid-1",
    "--die-with-parent",
    "--proc",
    "/proc",
    "sh",
    "-ec",
    script,
  ], { cwd });

async function discover(fabric) {
  const folder = tempDir();
  Deno.writeTextFileSync(`${folder}/net`, dumpOf(fabric));
  Deno.mkdirSync(`${folder}/nodes`);
  for (const machine of fabric.machines) {
    Deno.writeTextFileSync(`${folder}/nodes/${machine.hostname}.json`, await snapshotText(machine));
  }
  await isolated(
    `ibsim -s -n net >ibsim.log 2>&1 &
    for _ in $(seq 100); do grep -q 'sim:ctl' /proc/net/unix && break; sleep 0.1; done
    OSM_TMP_DIR=. OSM_CACHE_DIR=. timeout 60 ibsim-run opensm -o -f ./opensm.log
    timeout 60 ibsim-run ibnetdiscover >nodes/fabric.txt`,
    folder,
  );
  return `${folder}/nodes`;
}

const SIMULATOR = ["bwrap", "ibsim", "opensm", "ibnetdiscover"];

testWith(
  SIMULATOR,
  "in a fabric that ibsim runs, topo names the swap and the narrow link",
  async (topo) => {
    const fabric = railFabric(8, 4);
    fabric.swap("n2 mlx5_3", "n2 mlx5_4");
    fabric.cableOf("n7 mlx5_0").rate = "1xHDR";
    const { code, stdout } = await topo(`network ${await discover(fabric)} --json`);
    const { findings, not_checked } = JSON.parse(stdout);
    deepEqual(findings.map(({ check, host, subject }) => `${check} ${host} ${subject}`), [
      "cable n7 mlx5_0",
      "rail n2 mlx5_3",
      "rail n2 mlx5_4",
    ]);
    deepEqual([code, not_checked], [1, []]);
  },
);

testWith(
  [...SIMULATOR, ...SLURM],
  "slurmctld loads the tree",
  async (topo) => {
    const tree = await topo.text(`network ${await discover(railFabric(8, 4))} --format slurm-tree`);
    const hosts = range(8, 1).map((n) => `n${n}`);
    const shown = await withController("scontrol show topology", hosts, tree);
    match(shown, /leaf0 Level=0 .*Nodes=n\[1-4\]\s+.*leaf1 Level=0 .*Nodes=n\[5-8\]/);
    match(shown, /spine0 Level=1 .*Nodes=n\[1-8\] Switches=leaf\[0-1\]/);
  },
);

testWith(
  ["TOPO_CORPUS"],
  "a real fabric has its one swap, its missing leaf and its short leaves, and no more",
  async (topo) => {
    const { findings, leaves, spines } = await topo.json(
      `network ${CORPUS}/ibnetdiscover/dgx-ndr-leaf-spine.txt.gz`,
    );
    const found = Object.groupBy(findings, ({ check }) => check);
    deepEqual(found.rail.map(({ host, subject }) => `${host} ${subject}`), [
      "b08-p1-dgx-08-c01 HCA-5",
      "b08-p1-dgx-08-c01 HCA-6",
    ]);
    deepEqual([leaves.length, spines.length, found.uplink.length, findings.length], [
      31,
      9,
      12,
      15,
    ]);
    const [{ hosts, affects }] = found["missing-link"];
    deepEqual([hosts.length, hosts[0], affects], [10, "a05-p1-dgx-01-c01", ["HCA-5"]]);

    const old = await topo.json(`network ${CORPUS}/ibnetdiscover/sx6036-qdr-2014.txt`);
    deepEqual([old.leaves.length, old.findings.map(({ check }) => check)], [6, ["uplink"]]);
    equal((await topo(`network ${CORPUS}/ibnetdiscover/gb200-isolated-hca.txt`)).code, 3);
  },
);

testWith(
  ["rsvg-convert"],
  "the picture of 128 nodes fits a page, and marks the fault",
  async (topo) => {
    const fabric = railFabric(128, 32);
    fabric.swap("n70 mlx5_3", "n70 mlx5_4");
    const { stdout } = await topo("network - --format svg", { input: dumpOf(fabric) });
    const [, width, height] = /width="(\d+)" height="([\d.]+)"/.exec(stdout).map(Number);
    deepEqual([width <= 1600, height <= 1200], [true, true]);
    equal(stdout.match(/<rect[^>]*fill="#d6336c"/g).length, 2);
    match(await output(["rsvg-convert"], { input: stdout }), /^.PNG/);
  },
);
