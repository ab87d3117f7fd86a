/** `deno task bench`: dist/topo beside lstopo and lspci, on simulated machines written to disk. */
import { largeServer } from "../fixtures/machines/large.ts";
import { hgxH100 } from "../fixtures/machines/servers.ts";
import { writeNvmlAnswers, writeTree } from "../fixtures/on_disk.ts";
import { snapshotOf } from "../fixtures/simulate.ts";
import { range } from "../lib/base/lists.ts";
import { formatSnapshot } from "../lib/snapshot/snapshot.ts";
import { peakMegabytes, race } from "./bench/measure.ts";
import { buildBinary, compileMain } from "./build/binary.ts";
import { compileStandIn } from "./build/standins.ts";
import { ROOT, run } from "./build/tools.ts";

const TOPO = `${ROOT}/dist/topo`;
const work = Deno.makeTempDirSync({ prefix: "topo-bench-" });

function show(what: string, value: number, unit: string, target?: number): void {
  const verdict = target === undefined
    ? ""
    : `at most ${target}: ${value <= target ? "met" : "MISSED"}`;
  console.log(
    `  ${what.padEnd(44)}${value.toFixed(unit ? 1 : 2).padStart(8)} ${unit.padEnd(4)}${verdict}`
      .trimEnd(),
  );
}

function benchReport(boards: number, share: number, empty: string, nvml: string): void {
  const isUsual = boards === 1;
  // A median of a few dozen short runs wanders by 5% on a shared machine.
  const rounds = isUsual ? 301 : 41;
  const machine = largeServer(boards);
  const root = writeTree(machine, `${work}/tree-${boards}`);
  const report = [TOPO, "--json", "--root", root];
  const programs = {
    "an empty compiled program": { argv: [empty] },
    "lstopo --of xml": {
      argv: ["lstopo-no-graphics", "--of", "xml", "-"],
      env: { HWLOC_FSROOT: root, HWLOC_COMPONENTS: "linux,stop", HWLOC_THISSYSTEM: "0" },
    },
    "lspci -vv": {
      argv: ["lspci", "-vv", "-A", "linux-sysfs", "-O", `sysfs.path=${root}/sys/bus/pci`],
    },
    "topo --json": { argv: [...report, "--no-nvml"] },
    "topo --json with the NVML stand-in": {
      argv: [...report, "--nvml-lib", nvml],
      env: { NVML_ANSWERS: writeNvmlAnswers(machine, `${work}/answers`) },
    },
  };
  console.log(
    `${machine.gpus.length} GPUs, ${machine.parts.length} PCI functions; medians of ${rounds}`,
  );
  const times = race(programs, rounds);
  for (const [name, time] of Object.entries(times)) show(name, time, "ms");
  const topo = times["topo --json"];
  show(
    "topo / (lstopo + lspci)",
    topo / (times["lstopo --of xml"] + times["lspci -vv"]),
    "",
    share,
  );
  show("topo / lstopo", topo / times["lstopo --of xml"], "");
  show("with NVML / without", times["topo --json with the NVML stand-in"] / topo, "", 1.5);
  const extra = peakMegabytes(programs["topo --json"]) - peakMegabytes({ argv: [empty] });
  show("peak memory above the empty program's", extra, "MB", isUsual ? 30 : undefined);
  show("output", run(TOPO, programs["topo --json"].argv.slice(1)).length / 1e6, "MB");
}

function benchHang(nvml: string): void {
  const argv = [TOPO, "--json", "--root", `${work}/tree-1`, "--nvml-lib", nvml, "--timeout", "1"];
  console.log("An NVML that hangs, with --timeout 1");
  show(
    "time past the timeout",
    race({ hang: { argv, env: { STANDIN_HANG: "nvmlInit_v2" } } }, 5).hang - 1000,
    "ms",
    500,
  );
}

async function benchFleet(nodes: number): Promise<void> {
  const folder = `${work}/fleet-${nodes}`;
  Deno.mkdirSync(folder);
  const [good, narrow] = [hgxH100(), hgxH100()];
  for (const { trained } of narrow.gpus.slice(3, 4)) trained.width = 8;
  const texts = [formatSnapshot(await snapshotOf(good)), formatSnapshot(await snapshotOf(narrow))];
  for (const n of range(nodes)) {
    Deno.writeTextFileSync(
      `${folder}/n${n}.json`,
      texts[n % 300 === 7 ? 1 : 0]?.replace(good.hostname, `n${n}`) ?? "",
    );
  }
  const fleet = { argv: [TOPO, "fleet", folder] };
  console.log(`topo fleet on ${nodes} snapshots of an 8-GPU server`);
  show("time", race({ fleet }, 1).fleet / 1000, "s", nodes * 0.015);
  show("peak memory", peakMegabytes(fleet), "MB", 300);
}

try {
  console.log(`Built dist/topo by ${await buildBinary(Deno.build.arch, TOPO)}.`);
  Deno.writeTextFileSync(`${work}/main.js`, "");
  compileMain(Deno.build.arch, work);
  const nvml = compileStandIn("nvml", work);
  benchReport(1, 0.65, `${work}/topo`, nvml);
  benchReport(10, 0.5, `${work}/topo`, nvml);
  benchHang(nvml);
  for (const nodes of [1000, 3000]) await benchFleet(nodes);
} finally {
  Deno.removeSync(work, { recursive: true });
}
