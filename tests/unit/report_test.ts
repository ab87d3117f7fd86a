import { deepEqual, equal, match, ok } from "../support/assert.ts";
import * as fc from "fast-check";
import { assemble } from "../../fixtures/assemble.ts";
import { CHIPS, CONNECTX, GPUS } from "../../fixtures/machines/products.ts";
import {
  bmcDisplay,
  connectX,
  gpu,
  lanes,
  nvme,
  part,
  pcieSwitch,
  rootPort,
} from "../../fixtures/parts.ts";
import { filesOf, nvmlProbeOf } from "../../fixtures/simulate.ts";
import { pairs } from "../../lib/base/lists.ts";
import { captureDump, captureRunning } from "../../lib/capture/capture.ts";
import { readFiles } from "../../lib/capture/files.ts";
import { memoryTree } from "../../lib/capture/memory_tree.ts";
import { snapshotPart, topologyOf } from "../../lib/input/part.ts";
import { CPUS, PCI_DEVICES, SKIPPED } from "../../lib/snapshot/snapshot.ts";
import {
  demo,
  DEMO_NAMES,
  device,
  fromText,
  gap,
  hgx,
  ofKind,
  path,
  report,
  snapshotText,
  source,
  toJson,
  topology,
} from "../support/machines.ts";

const port = (card) => rootPort(CHIPS.genoa, card);
const server = (...roots) =>
  assemble({
    product: ["a", "b"],
    cpu: { model: "c", sockets: 2, cores: 4, threads: 1 },
    nodeMemoryGib: 8,
    roots,
  });
const folderOf = (snapshot, busId) => snapshot.files[`${PCI_DEVICES}/${busId}`];

Deno.test("an HGX H100 has the fixed fields", async () => {
  const json = await report(hgx());
  const { link, gpu, ...rest } = device(json, "GPU0");
  deepEqual([rest.bus_id, rest.model, rest.driver, rest.numa_node, rest.cpus], [
    "0000:19:00.0",
    "NVIDIA H100 80GB HBM3",
    "nvidia",
    0,
    "0-55,112-167",
  ]);
  deepEqual([link.generation, link.width, link.gbytes_per_s, link.max_gbytes_per_s], [
    5,
    16,
    63.02,
    63.02,
  ]);
  deepEqual([gpu.index, gpu.minor, gpu.compute_capability, gpu.arch, gpu.nic], [
    0,
    4,
    "9.0",
    "sm_90a",
    "mlx5_0",
  ]);
  deepEqual([gpu.nvlink.active, gpu.nvlink.total, gpu.nvlink.generation, gpu.nvlink.gbytes_per_s], [
    18,
    18,
    4,
    450,
  ]);
  deepEqual(json.paths[0], {
    a: "GPU0",
    b: "GPU1",
    class: "NV18",
    pcie_class: "NODE",
    gbytes_per_s: 450,
    ucx: { latency_ns: 300, mbytes_per_s: 17000 },
  });
  deepEqual(["gpu", "nic", "nvme", "nvswitch"].map((kind) => ofKind(json, kind).length), [
    8,
    11,
    8,
    4,
  ]);
  equal(json.paths.length, 28 + 8 * 11 + 8 * 8 + 55);
  deepEqual(json.gaps.filter(({ reason }) => !/not supported|was not asked/.test(reason)), []);
});

Deno.test("the classes follow the switches, host bridges and NUMA nodes", async () => {
  const card = () => gpu(GPUS.l40s);
  const level = (...cards) => pcieSwitch(CHIPS.pex8796, ...cards);
  const json = await report(server(
    {
      bus: 0x00,
      node: 0,
      cards: [port(level(level(card(), card()), level(card()))), port(card())],
    },
    { bus: 0x40, node: 0, cards: [port(card())] },
    { bus: 0x80, node: 1, cards: [port(card())] },
  ));
  deepEqual([1, 2, 3, 4, 5].map((n) => path(json, "GPU0", `GPU${n}`).class), [
    "PIX",
    "PXB",
    "PHB",
    "NODE",
    "SYS",
  ]);
});

