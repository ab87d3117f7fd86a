import { deepEqual, equal, match, ok, throws } from "../support/assert.ts";
import * as fc from "fast-check";
import { workstation } from "../../fixtures/machines/servers.ts";
import { narrowestCut } from "../../lib/analysis/collectives/graph.ts";
import { gradeRun } from "../../lib/analysis/collectives/grade_run.ts";
import { bandwidthsOf, grade, limitOf } from "../../lib/analysis/collectives/sol.ts";
import { range, sum } from "../../lib/base/lists.ts";
import { round } from "../../lib/base/units.ts";
import { COLLECTIVES, findCollective } from "../../lib/catalog/collectives.ts";
import { gpusOf } from "../../lib/model/devices.ts";
import { findGpus } from "../../lib/model/lookup.ts";
import { CORPUS, corpusFiles, testWith } from "../support/harness.ts";
import { contentsOfText, demo, fromText, hgx, topology } from "../support/machines.ts";
import { ncclJson, ncclLog } from "../support/samples.ts";

async function limit(machine, gpus = "0-7", collective = "all-reduce", nodes = 1) {
  const found = await topology(machine);
  return limitOf(found, { gpus: findGpus(found.machine, gpus), nodes }, findCollective(collective));
}

const peak = async (...args) => round((await limit(...args)).peak);
const decode = (text) => contentsOfText(text, "benchmarks");
const graded = async (text, machine = hgx(), collective = null) =>
  gradeRun(await topology(machine), decode(text)[0], { collective, gpus: null });

