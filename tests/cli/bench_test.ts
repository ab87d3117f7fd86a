/** The stand-in's clock gives 50 GB/s to the host and 400 between GPUs. Its GPU 7 is GPU0. */
import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { cliTest, tempFile } from "../support/harness.ts";
import { hgx } from "../support/machines.ts";
import { live, STAND_INS } from "../support/standins.ts";

function bench(topo, env, more = "--json") {
  const machine = live(hgx(), { env });
  return topo(`bench ${machine.args} --size 64K ${more}`, { env: machine.env });
}

const rates = ({ stdout }, test) => JSON.parse(stdout).results.filter(test);

cliTest(
  "bench measures every copy, sets it beside its ceiling, and frees what it took",
  async (topo) => {
    const ledger = tempFile("");
    const result = await bench(topo, { CUDA_LEDGER: ledger });
    const byKind = Map.groupBy(
      rates(result, () => true),
      (it) => `${it.kind} ${it.gbytes_per_s} ${it.percent} ${it.low}`,
    );
    deepEqual(
      [...byKind].map(([key, { length }]) => `${length} ${key}`),
      [
        "8 host-to-gpu 50 79.3 false",
        "8 gpu-to-host 50 79.3 false",
        "56 gpu-to-gpu 400 88.9 false",
        "28 gpu-both-ways 800 88.9 false",
      ],
    );
    equal(Deno.readTextFileSync(ledger), "+".repeat(48) + "-".repeat(48));
    equal(result.code, 0);
  },
  STAND_INS,
);

cliTest("bench marks a GPU that is far below its siblings", async (topo) => {
  const low = rates(await bench(topo, { CUDA_SLOW: "7" }), (it) => it.low);
  deepEqual([low.length, low.every((it) => it.gpu === "GPU0")], [2 + 7 + 7, true]);
  match((await bench(topo, { CUDA_SLOW: "7" }, "")).stdout, /^GPU0 +!25\.0 40% +!25\.0 40%$/m);
}, STAND_INS);

cliTest(
  "bench skips a full GPU, and gives no figure for bytes that did not arrive",
  async (topo) => {
    const result = await bench(topo, { CUDA_FULL: "7", CUDA_CORRUPT: "6" }, "--json --gpus 0-2");
    match(result.stderr, /GPU0 is skipped: cudaMalloc: out of memory/);
    const failed = rates(result, (it) => it.problem);
    deepEqual(failed.map((it) => [it.kind, it.gpu, it.gbytes_per_s]), [
      ["gpu-to-gpu", "GPU1", null],
      ["gpu-both-ways", "GPU1", null],
    ]);
    equal(result.code, 1);
  },
  STAND_INS,
);

cliTest("at its deadline bench keeps what it has measured", async (topo) => {
  const result = await bench(topo, { STANDIN_HANG: "cudaMemcpyPeerAsync" }, "--json --deadline 4");
  match(result.stderr, /passed its --deadline of 4 s: cudaMemcpyPeerAsync/);
  deepEqual([result.code, rates(result, () => true).length], [1, 16]);
}, STAND_INS);

cliTest("bench prints nothing that it did not measure", async (topo) => {
  const results = [
    await topo("bench --demo hgx-h100"),
    await topo("bench --cudart-lib /nowhere/libcudart.so"),
    await bench(topo, { CUDA_BUS_IDS: "" }),
  ];
  deepEqual(results.map(({ code, stdout }) => [code, stdout]), [[2, ""], [1, ""], [1, ""]]);
  ok(results[1].stderr.includes("install the CUDA toolkit"));
}, STAND_INS);