Deno.test("a narrow uplink limits only the routes that cross it", async () => {
  const json = await report(
    demo("pcie-server", (it) => it.gpus[0].parent.parent.trained.width = 4),
  );
  deepEqual(["GPU1", "GPU4"].map((peer) => path(json, "GPU0", peer).gbytes_per_s), [31.51, 15.75]);
});

Deno.test("an idle link shows as it is and counts at its best", async () => {
  const json = await report(demo("workstation"));
  const { link } = device(json, "GPU2");
  deepEqual([link.generation, link.gbytes_per_s, link.max_generation, link.state], [
    1,
    4,
    4,
    "idle",
  ]);
  equal(path(json, "GPU0", "GPU2").gbytes_per_s, 31.51);
  deepEqual([path(json, "GPU0", "GPU1").class, path(json, "GPU0", "GPU1").gbytes_per_s], [
    "NV4",
    56.25,
  ]);
});

Deno.test("emulated bridges, C2C placeholders and bridges on the card set no limit", async () => {
  equal(path(await report(demo("kvm-guest")), "GPU0", "mlx5_7").gbytes_per_s, 63.02);
  const grace = await report(demo("gb200"));
  deepEqual([device(grace, "GPU0").link, path(grace, "GPU0", "mlx5_0").gbytes_per_s], [
    null,
    63.02,
  ]);
  const amd = await report(demo("mi300x", (it) => it.gpus[0].parent.parent.trained.width = 8));
  deepEqual([device(amd, "GPU0").link.width, path(amd, "GPU0", "mlx5_0").class], [8, "PIX"]);
  deepEqual([path(amd, "GPU0", "GPU7").class, path(amd, "GPU0", "GPU7").gbytes_per_s], [
    "XGMI",
    64,
  ]);
  equal(device(amd, "GPU0").gpu.arch, "gfx942");
});

Deno.test("a Hyper-V guest gets its classes from the NUMA nodes, and says so", async () => {
  const json = await report(demo("hyperv-guest"));
  deepEqual(["GPU1", "GPU2"].map((peer) => path(json, "GPU0", peer).pcie_class), ["NODE", "SYS"]);
  match(gap(json, "paths", "pcie_class"), /hypervisor hides the tree/);
});

Deno.test("Grace keeps all 34 nodes, and a GPU's own memory is not its NUMA node", async () => {
  const json = await report(demo("gb200"));
  const count = (kind) => json.numa_nodes.filter((node) => node.kind === kind).length;
  deepEqual(["cpu", "memory-only", "empty"].map(count), [2, 4, 28]);
  deepEqual([device(json, "GPU1").numa_node, device(json, "GPU1").gpu.memory_numa_node], [0, 10]);
});

Deno.test("the NUMA node comes from sysfs, then NVML, then the only node, else is null", async () => {
  const noNode = (snapshot) =>
    Object.assign(folderOf(snapshot, "0000:9b:00.0"), {
      numa_node: "-1\n",
      local_cpulist: "0-223\n",
    });
  const place = (json) => [device(json, "GPU4").numa_node, device(json, "GPU4").numa_source];
  deepEqual(place(await report(hgx(), noNode)), [1, "nvml"]);
  deepEqual(place(await report(hgx((it) => it.nvmlStatus = null), noNode)), [null, null]);
  equal(device(await report(demo("workstation")), "GPU0").numa_source, "only-node");
});

Deno.test("a disk behind VMD is on its controller's root complex", async () => {
  const machine = server(
    { bus: 0x00, node: 0, cards: [port(gpu(GPUS.l40s))] },
    {
      domain: 0x10000,
      bus: 0x80,
      node: 0,
      cards: [port(nvme())],
      below: "pci0000:00/0000:00:0e.0",
    },
  );
  const json = await report(machine);
  deepEqual([device(json, "nvme0").bus_id, path(json, "GPU0", "nvme0").class], [
    "10000:81:00.0",
    "PHB",
  ]);
});

