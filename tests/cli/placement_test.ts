import { deepEqual, equal, match } from "../support/assert.ts";
import { assemble } from "../../fixtures/assemble.ts";
import { CHIPS, CONNECTX, GPUS } from "../../fixtures/machines/products.ts";
import { connectX, gpu, lanes, pcieSwitch, rootPort } from "../../fixtures/parts.ts";
import { allowedCpus } from "../../lib/capture/launch.ts";
import { cliTest, output, run } from "../support/harness.ts";
import { hgx, onDisk, saved } from "../support/machines.ts";

const CPUS = [allowedCpus()[0], allowedCpus().at(-1)];

/** Two nodes, each with a GPU, a NIC, and one of the CPUs that these tests really have. */
function small() {
  const rail = () =>
    pcieSwitch(CHIPS.pex89000, gpu(GPUS.l40s), connectX(CONNECTX[7], lanes(5), 400));
  const machine = assemble({
    product: ["a", "b"],
    cpu: { model: "c", sockets: 2, cores: 1, threads: 1 },
    nodeMemoryGib: 8,
    roots: [0, 1].map((node) => ({
      bus: node * 0x80,
      node,
      cards: [rootPort(CHIPS.genoa, rail())],
    })),
  });
  machine.nodes.forEach((node, at) => node.cpus = [CPUS[at]]);
  return saved(machine);
}

const SHOW =
  "echo $(grep Cpus_allowed_list /proc/self/status | cut -f2) $NCCL_IB_HCA $UCX_NET_DEVICES $CUDA_VISIBLE_DEVICES";

cliTest("pick gives the fixed fields, says why, and exits 1 when nothing fits", async (topo) => {
  const { gpus, nics, cpus, numa_nodes, gbytes_per_s } = await topo.json(
    "pick -n 2 --among 3,4,7 --demo hgx-h100",
  );
  deepEqual([gpus, nics, cpus, numa_nodes, gbytes_per_s], [
    ["GPU4", "GPU7"],
    ["mlx5_4", "mlx5_7"],
    "56-111,168-223",
    [1],
    450,
  ]);
  match(await topo.text("pick -n 2 --demo dgx-1"), /Why +of 28 sets, it has the highest ceiling/);
  equal((await topo("pick -n 9 --demo dgx-1")).code, 1);
});

cliTest("pin becomes the command, on the GPU's CPUs and memory", async (topo) => {
  const pin = [...topo.argv, "pin", "--from", await small(), "--gpu", "0", "--", "sh", "-c"];
  match(
    await output([...pin, SHOW]),
    new RegExp(`^${CPUS[0]} =mlx5_0:1,mlx5_1:1 mlx5_0:1 GPU-\\S+\n$`),
  );
  match(await output([...pin, "cat /proc/self/numa_maps"]), /^\w+ bind:0 /);
  equal((await run([...pin, "exit 42"])).code, 42);
  equal((await run([...pin, "kill -PIPE $$"])).signal, "SIGPIPE");
  equal(await output([...pin, "cat"], { input: "through" }), "through");
  const [outer, inner] = (await output(["sh", "-c", 'echo $$; exec "$@"', "-", ...pin, "echo $$"]))
    .split("\n");
  equal(inner, outer);
});

cliTest("pin says what it could not do, and still runs the command", async (topo) => {
  const { stdout, stderr } = await topo("pin --demo dgx-a100 --gpu 4 -- echo ran");
  equal(stdout, "ran\n");
  match(stderr, /memory policy for NUMA node 7 was refused|none of them is local/);
});

cliTest("pin's dry run runs nothing, a missing command is 127, and no rank is 2", async (topo) => {
  const { env, cpus } = await topo.json("pin --demo hgx-h100 --gpu 5 --dry-run -- false");
  deepEqual([env.UCX_NET_DEVICES, cpus], ["mlx5_5:1", "56-111,168-223"]);
  deepEqual([
    (await topo("pin --demo hgx-h100 --gpu 0 -- no-such-command")).code,
    (await topo("pin --demo hgx-h100 -- true")).code,
  ], [127, 2]);
});

cliTest(
  "two ranks under mpirun get their own CPUs, GPU and UCX NIC, and one list for NCCL",
  async (topo) => {
    const mpirun =
      "mpirun --mca plm isolated --mca btl self,vader --bind-to none --oversubscribe -np 2".split(
        " ",
      );
    const sandbox = [
      "bwrap",
      "--dev-bind",
      "/",
      "/",
      "--unshare-net",
      ...mpirun,
      ...Deno.uid() === 0 ? ["--allow-run-as-root"] : [],
    ];
    const text = await output([
      ...sandbox,
      ...topo.argv,
      "pin",
      "--from",
      await small(),
      "--",
      "sh",
      "-c",
      SHOW,
    ]);
    const ranks = text.trim().split("\n").map((line) => line.split(" ")).sort((a, b) =>
      a[2] < b[2] ? -1 : 1
    );
    deepEqual(
      ranks.map((words) => words.slice(0, 3)),
      CPUS.map((cpu, at) => [`${cpu}`, "=mlx5_0:1,mlx5_1:1", `mlx5_${at}:1`]),
    );
    equal(new Set(ranks.map((words) => words[3])).size, 2);
  },
  ["mpirun", "bwrap"],
);

cliTest(
  "on the node itself, pick keeps to the job's GPUs, and gives a line to paste",
  async (topo) => {
    const [here, env] = [`--root ${onDisk(hgx())} --no-nvml`, { CUDA_VISIBLE_DEVICES: "5,2,6" }];
    deepEqual((await topo.json(`pick -n 2 ${here}`, { env })).gpus, ["GPU5", "GPU6"]);
    deepEqual((await topo.json("pick -n 2 --demo hgx-h100", { env })).gpus, ["GPU0", "GPU1"]);
    const tooMany = await topo(`pick -n 4 ${here}`, { env });
    equal(tooMany.code, 1);
    match(tooMany.stderr, /3 can be used; GPU\[0-1,3-4,7\] is not in CUDA_VISIBLE_DEVICES/);
    equal((await topo(`pick -n 1 ${here}`, { env: { CUDA_VISIBLE_DEVICES: "" } })).code, 1);

    const line = (await topo.text(`pick -n 2 ${here}`, { env })).trim().split("\n").at(-1);
    equal(await output(["sh", "-c", `${line}; printenv CUDA_VISIBLE_DEVICES`]), "5,6\n");
  },
);
