/** Joining several inputs about one machine. */
import { range } from "../../lib/base/lists.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { demo, device, fromText, gap, ofKind, report, toJson } from "../support/machines.ts";
import { LSPCI, NCCL_XML, SMI_NVLINK } from "../support/samples.ts";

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

Deno.test("two inputs that name different hosts are in conflict", async () => {
  const first = await reportText();
  match(gap(read(first, first.replace("gpu-17", "gpu-18")), "host", "name"), /gpu-17.*gpu-18/);
});

Deno.test("a device on a root bus gains no parent from a source that makes one up", () => {
  const onRootBus = LSPCI.split(/^(?=\S)/m)[1].replace("01:00.0", "0001:00:00.0");
  for (const texts of [[onRootBus, NCCL_XML], [NCCL_XML, onRootBus]]) {
    const { root, parent } = device(read(...texts), "GPU0").pci;
    deepEqual([root, parent], ["pci0001:00", null]);
  }
});