Deno.test("virtual functions fold away, and a BMC's display is no GPU", async () => {
  const [physical, ...virtual] = connectX(CONNECTX[7], lanes(5), 400, { ports: 4 });
  for (const part of virtual) part.physicalFunction = physical;
  const json = await report(
    server({ bus: 0, node: 0, cards: [port([physical, ...virtual]), port(bmcDisplay())] }),
  );
  deepEqual(json.devices.map((it) => [it.name, it.virtual_functions]), [["mlx5_0", 3]]);
});

Deno.test("NICs pair one to one, whatever their ports' state, and get their roles", async () => {
  const nicsOf = (json) => ofKind(json, "gpu").map(({ gpu }) => gpu.nic);
  const own = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => `mlx5_${n}`);
  deepEqual(nicsOf(await report(demo("dgx-a100"))), own);
  deepEqual(nicsOf(await report(demo("dgx-1"))), [0, 0, 1, 1, 2, 2, 3, 3].map((n) => `mlx5_${n}`));
  const faulty = await report(demo("hgx-h100-faults"));
  deepEqual(nicsOf(faulty), own);
  deepEqual(["mlx5_6", "mlx5_8", "eth0"].map((name) => device(faulty, name).nic.role), [
    "compute",
    "other",
    "other",
  ]);
});

Deno.test("an NVSwitch management function is never paired", async () => {
  const json = await report(demo("gb200", (it) => it.nics[0].nic.vpd = "\x82V0 MLX:SMDL=SW_MNG"));
  equal(device(json, "mlx5_0").nic.role, "nvswitch-management");
  deepEqual([device(json, "GPU0").gpu.nic, device(json, "GPU1").gpu.nic], ["mlx5_1", "mlx5_1"]);
});

Deno.test("without a driver, the ids give the model and the capability, and gaps say why the rest is null", async () => {
  const json = await report(hgx((it) => it.nvmlStatus = null));
  const { model, gpu } = device(json, "GPU7");
  deepEqual([model, gpu.arch, gpu.uuid, gpu.index, gpu.nvlink], [
    "NVIDIA H100 80GB HBM3",
    "sm_90a",
    null,
    null,
    null,
  ]);
  match(gap(json, "GPU7", "gpu.uuid"), /NVML absent/);
});

Deno.test("a mismatched driver shows both versions", async () => {
  const json = await report(hgx((it) => it.nvmlStatus = 18));
  match(source(json, "nvml").detail, /570\.133\.20.*575\.57\.08/);
  equal(ofKind(json, "gpu").length, 8);
});

Deno.test("a lost GPU stays in the report, and costs only its own facts", async () => {
  const json = await report(hgx((it) => it.gpus[5].lost = true));
  deepEqual([device(json, "GPU5").bus_id, device(json, "GPU5").gpu.state], [
    "0000:bb:00.0",
    "lost",
  ]);
  equal(gap(json, "GPU5", "gpu.uuid"), "GPU is lost");
  deepEqual([path(json, "GPU4", "GPU6").class, path(json, "GPU4", "GPU5").gbytes_per_s], [
    "NV18",
    null,
  ]);
});

Deno.test("in a container, NVML's numbers stand and the hidden GPUs take the free ones", async () => {
  const json = await report(hgx((it) => {
    it.container = true;
    it.gpus.forEach(({ gpu }, at) => gpu.hidden = at !== 6);
  }));
  deepEqual(ofKind(json, "gpu").slice(0, 2).map((it) => [it.name, it.bus_id, it.gpu.state]), [[
    "GPU0",
    "0000:cb:00.0",
    "ok",
  ], ["GPU1", "0000:19:00.0", "hidden"]]);
});

Deno.test("under WSL, a GPU that only NVML knows is the one GPU", async () => {
  const machine = server({ bus: 0, node: 0, cards: [port(gpu(GPUS.a6000))] });
  const json = await report(machine, (snapshot) => {
    snapshot.files[PCI_DEVICES]["."] = { list: ["8756:00:00.0"] };
    snapshot.files[`${PCI_DEVICES}/8756:00:00.0`] = {
      class: "0x030200",
      vendor: "0x1414",
      device: "0x008e",
    };
  });
  deepEqual(json.devices.map((it) => [it.name, it.gpu.arch]), [["GPU0", "sm_86"]]);
});

