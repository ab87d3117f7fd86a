/** Joining several inputs about one machine. */
import { range } from "../../lib/base/lists.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { deepEqual, equal, match, throws } from "../support/assert.ts";
import { demo, device, fromText, gap, hgx, ofKind, report, toJson } from "../support/machines.ts";
import { LSPCI, NCCL_XML, SMI_NVLINK, SMI_TOPO } from "../support/samples.ts";

const read = (...texts) => toJson(fromText(...texts));
const reportText = async (change) => JSON.stringify(await report(demo("workstation", change)));

/** `nvidia-smi nvlink -s` in which the GPU at each place has that many links and one more. */
const linkStates = (uuids) =>
  uuids.map((uuid, index) =>
    `GPU ${index}: NVIDIA RTX A6000 (UUID: ${uuid})\n` +
    range(4).map((link) => `\t Link ${link}: ${link <= index ? "14.062 GB/s" : "<inactive>"}\n`)
      .join("")
  ).join("");

Deno.test("a paste's GPUs are matched by UUID, whatever their numbers", async () => {
  const saved = await report(demo("workstation"));
  const gpus = ofKind(saved, "gpu");
  for (const { name, gpu } of gpus) {
    gpu.nvlink = null;
    saved.gaps.push({ subject: name, field: "gpu.nvlink", reason: "unknown" });
  }
  const json = read(JSON.stringify(saved), linkStates(gpus.map(({ gpu }) => gpu.uuid).reverse()));
  deepEqual(ofKind(json, "gpu").map((it) => [it.bus_id, it.gpu.nvlink.active]), [
    ["0000:01:00.0", 3],
    ["0000:21:00.0", 2],
    ["0000:41:00.0", 1],
  ]);
  equal(gap(json, "devices", "bus_id"), undefined);
});

Deno.test("without UUIDs, a paste's GPUs are matched in bus order", () => {
  const backwards = LSPCI.split(/(?=^80:01\.0)/m).reverse().join("");
  const json = read(backwards, SMI_NVLINK);
  deepEqual(ofKind(json, "gpu").map((it) => [it.name, it.bus_id, it.gpu.uuid.slice(0, 12)]), [
    ["GPU0", "0000:01:00.0", "GPU-00000000"],
    ["GPU1", "0000:81:00.0", "GPU-00000001"],
  ]);
});

Deno.test("two inputs that give one GPU different UUIDs are in conflict", async () => {
  const first = await reportText();
  const uuid = device(JSON.parse(first), "GPU1").gpu.uuid;
  const json = read(first, first.replace(uuid, "GPU-other"));
  deepEqual(json.gaps.filter((it) => it.conflict).map((it) => [it.subject, it.field]), [
    ["GPU1", "gpu.uuid"],
  ]);
  equal(device(json, "GPU1").gpu.uuid, uuid);
});

Deno.test("inputs from different machines are refused", async () => {
  const first = await reportText();
  throws(() => read(first, first.replace("gpu-17", "gpu-18")), /several hosts \(gpu-\[17-18\]\)/);
  const unnamed = async (name, hostname) =>
    JSON.stringify(await report(demo(name, (it) => it.hostname = hostname)))
      .replace(`"${hostname}"`, "null");
  const [a, b] = [await unnamed("hgx-h100", "a"), await unnamed("hgx-h100", "b")];
  throws(() => read(a, b), /different machines: every GPU has another UUID/);
  const other = await unnamed("dgx-1", "c");
  throws(() => read(a, other), /different machines: the first lacks 8/);
  equal(read(first, first.replace("gpu-17", "GPU-17.example.com")).host.name, "gpu-17");
});

Deno.test("a device on a root bus gains no parent from a source that makes one up", () => {
  const onRootBus = LSPCI.split(/^(?=\S)/m)[1].replace("01:00.0", "0001:00:00.0");
  for (const texts of [[onRootBus, NCCL_XML], [NCCL_XML, onRootBus]]) {
    const { root, parent } = device(read(...texts), "GPU0").pci;
    deepEqual([root, parent], ["pci0001:00", null]);
  }
});

