import { deepEqual, equal, match, throws } from "../support/assert.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { device, fromText, gap, ofKind, path, toJson } from "../support/machines.ts";
import { eachLine, MANGLINGS } from "../support/manglings.ts";
import { HWLOC, LSPCI, NCCL_XML, PASTES, SMI_NVLINK, SMI_TOPO } from "../support/samples.ts";

const read = (...texts) => toJson(fromText(...texts));
const INPUTS = { ...PASTES, REPORT: `${JSON.stringify(read(LSPCI), null, 2)}\n` };

for (const [name, text] of Object.entries(INPUTS)) {
  Deno.test(`${name} reads the same however it was saved`, () => {
    for (const [how, mangle] of Object.entries(MANGLINGS)) {
      deepEqual(read(mangle(text)), read(text), how);
    }
  });

  Deno.test(`${name} of two hosts in one file is refused, with their names`, () => {
    const labelled = (host) => eachLine((line) => `${host}: ${line}`)(text);
    throws(() => read(labelled("n1") + labelled("n2")), /several hosts \(n\[1-2\]\)/);
  });

  Deno.test(`${name} cut short is refused, with the line`, () => {
    const cut = name === "LSPCI" ? text.lastIndexOf("LnkSta") : Math.floor(text.length * 0.8);
    throws(
      () => read(text.slice(0, name === "SMI_TOPO" ? 130 : cut)),
      /line \d+: the input is cut short/,
    );
  });
}

Deno.test("a matrix gives classes and affinities, and a gap for its bus ids", () => {
  const json = read(SMI_TOPO);
  deepEqual(json.paths.map((it) => it.class), ["NV4", "PIX", "SYS"]);
  deepEqual([
    device(json, "GPU1").cpus,
    device(json, "GPU1").numa_node,
    device(json, "GPU0").gpu.nic,
  ], ["16-31,48-63", 1, "mlx5_3"]);
  equal(device(json, "GPU0").bus_id, null);
  match(gap(json, "GPU0", "bus_id"), /not given/);
});

Deno.test("lspci gives the tree and the links, and check judges them", () => {
  deepEqual(ofKind(read(LSPCI), "gpu").map((it) => [it.bus_id, it.link.width, it.gpu.arch]), [[
    "0000:01:00.0",
    16,
    "sm_86",
  ], ["0000:81:00.0", 8, "sm_86"]]);
  const [{ check, status, affects }] = runChecks(fromText(LSPCI)).findings;
  deepEqual([check, status, affects], ["pcie-width", "fail", ["GPU1"]]);
});

Deno.test("lspci without root has no links, and says why", () => {
  const json = read(LSPCI.replace(/Capabilities:.*\n.*\n.*/g, "Capabilities: <access denied>"));
  equal(device(json, "GPU0").link, null);
  match(gap(json, "GPU0", "link"), /without root/);
});

Deno.test("hwloc and NCCL XML give their links", () => {
  deepEqual(
    [path(read(HWLOC), "GPU0", "GPU1").class, path(read(HWLOC), "GPU0", "GPU1").pcie_class],
    ["NV12", "PHB"],
  );
  deepEqual(read(NCCL_XML).paths.map((it) => [it.class, it.gbytes_per_s]), [["PIX", 31.51]]);
});

Deno.test("inputs merge in any order: the tree, the matrix and the link states", () => {
  for (const texts of [[LSPCI, SMI_TOPO, SMI_NVLINK], [SMI_NVLINK, SMI_TOPO, LSPCI]]) {
    const json = read(...texts);
    const { class: label, pcie_class, gbytes_per_s } = path(json, "GPU0", "GPU1");
    deepEqual([label, pcie_class, gbytes_per_s, device(json, "GPU1").bus_id], [
      "NV4",
      "SYS",
      56.25,
      "0000:81:00.0",
    ]);
    match(gap(json, "devices", "bus_id"), /matched in bus order/);
  }
});

Deno.test("inputs that contradict each other are reported", () => {
  const conflicts = (...texts) =>
    read(...texts).gaps.filter((it) => it.conflict).map((it) => it.reason).join("\n");
  match(conflicts(LSPCI, LSPCI.replaceAll("x8", "x4")), /input 1 says 8, but input 2 says 4/);
  match(conflicts(NCCL_XML, SMI_TOPO), /has 2 GPUs, the rest 1/);
  match(
    conflicts(LSPCI, SMI_TOPO.replaceAll("NV4", "PIX")),
    /the tree says SYS, but the matrix says PIX/,
  );
});

Deno.test("input of another kind names the command to run, or the cause", () => {
  const refusals = [
    ["Machine (504GB total)\n", /lstopo --of xml/],
    ["n1:7:7 [0] NCCL INFO Using network IB\n", /topo explain/],
    ["0, NVIDIA A10\n", /without `noheader`/],
    ["", /empty/],
    [new Uint8Array([0x7f, 0x45, 0x4c, 0x46, 0, 0, 0, 0]), /binary/],
    ['{"snapshot_version": 2}', /version 2 is newer.*upgrade topo/],
    ['{"schema_version": 2}', /version 2 is newer/],
    ['{"schema_version": 1, "devices": 3}', /damaged at host/],
    ["Dear support,\n", /not a format that topo reads/],
  ];
  for (const [text, message] of refusals) throws(() => read(text), message);
});

Deno.test("where two inputs name different GPUs, the first one's stands", () => {
  const json = read(LSPCI, SMI_NVLINK.replaceAll("RTX A6000", "A40"));
  equal(device(json, "GPU0").model, "NVIDIA RTX A6000");
  match(gap(json, "GPU0", "model"), /disagree/);
});

Deno.test("a matrix that was cut at any column is refused, or has lost no device", () => {
  const spaced = SMI_TOPO.replace(
    /([^\t\n]*)\t/g,
    (_, cell) => cell.padEnd(cell.length < 8 ? 8 : 16),
  );
  for (let width = 20; width < 80; width++) {
    let names = ["GPU0", "GPU1", "mlx5_3"];
    try {
      names = read(eachLine((line) => line.slice(0, width))(spaced)).devices.map((it) => it.name);
    } catch (error) {
      match(error.message, /cut short/, `at ${width}`);
    }
    deepEqual(names, ["GPU0", "GPU1", "mlx5_3"], `at ${width}`);
  }
});

Deno.test("lspci with a heading that cannot be read is refused, not taken for fewer devices", () => {
  throws(() => read(LSPCI.replace("81:00.0 VGA", "(hidden) VGA")), /no heading/);
});