Deno.test("a call that fails under MIG costs one field", async () => {
  const json = await report(hgx((it) => it.gpus[0].gpu.mig = true));
  deepEqual([device(json, "GPU0").gpu.mig, device(json, "GPU0").gpu.minor], [true, 4]);
  equal(gap(json, "GPU0", "gpu.memory_bytes"), "no permission");
});

Deno.test("a suspended device is not woken", async () => {
  await topology(hgx((it) => it.gpus[0].suspended = true), (snapshot) => {
    const read = Object.keys(folderOf(snapshot, "0000:19:00.0"));
    deepEqual(read.filter((name) => /config|current_link/.test(name)), []);
  });
});

for (const name of DEMO_NAMES) {
  Deno.test(`${name}: routes are symmetric, and the snapshot and the report both replay`, async () => {
    const { machine, route } = await topology(demo(name));
    const view = ({ label, pcieClass, gbytesPerSec }) => [label, pcieClass, gbytesPerSec];
    for (const [a, b] of pairs(machine.devices)) deepEqual(view(route(a, b)), view(route(b, a)));
    const [direct, text] = [await report(demo(name)), await snapshotText(demo(name))];
    ok(text.length < 400_000, `${text.length} bytes`);
    deepEqual(toJson(fromText(text)), direct);
    deepEqual(toJson(fromText(JSON.stringify(direct))), direct);
  });
}

Deno.test("the order of discovery changes nothing", async () => {
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...DEMO_NAMES), fc.nat(), async (name, seed) => {
      const machine = demo(name);
      const files = [...filesOf(machine)];
      const keys = fc.sample(fc.nat(), { seed, numRuns: files.length });
      const shuffled = new Map(
        files.map((file, at) => [keys[at], file]).sort(([a], [b]) => a - b).map(([, file]) => file),
      );
      const snapshot = await captureRunning(
        (request) => readFiles(memoryTree(shuffled), request),
        Promise.resolve({ nvml: nvmlProbeOf(machine), cudart: SKIPPED }),
      );
      snapshot.files[PCI_DEVICES]["."].list.reverse();
      deepEqual(toJson(topologyOf([snapshotPart(name, snapshot)])), await report(machine));
    }),
    { seed: 1, numRuns: 12 },
  );
});

Deno.test("cores are counted one by one where the last have no second thread", () => {
  const machine = demo("workstation");
  const files = new Map(filesOf(machine));
  for (const cpu of [30, 31, 62, 63]) {
    files.set(`${CPUS}/cpu${cpu}/topology/thread_siblings_list`, `${cpu}\n`);
  }
  const snapshot = captureDump(memoryTree(files));
  equal(topologyOf([snapshotPart("hybrid", snapshot)]).machine.sockets[0].cores, 30 + 4);
});

Deno.test("a CPU's hundreds of functions are passed over, and an accelerator of their class is not", async () => {
  const uncore = () => [0, 1, 2].map(() => part(0x0880, [0x8086, 0x324d]));
  const machine = server(
    { bus: 0x00, node: 0, cards: [[part(0x0880, [0x1d0f, 0x7164])]] },
    { bus: 0xfe, node: 0, cards: [uncore(), uncore()] },
  );
  const json = await report(
    machine,
    (snapshot) => equal(folderOf(snapshot, "0000:fe:02.1"), undefined),
  );
  deepEqual([json.devices.map(({ kind }) => kind), source(json, "sysfs").status], [
    ["accelerator"],
    "ok",
  ]);
});

Deno.test("an answer from NVML that is no count is unknown", async () => {
  const json = await report(
    hgx((it) => [it.gpus[0].gpu.minor, it.gpus[0].gpu.pcieReplays] = [0.5, -1]),
  );
  deepEqual([device(json, "GPU0").gpu.minor, device(json, "GPU0").gpu.pcie_replays], [null, null]);
});