Deno.test("the narrowest cut is the least of all splits", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 2, max: 7 }),
      fc.array(fc.nat(5), { minLength: 49, maxLength: 49 }),
      (size, pool) => {
        const weights = range(size).map((a) =>
          range(size).map((b) => a === b ? 0 : pool[Math.min(a, b) * 7 + Math.max(a, b)])
        );
        const across = (inside) =>
          sum(weights.flatMap((row, a) => row.filter((_, b) => inside(a) && !inside(b))));
        const least = Math.min(
          ...range(2 ** size - 2, 1).map((mask) => across((node) => mask >> node & 1)),
        );
        const { capacity, side } = narrowestCut(weights);
        deepEqual([capacity, across((node) => side.includes(node))], [least, least]);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("the peak is what the wiring allows these GPUs", async () => {
  equal(await peak(demo("dgx-1")), 150);
  equal(await peak(demo("dgx-1"), "0,3"), 50);
  equal(await peak(demo("dgx-1"), "0-3"), 100);
  equal(await peak(demo("dgx-1"), "0,5"), 15.75);
  equal(await peak(hgx(), "0,7"), 450);
  equal(await peak(demo("mi300x")), 448);
  equal(await peak(workstation("a100Pcie", 4), "0,1"), 300);
  equal(await peak(workstation("a100Pcie", 4), "0-3"), 31.51, "idle links count at their best");
});

Deno.test("a dead link lowers the peak, and is named", async () => {
  const { peak, bottleneck } = await limit(demo("hgx-h100-faults"));
  equal(peak, 400);
  match(bottleneck, /16 NVLinks between GPU5/);
});

Deno.test("between nodes the paired NICs decide, each within its PCIe link", async () => {
  equal(await peak(hgx(), "0-7", "all-reduce", 4), 400);
  equal(await peak(hgx(), "0", "all-reduce", 2), 50);
  equal(await peak(hgx((it) => it.nics[1].nic.up = false), "0-7", "all-reduce", 2), 350);
  equal(await peak(hgx((it) => it.nics[1].trained.width = 8), "0-7", "all-reduce", 2), 381.51);
  equal(await peak(hgx(), "0-7", "alltoall", 2), 50 * 15 / 8);
});

Deno.test("trays use NVLink up to a rack, and their NICs beyond it", async () => {
  const tray = (change) => demo("gb200", change);
  equal(await peak(tray(), "0-3", "all-reduce", 18), 900);
  equal(await peak(tray(), "0", "alltoall", 2), 900);
  // Two racks: each GPU's 50 GB/s carries the 72 of its 143 parts that leave the rack.
  equal(await peak(tray(), "0-3", "alltoall", 36), round(50 * 143 / 72));
  const unrecorded = tray((it) => it.nvmlStatus = null);
  match((await limit(unrecorded, "0-3", "all-reduce", 2)).notes[0], /taken to be in one NVLink/);
});

Deno.test("a shared uplink carries each collective's own traffic", async () => {
  const staged = () =>
    demo("pcie-server", (it) => it.gpus.forEach(({ gpu }) => gpu.noPeerAccess = true));
  const link = 16 * 16 * 128 / 130 / 8;
  const uplink = 2 * link;
  equal(await peak(demo("pcie-server")), round(link));
  equal(await peak(demo("pcie-server"), "0-3", "alltoall"), round(link));
  equal(await peak(demo("pcie-server"), "0-7", "alltoall"), round(uplink * 7 / 16));
  equal(await peak(staged(), "0-3"), round(uplink / 4));
  equal(await peak(staged(), "0-3", "broadcast"), round(uplink / 3));
  equal(await peak(staged(), "0-3", "gather"), round(link));
  // Eight NVLinks join the two halves of a DGX-1, and 16 pairs of its 7 × 8 cross them.
  ok(await peak(demo("dgx-1"), "0-7", "alltoall") <= 8 * 25 * 7 / 16);
});

Deno.test("NVLink counts for nothing without peer access", async () => {
  const { peak, typical } = await limit(hgx((it) => it.gpus[1].gpu.noPeerAccess = true), "0,1");
  deepEqual([round(peak), typical], [63.02, null]);
});

Deno.test("only what a typical range was measured on has one", async () => {
  ok((await limit(hgx())).typical);
  equal((await limit(hgx(), "0-7", "alltoall")).typical, null);
  equal((await limit(demo("pcie-server"))).typical, null);
});

testWith(["TOPO_CORPUS"], "real machines get the ceilings of their published links", () => {
  const peakOf = (name, nodes = 1) => {
    const found = fromText(Deno.readFileSync(`${CORPUS}/hwloc-xml/${name}.xml`));
    return limitOf(found, { gpus: gpusOf(found.machine), nodes }, COLLECTIVES[0]);
  };
  equal(peakOf("eas-tioga").peak, 6 * 50);
  equal(peakOf("tuolumne-mi300a-cpx").peak, 6 * 64);
  const p5en = peakOf("aws-p5en.48xl", 2);
  deepEqual([p5en.peak, p5en.typical], [450, null]);
  match(p5en.notes.join(), /port rate/);
});

Deno.test("a log alone is bounded by its product, and is never called slow", () => {
  const none = fromText("Linux n1 6.8.0 #1 SMP x86_64 GNU/Linux\n");
  const bounds = ["NVIDIA GH200 120GB", "AMD Instinct MI350X", "NVIDIA GB300"].map((model) => {
    const [run] = decode(ncclLog().replaceAll("NVIDIA H100 80GB HBM3", model));
    const { peak, typical } = gradeRun(none, run, { collective: null, gpus: null }).limit;
    return [round(peak), typical];
  });
  deepEqual(bounds, [[450, null], [537.6, null], [900, null]]);
});

Deno.test("the table alone gives back its ranks", async () => {
  const machine = await topology(hgx());
  for (const ranks of [3, 4, 8, 16, 32]) {
    const table = ncclLog({ factor: 2 * (ranks - 1) / ranks }).replace(/^# +Rank.*\n/gm, "");
    equal(gradeRun(machine, decode(table)[0], { collective: null, gpus: null }).ranks, ranks);
  }
});

Deno.test("NVLS has a limit of its own, and beyond it a time is impossible", async () => {
  const hopper = await limit(hgx());
  equal(hopper.nvls.limit, 700);
  deepEqual([3000, 2000].map((time) => grade(hopper, 2 ** 30, time).isImpossible), [false, true]);
  for (
    const other of [limit(demo("dgx-a100")), limit(hgx(), "0-2"), limit(hgx(), "0-7", "all-gather")]
  ) {
    equal((await other).nvls, null);
  }
});

Deno.test("the factors are those of nccl-tests", () => {
  const busbw = (collective) => bandwidthsOf(collective, 8, 8000, 1).busbw;
  deepEqual(Object.fromEntries(COLLECTIVES.map((it) => [it.name, busbw(it)])), {
    "all-reduce": 14,
    "all-gather": 7,
    "reduce-scatter": 7,
    alltoall: 7,
    gather: 7,
    scatter: 7,
    broadcast: 8,
    reduce: 8,
    sendrecv: 8,
    hypercube: 7,
  });
});

Deno.test("a log is judged at its best size, from text or JSON", async () => {
  for (const text of [ncclLog(), ncclJson()]) {
    const { collective, ranks, best, notes } = await graded(text);
    deepEqual([collective.name, ranks, best.sizeBytes, round(best.busbw), notes], [
      "all-reduce",
      8,
      2 ** 30,
      375.81,
      [],
    ]);
  }
});

Deno.test("a log's small sizes, wrong values, other GPUs and missing end are each noted", async () => {
  const notes = async (...args) => (await graded(...args)).notes.join("\n");
  match(await notes(ncclLog({ rows: [[2 ** 20, 50]] })), /too small/);
  match(await notes(ncclLog({ wrong: 3 })), /values were wrong/);
  match(await notes(ncclLog(), demo("dgx-a100")), /not this machine's/);
  match(await notes(ncclLog().split("# Out of")[0]), /stops before the end/);
});

Deno.test("a test that the columns leave open has to be named", async () => {
  const log = ncclLog({ factor: 7 / 8, redop: "none", parts: 8 });
  const machine = await topology(hgx());
  throws(
    () => gradeRun(machine, decode(log)[0], { collective: null, gpus: null }),
    /all-gather or alltoall; give --collective/,
  );
  equal((await graded(log, hgx(), findCollective("alltoall"))).collective.name, "alltoall");
  equal((await graded(ncclLog({ factor: 7 / 8, parts: 8 }))).collective.name, "reduce-scatter");
});

Deno.test("a log cut inside a row is refused with the line", () => {
  throws(() => decode(ncclLog().replace(/ +5000\.0[^]*/, "")), /line 13: the input is cut short/);
});

testWith(
  ["TOPO_CORPUS"],
  "the busbw of every row of every real log is that of its own column",
  async () => {
    const machine = await topology(hgx());
    const files = corpusFiles("nccl-tests", /\.log$/);
    ok(files.length >= 12);
    for (const file of files) {
      const printed =
        Deno.readTextFileSync(file).match(/^(?:\S+:)? *\d+ +\d+ +(?:float|half|double)/gm).length;
      const runs = decode(Deno.readTextFileSync(file));
      equal(sum(runs.map(({ rows }) => rows.length)), printed, file);
      for (const run of runs) {
        const given = file.includes("gcp-a4") ? findCollective("all-gather") : null;
        const { collective, ranks } = gradeRun(machine, run, { collective: given, gpus: null });
        if (file.includes("a100-old")) {
          ok(
            file.endsWith(`-${collective.name.replace("-", "")}.log`),
            file,
          );
        }
        for (const { sizeBytes, timings } of run.rows) {
          equal(timings.length, 2, file);
          for (const { microseconds, busbw } of timings) {
            const ours = bandwidthsOf(collective, ranks, sizeBytes, microseconds).busbw;
            ok(
              Math.abs(ours - busbw) <= 0.011 + busbw * 0.002,
              `${file} at ${sizeBytes}: ${ours}, not ${busbw}`,
            );
          }
        }
      }
    }
  },
);

Deno.test("a run on one GPU a node may use the other NICs, but no more than there are", async () => {
  const { peak, hardLimit } = await limit(hgx(), "0", "all-gather", 2);
  deepEqual([peak, hardLimit], [50, 2 * 8 * 50]);
  equal((await limit(hgx(), "0-7", "all-gather", 2)).hardLimit, 2 * 400);
});
