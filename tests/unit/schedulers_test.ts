/** The files for schedulers. The tests in tests/judges give them to Slurm and Kubernetes. */
import { kubernetesLabels } from "../../lib/report/network/schedulers/kubernetes.ts";
import { slurmBlock } from "../../lib/report/network/schedulers/slurm_block.ts";
import { slurmTree } from "../../lib/report/network/schedulers/slurm_tree.ts";
import { deepEqual, doesNotMatch, equal, match, ok, throws } from "../support/assert.ts";
import { railFabric, switchNamed } from "../support/fabric.ts";
import {
  CLUSTER_UUID,
  fabricOf,
  networkOfDump,
  networkOfTrays,
  server,
  tray,
  traysIn,
  withUnseenSpines,
} from "../support/racks.ts";

const racks = (...nodes) => networkOfTrays(nodes.flat());
const settings = ({ content }) => content.match(/^[^#\n].*/gm);
const blocksOf = (network) => settings(slurmBlock(network)).map((it) => it.split("=").at(-1));

const labelsOf = (network) =>
  Object.fromEntries(
    kubernetesLabels(network).content.trim().split("\n").map((line) => {
      const [name, ...labels] = line.split(" ");
      return [name, Object.fromEntries(labels.map((it) => it.split("=")))];
    }),
  );

Deno.test("short racks and partitions keep their blocks, and stray cliques get none", () => {
  for (
    const [sizes, expected] of [
      [[18, 17, 16], "t[1-18] t[19-35] t[36-51] 16"],
      [[18, 14, 4], "t[1-18] t[19-32] t[33-36] 4"],
      [[2, 2], "t[1-2] t[3-4] 2"],
      [[4, 4, 4, 4, 2], "t[1-4] t[5-8] t[9-12] t[13-16] t[17-18] 2"],
      [[12, 3, 3], "t[1-12] t[13-15] t[16-18] 3"],
      [[1], "t1 1"],
      [[17, 1, 18], "t[1-17] t[19-36] 17"],
      [[1, 2], "t[2-3] 2"],
      [[8, 8, 2], "t[1-8] t[9-16] 8"],
      [[15, 3], "t[1-15] 15"],
    ]
  ) equal(blocksOf(racks(traysIn(...sizes))).join(" "), expected);
});

const STRAYS = [tray("none", [null, null]), tray("split", [0, 1]), tray("half", [0, null])];

Deno.test("each node without a block is named, in the file too", () => {
  const network = racks(traysIn(8, 7, 1, 2), STRAYS, server("h1"), server("h2"));
  const { content, remarks } = slurmBlock(network);
  deepEqual(blocksOf(network), ["t[1-8]", "t[9-15]", "7"]);
  deepEqual(remarks, [
    "left out (alone in its clique): t16",
    "left out (in a clique of only 2 trays): t[17-18]",
    "left out (in no NVLink domain): none",
    "left out (GPUs not all in one NVLink domain): half,split",
    "left out (not a tray of an NVLink rack): h[1-2]",
    "--segment can be at most 7 nodes, the size of the smallest block: t[9-15]",
  ]);
  ok(remarks.every((it) => content.includes(`\n# ${it}\n`)));
  deepEqual(slurmBlock(racks(traysIn(18, 18))).remarks, []);
});

Deno.test("a tray without one domain costs only its own domain labels", () => {
  const network = racks(traysIn(2, 1), STRAYS);
  const [labels, domain] = [labelsOf(network), `${CLUSTER_UUID}.1`];
  deepEqual(Object.keys(labels), ["t1", "t2", "t3"]);
  deepEqual(labels.t3, {
    "nvidia.com/gpu.clique": domain,
    "network.topology.nvidia.com/accelerator": domain,
    "accelerator.topograph.run/domain": domain,
  });
  match(kubernetesLabels(network).remarks.join("\n"), /: none\n.*: half,split\n/);
  const cabled = labelsOf(networkOfDump(fabricOf(["t1", "none"]), [...traysIn(1), STRAYS[0]]));
  deepEqual([cabled.t1, cabled.none].map((it) => Object.keys(it).length), [7, 4]);
});

Deno.test("no file is written where a node's place or name is unknown", () => {
  const servers = ["n1", "n2", "n3"].map(server);
  throws(() => slurmTree(racks(servers)), /ibnetdiscover/);
  throws(() => slurmBlock(racks(servers)), /no node is in/);
  throws(() => kubernetesLabels(racks(servers)), /neither/);
  throws(() => slurmBlock(racks(traysIn(2), STRAYS)), /most trays/);
  throws(() => kubernetesLabels(racks(STRAYS)), /no tray/);
  throws(() => kubernetesLabels(racks(traysIn(2), tray("T1", [0]))), /would be one node/);
  for (const write of [slurmTree, kubernetesLabels]) {
    throws(() => write(networkOfDump(railFabric(2), servers)), /leaf of n3 is unknown/);
  }
  for (const write of [slurmBlock, kubernetesLabels]) {
    const redacted = tray("r", [null], { isRedacted: true });
    throws(() => write(racks(traysIn(4), redacted)), /domain of r is unknown/);
    throws(() => write(racks(traysIn(4), tray("a,b", [0]))), /cannot be the name/);
  }
});

Deno.test("a node that is left out still decides how the others are named, and stays a comment", () => {
  const network = racks(tray("n1.a", [0]), tray("n2.a", [0]), server("n1.b"), server("x\ny\\"));
  deepEqual(blocksOf(network), ["n1.a,n2.a", "2"]);
  doesNotMatch(slurmBlock(network).content, /\\$/m);
});

Deno.test("the tiers count from the leaf, and the released labels have the same values", () => {
  const fabric = railFabric(4, 2);
  const tiers = () =>
    ["n1", "n3"].map((host) => {
      const labels = labelsOf(networkOfDump(fabric))[host];
      const values = [0, 1, 2].flatMap((n) => labels[`fabric.topograph.run/tier-${n}`] ?? []);
      deepEqual(
        ["leaf", "spine"].map((it) => labels[`network.topology.nvidia.com/${it}`]),
        values.slice(0, 2),
      );
      return values.join(" ");
    });
  const [a, b] = [fabric.leaves[0].guid, fabric.leaves[8].guid];
  deepEqual(tiers(), [`leaf-${a} spine-${a}`, `leaf-${b} spine-${a}`]);

  const [core, own] = [switchNamed("core", 300), switchNamed("spine2", 301)];
  fabric.cables.slice(-32).forEach((it, at) => [it.far, it.farPort] = [own, at + 1]);
  [own, ...fabric.spines].forEach((near, at) =>
    fabric.cables.push({ near, port: 60, far: core, farPort: at + 1, rate: "4xHDR" })
  );
  deepEqual(tiers(), [`leaf-${a} spine-${a} core-${a}`, `leaf-${b} spine-${b} core-${a}`]);
  equal(settings(slurmTree(networkOfDump(fabric))).at(-1), "SwitchName=core0 Switches=leaf[0-1]");
});

Deno.test("unseen spines get no label and no switch, except one that joins the leaves", () => {
  const network = withUnseenSpines(["0c:42:a1:00:00:01", ""]);
  const leaf = (value) => ({
    "network.topology.nvidia.com/leaf": value,
    "fabric.topograph.run/tier-0": value,
  });
  // The hash of no bytes is FNV's offset basis.
  deepEqual(labelsOf(network), {
    n1: leaf("leaf-0c-42-a1-00-00-01"),
    n2: leaf("leaf-xcbf29ce484222325"),
  });
  const tree = slurmTree(network);
  deepEqual(settings(tree).slice(2), ["SwitchName=top Switches=leaf[0-1]"]);
  match(tree.content, /^# the layers above the leaves are unknown/m);
  doesNotMatch(slurmTree(withUnseenSpines(["a"])).content, /\btop\b/);
});
