/** Real files from real machines. */
import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { CORPUS, corpusFiles, output, testWith, unpack } from "../support/harness.ts";
import { fromText, gap, ofKind, path, reportOfFiles, toJson } from "../support/machines.ts";

const withCorpus = (name, body, ...needs) => testWith(["TOPO_CORPUS", ...needs], name, body);
const machines = () => [
  ...["hwloc-xml", "nccl-xml", "smi-topo", "smi-nvlink"].flatMap((it) => corpusFiles(it)),
  ...corpusFiles("lspci", /vvv/),
];
const DELL = `${CORPUS}/lspci/dell-8xh100-nvswitch.vvv.txt`;

withCorpus("every file loads, its report reads back the same, and no check fails", () => {
  ok(machines().length >= 44);
  for (const file of machines()) {
    const topology = fromText(Deno.readFileSync(file));
    deepEqual(toJson(fromText(JSON.stringify(toJson(topology)))), toJson(topology), file);
    deepEqual(runChecks(topology).findings.filter(({ status }) => status === "fail"), [], file);
  }
});

withCorpus("a DGX-2 has NV6 everywhere, and its published PCIe classes", () => {
  const json = reportOfFiles(`${CORPUS}/hwloc-xml/nvidiaDGX2.xml`);
  deepEqual(json.paths.map((it) => it.class), Array(120).fill("NV6"));
  deepEqual([1, 2, 3, 4, 7, 8, 15].map((n) => path(json, "GPU0", `GPU${n}`).pcie_class), [
    "PIX",
    "PXB",
    "PXB",
    "NODE",
    "NODE",
    "SYS",
    "SYS",
  ]);
});

withCorpus("the Dell has 8 GPUs, 4 NVSwitches, a NIC for each GPU, and nothing to warn of", () => {
  const json = reportOfFiles(DELL);
  const gpus = ofKind(json, "gpu");
  deepEqual([
    gpus.length,
    ofKind(json, "nvswitch").length,
    new Set(gpus.map(({ gpu }) => gpu.nic)).size,
  ], [8, 4, 8]);
  ok(gpus.every(({ name, gpu }) => path(json, name, gpu.nic).class === "PIX"));
  deepEqual(
    runChecks(fromText(Deno.readFileSync(DELL))).findings.filter(({ status }) => status === "warn"),
    [],
  );
});

withCorpus("a file with bus ids and no classes has no devices, and says why", () => {
  const json = reportOfFiles(`${CORPUS}/nccl-xml/aws-g5.48xl-topo.xml`);
  deepEqual(json.devices, []);
  match(gap(json, "devices", "kind"), /no class/);
});

withCorpus("lspci and the matrix of one machine merge without contradiction", () => {
  for (const name of ["asus-esc8000a-e12", "puget-wrx90"]) {
    const json = reportOfFiles(
      `${CORPUS}/lspci/${name}.vvv-selected.txt`,
      `${CORPUS}/smi-topo/${name}.txt`,
    );
    deepEqual(json.gaps.filter((it) => it.conflict), []);
    ok(ofKind(json, "gpu").every((it) => it.bus_id && it.cpus) && path(json, "GPU0", "GPU1").class);
  }
});

withCorpus("a pasted matrix comes back with the same cells", async (topo) => {
  const cells = (text) =>
    text.split("\n").filter((line) => /^\s*\w+\s.*\bX\b/.test(line)).map((line) =>
      line.match(/\b(X|NV\d+|PIX|PXB|PHB|NODE|SYS)\b/g)
    );
  for (const file of corpusFiles("smi-topo")) {
    const expected = cells(Deno.readTextFileSync(file));
    ok(expected.length >= 2);
    deepEqual(cells(await topo.text(`matrix --format nvidia-smi --from ${file}`)), expected, file);
  }
});

withCorpus("KFD dumps give whole GPUs, not partitions, and their xGMI links", async (topo) => {
  const linked = [];
  for (const archive of corpusFiles("sysfs/kfd")) {
    const json = await topo.json(`--from ${await unpack(archive)}`);
    equal(ofKind(json, "gpu").length, 8);
    linked.push(json.paths.filter((it) => it.class === "XGMI").length);
  }
  // Two hives of four MI210s; then two boards with a full mesh of eight.
  deepEqual(linked, [2 * 6, 28, 28]);
});

withCorpus("every machine's picture renders", async (topo) => {
  for (const file of machines()) {
    const svg = await topo.text(`draw --from ${file}`);
    match(await output(["rsvg-convert"], { input: svg }), /^.PNG/, file);
  }
}, "rsvg-convert");