Deno.test("a known index decides before bus order does", () => {
  const saved = read(LSPCI);
  [saved.devices[0].gpu.index, saved.devices[1].gpu.index] = [1, 0];
  const json = read(JSON.stringify(saved), SMI_NVLINK);
  deepEqual(ofKind(json, "gpu").map((it) => [it.name, it.bus_id, it.gpu.uuid.slice(0, 12)]), [
    ["GPU0", "0000:81:00.0", "GPU-00000000"],
    ["GPU1", "0000:01:00.0", "GPU-00000001"],
  ]);
  equal(gap(json, "devices", "bus_id"), undefined);
});

const FAULTS = {
  "pcie-width": (it) => it.gpus[3].trained.width = 8,
  "pcie-speed": (it) => it.gpus[3].trained.generation = 3,
  "pcie-errors": (it) => it.gpus[3].aer = { fatal: 1 },
  "gpu-lost": (it) => it.gpus[3].lost = true,
  nvlink: (it) => it.gpus[3].gpu.links[0] = null,
  fabric: (it) => it.gpus[3].gpu.fabric.state = 1,
  "nic-port": (it) => it.nics[3].nic.up = false,
  driver: (it) => it.nvmlStatus = 18,
};

Deno.test("of two reports of one node, the fault counts in either order", async () => {
  const good = JSON.stringify(await report(hgx()));
  for (const [check, plant] of Object.entries(FAULTS)) {
    const bad = JSON.stringify(await report(hgx(plant)));
    for (const texts of [[good, bad], [bad, good]]) {
      const [worst] = runChecks(fromText(...texts)).findings;
      deepEqual([worst.check, worst.status], [check, "fail"]);
    }
  }
});

Deno.test("the better source wins, wherever it stands", () => {
  const saved = JSON.stringify(read(LSPCI.replaceAll("x8", "x16")));
  for (const texts of [[saved, LSPCI], [LSPCI, saved]]) {
    equal(device(read(...texts), "GPU1").link.width, 16);
    match(gap(read(...texts), "GPU1", "link.width"), /says 16, but .* says 8/);
  }
});

Deno.test("two matrices of different sizes are not taken for one machine", () => {
  const one = "\tGPU0\tCPU Affinity\nGPU0\t X \t0-7\n";
  match(gap(read(SMI_TOPO, one), "devices", "bus_id"), /has 1 GPU, the rest 2/);
});

Deno.test("two logs of one kernel add up, and name no GPU beside a real listing", () => {
  const log = (bus, code) => `[ 900.000000] NVRM: Xid (PCI:0000:${bus}:00): ${code}, text\n`;
  const { machine } = fromText(LSPCI, log("01", 79), log("c1", 48));
  deepEqual(machine.kernelLog.events.map(({ code }) => code), [79, 48]);
  equal(machine.devices.length, 2);
});

Deno.test("a port takes what it lacks from the same port of another input", () => {
  const port = (number, lines) => `\tPort ${number}:\n\t\tState: Active\n${lines}`;
  const card = (ports) => `CA 'mlx4_0'\n\tCA type: MT4099\n\tNumber of ports: 2\n${ports}`;
  const rated = (number, rate) => port(number, `\t\tRate: ${rate}\n\t\tLink layer: InfiniBand\n`);
  const bare = (number) => port(number, "\t\tLink layer: InfiniBand\n");
  const { machine } = fromText(card(bare(1) + bare(2)), card(rated(1, 40) + rated(2, 56)));
  deepEqual(machine.devices[0].nic.ports.map(({ gbitsPerSec }) => gbitsPerSec), [40, 56]);
});

Deno.test("between equal inputs, a translating IOMMU is not hidden by their order", async () => {
  const texts = [await reportText(), await reportText((it) => it.iommu = "DMA-FQ")];
  for (const order of [texts, texts.toReversed()]) {
    equal(fromText(...order).machine.devices[0].iommu, "translated");
  }
});
