/** Each check with its fault planted, and with that fault's innocent look-alike. */
import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { CHECK_IDS, runChecks } from "../../lib/analysis/checks/run.ts";
import { profileOf } from "../../lib/analysis/compare/profile.ts";
import { demo, DEMO_NAMES, fromText, hgx, topology, unplug } from "../support/machines.ts";

const brief = ({ check, status, affects }) => `${status} ${check} ${affects}`.trim();
const alarms = ({ findings }) =>
  findings.filter(({ status }) => /fail|warn/.test(status)).map(brief);
const health = async (machine, options, edit) => runChecks(await topology(machine, edit), options);
const each = (list, change) => list.forEach(change);
const rootOf = (part) => part.parent ? rootOf(part.parent) : part;
const ALL = "GPU0,GPU1,GPU2,GPU3,GPU4,GPU5,GPU6,GPU7";

/** What is planted, in which demo, and every failure and warning that must follow. */
// deno-fmt-ignore
const FAULTS = [
  ["a mismatched driver", "hgx-h100", (it) => it.nvmlStatus = 18, `fail driver ${ALL}`],
  ["a GPU without a driver", "hgx-h100", (it) => it.gpus[7].driver = null, "fail driver GPU7"],
  ["a GPU off the bus", "hgx-h100", (it) => it.gpus[5].lost = true, "fail gpu-lost GPU5"],
  ["a GPU off the bus in a mesh", "dgx-1", (it) => {
    it.gpus[5].lost = true;
    each(it.gpus, ({ gpu }) => gpu.links = gpu.links.map((far) => far?.lost ? null : far));
  }, "fail gpu-lost GPU5"],
  ["a GPU that NVML leaves out on bare metal", "hgx-h100", (it) => it.gpus[2].gpu.hidden = true, "fail gpu-lost GPU7"],
  ["a GPU that needs a reset", "hgx-h100", (it) => it.gpus[2].gpu.needsReset = true, "fail gpu-lost GPU2"],
  ["a GPU at x8", "hgx-h100", (it) => it.gpus[3].trained.width = 8, "fail pcie-width GPU3"],
  ["a sleeping GPU at x8", "workstation", (it) => it.gpus[0].trained.width = 8, "warn pcie-width GPU0"],
  ["a narrow uplink", "hgx-h100", (it) => it.gpus[0].parent.parent.trained.width = 8, "fail pcie-width GPU0,mlx5_0,nvme0"],
  ["a narrow disk", "hgx-h100", (it) => it.parts.find(({ disk }) => disk).trained.width = 2, "fail pcie-width nvme0"],
  ["a narrow link above an AMD card's bridges", "mi300x", (it) => it.gpus[1].parent.parent.trained.width = 8, "fail pcie-width GPU1"],
  ["a guest's GPU narrower than its siblings", "kvm-guest", (it) => it.gpus[1].trained.width = 8, "fail pcie-width GPU1"],
  ["a GB200 whose real PCIe link is at x8", "gb200", (it) => each(it.gpus, (part, at) => part.trained = at === 1 ? { width: 8 } : {}), "fail pcie-width GPU1"],
  ["a GPU in P2 at Gen2", "hgx-h100", ({ gpus: [part] }) => [part.trained.generation, part.gpu.performanceState] = [2, 2], "fail pcie-speed GPU0"],
  ["a busy GPU at Gen2", "hgx-h100", (it) => it.gpus[0].trained.generation = 2, "fail pcie-speed GPU0"],
  ["a NIC at Gen3", "hgx-h100", (it) => it.nics[1].trained.generation = 3, "fail pcie-speed mlx5_0"],
  ["a GPU in an x8 slot", "hgx-h100", (it) => it.gpus[0].parent.best = { generation: 5, width: 8 }, "warn pcie-slot GPU0"],
  ["a fatal error", "hgx-h100", (it) => it.gpus[0].aer = it.gpus[0].parent.aer = { fatal: 1 }, "fail pcie-errors GPU0"],
  ["a fatal error at the port alone", "hgx-h100", (it) => it.gpus[0].parent.aer = { fatal: 1 }, "fail pcie-errors GPU0"],
  ["a fatal error that only the root port counts", "hgx-h100", (it) => rootOf(it.gpus[1]).fatalErrorsBelow = 1, "fail pcie-errors GPU1,mlx5_1,nvme1"],
  ["a fatal error that both count", "hgx-h100", (it) => [it.gpus[1].aer, rootOf(it.gpus[1]).fatalErrorsBelow] = [{ fatal: 1 }, 1], "fail pcie-errors GPU1"],
  ["a fatal error above a GPU on C2C", "gb200", (it) => rootOf(it.gpus[1]).fatalErrorsBelow = 1, "fail pcie-errors GPU1"],
  ["many non-fatal errors", "hgx-h100", (it) => it.gpus[1].aer = { nonfatal: 11 }, "warn pcie-errors GPU1"],
  ["many corrected errors", "hgx-h100", (it) => it.nics[1].aer = { correctable: 101 }, "warn pcie-errors mlx5_0"],
  ["many replays", "hgx-h100", (it) => it.gpus[1].gpu.pcieReplays = 5000, "warn pcie-errors GPU1"],
  ["a dead NVLink", "hgx-h100", (it) => it.gpus[2].gpu.links[4] = null, "fail nvlink GPU2"],
  ["a GPU with no NVLink up", "gb200", (it) => it.gpus[2].gpu.links.fill(null), "fail nvlink GPU2"],
  ["a module that reports no NVLinks", "hgx-h100", (it) => it.gpus[2].gpu.links = [], "fail nvlink GPU2"],
  ["modules that all report no NVLinks", "gb200", (it) => each(it.gpus, ({ gpu }) => gpu.links = []), ...[0, 1, 2, 3].map((n) => `fail nvlink GPU${n}`)],
  ["a guest's GPU without the links of its siblings", "kvm-guest", (it) => it.gpus[2].gpu.links = [], "fail nvlink GPU2"],
  ["many NVLink CRC errors", "hgx-h100", (it) => it.gpus[4].gpu.nvlinkErrors = { crc: 101 }, "warn nvlink GPU4"],
  ["the same link dead on every GPU", "gb200", (it) => each(it.gpus, ({ gpu }) => gpu.links[0] = null), ...[0, 1, 2, 3].map((n) => `fail nvlink GPU${n}`)],
  ["a dead wire in a mesh", "dgx-1", (it) => it.gpus[0].gpu.links[0] = it.gpus[1].gpu.links[0] = null, "fail nvlink GPU0,GPU1"],
  ["a dead link in a bridge", "workstation", (it) => it.gpus[0].gpu.links[0] = it.gpus[1].gpu.links[0] = null, "fail nvlink GPU0,GPU1"],
  ["NVLink errors", "hgx-h100", (it) => it.gpus[4].gpu.nvlinkErrors = { recovery: 1 }, "warn nvlink GPU4"],
  ["a stuck fabric", "hgx-h100", (it) => each(it.gpus, ({ gpu }) => gpu.fabric.state = 2), `fail fabric ${ALL}`],
  ["a fabric that ended in an error", "hgx-h100", (it) => it.gpus[1].gpu.fabric.status = 999, "fail fabric GPU1"],
  ["no fabric manager, and so no links", "dgx-a100", (it) => {
    it.fabricManager = false;
    each(it.gpus, ({ gpu }) => gpu.links.fill(null));
  }, `fail fabric ${ALL}`],
  ["a paired NIC down", "hgx-h100", (it) => it.nics[3].nic.up = false, "fail nic-port mlx5_2"],
  ["a paired NIC at half rate", "hgx-h100", (it) => it.nics[3].nic.gbits = 200, "fail nic-port mlx5_2"],
  ["ACS between a GPU and its NIC", "hgx-h100", (it) => it.gpus[0].parent.acsRedirects = true, "warn acs GPU0"],
  ["a translating IOMMU", "hgx-h100", (it) => it.iommu = "DMA-FQ", `warn iommu ${ALL}`],
  ["a small BAR1", "hgx-h100", (it) => it.gpus[6].gpu.bar1Gib = 0.25, "warn bar1 GPU6"],
  ["no locality on two nodes", "pcie-server", (it) => it.gpus[0].node = -1, "warn numa GPU0"],
  ["CPUs without memory", "dgx-a100", (it) => it.nodes[0].memoryGib = 0, "warn numa"],
];

/** Each raises no alarm, and the node passes. */
// deno-fmt-ignore
const LOOK_ALIKES = [
  ["driver: a GPU kept for guests", "hgx-h100", (it) => it.gpus[7].driver = "vfio-pci"],
  ["gpu-lost: GPUs that a container hides", "hgx-h100", (it) => {
    it.container = true;
    each(it.gpus.slice(2), ({ gpu }) => gpu.hidden = true);
  }],
  ["pcie-errors: a fatal error below a port that no job uses", "hgx-h100", (it) => rootOf(it.nics[0]).fatalErrorsBelow = 1],
  ["pcie-speed: a GPU in P3 at Gen2", "hgx-h100", ({ gpus: [part] }) => [part.trained.generation, part.gpu.performanceState] = [2, 3]],
  ["nvlink: a few CRC errors", "hgx-h100", (it) => it.gpus[4].gpu.nvlinkErrors = { crc: 100 }],
  ["nvlink: a guest with one module and no links", "kvm-guest", (it) => {
    each(it.gpus.slice(1), (part) => unplug(it, part));
    it.gpus[0].gpu.links = [];
  }],
  ["bar1: a vGPU's 256 MiB", "hyperv-guest", (it) => each(it.gpus, ({ gpu }) => Object.assign(gpu, { name: "GRID A100D-20C", bar1Gib: 0.25 }))],
  ["pcie-width: a narrow NIC that no GPU uses", "hgx-h100", (it) => it.nics.at(-2).trained.width = 4],
  ["pcie-width: a narrow NVSwitch control link", "hgx-h100", (it) => it.parts.find(({ driver }) => driver === "nvidia-nvswitch").trained.width = 1],
  ["pcie-width: a guest whose GPUs are all at x8", "kvm-guest", (it) => each(it.gpus, (part) => part.trained.width = 8)],
  ["pcie-speed: an idle GPU at Gen1", "hgx-h100", ({ gpus: [part] }) => [part.trained.generation, part.gpu.performanceState] = [1, 8]],
  ["pcie-speed: a suspended disk", "hgx-h100", (it) => Object.assign(it.parts.find(({ disk }) => disk), { suspended: true, trained: { generation: 1 } })],
  ["pcie-slot: a disk in a slower slot", "hgx-h100", (it) => it.parts.find(({ disk }) => disk).parent.best = { generation: 3, width: 4 }],
  ["pcie-errors: a few corrected errors", "hgx-h100", (it) => it.gpus[0].aer = { correctable: 100, nonfatal: 10 }],
  ["nvlink: cards without bridges", "workstation", (it) => each(it.gpus, ({ gpu }) => gpu.links.fill(null))],
  ["nvlink: a GPU in MIG mode", "hgx-h100", ({ gpus: [{ gpu }] }) => Object.assign(gpu, { mig: true, links: gpu.links.fill(null) })],
  ["nvlink: a guest's share of the links", "kvm-guest", (it) => each(it.gpus, ({ gpu }) => gpu.links.fill(null, 12))],
  ["fabric: no manager where there is no NVSwitch", "dgx-1", (it) => it.fabricManager = false],
  ["fabric: an A100, which has no state", "dgx-a100", (it) => it.fabricManager = false],
  ["nic-port: a storage port down", "hgx-h100", (it) => it.nics.at(-1).nic.up = false],
  ["acs: on at a root port", "hgx-h100", (it) => it.gpus[0].parent.parent.parent.acsRedirects = true],
  ["acs: on at a disk's port", "hgx-h100", (it) => it.parts.find(({ disk }) => disk).parent.acsRedirects = true],
  ["acs: on in a guest", "kvm-guest", (it) => it.gpus[0].parent.acsRedirects = true],
  ["iommu: translating in a guest", "kvm-guest", (it) => it.iommu = "DMA-FQ"],
  ["iommu: translating on Grace", "gb200", (it) => it.iommu = "DMA-FQ"],
  ["bar1: a workstation card's 256 MiB", "workstation", (it) => it.gpus[0].gpu.bar1Gib = 0.25],
  ["numa: no locality on one node", "workstation", (it) => it.gpus[0].node = -1],
];

for (const [what, name, plant, ...expected] of FAULTS) {
  Deno.test(`check finds ${what}, and nothing else`, async () => {
    const found = await health(demo(name, plant));
    deepEqual(alarms(found), expected);
    equal(found.verdict, expected[0].split(" ")[0]);
    ok(found.findings[0].fix, "the finding has a next step");
  });
}

for (const [what, name, plant] of LOOK_ALIKES) {
  Deno.test(`no false alarm from ${what}`, async () => {
    const found = await health(demo(name, plant));
    deepEqual([found.verdict, alarms(found)], ["pass", []]);
  });
}

Deno.test("every check has a fault and a look-alike above", () => {
  for (const id of CHECK_IDS.filter((id) => id !== "expect")) {
    ok(FAULTS.some(([, , , first]) => first.split(" ")[1] === id), id);
    ok(LOOK_ALIKES.some(([what]) => what.startsWith(`${id}:`)), id);
  }
});

Deno.test("every healthy demo passes, even when strict", async () => {
  for (const name of DEMO_NAMES.filter((name) => !name.endsWith("faults"))) {
    equal((await health(demo(name), { strict: true })).verdict, "pass", name);
  }
});

Deno.test("a narrow uplink is named by its bus id and its slot", async () => {
  const { findings: [first] } = await health(
    hgx((it) => it.gpus[0].parent.parent.trained.width = 8),
  );
  equal(first.subject, "0000:16:00.0");
  match(first.message, /slot 21.*x8.*x16/);
});

Deno.test("what depends on a dead driver or a lost GPU is unknown", async () => {
  const unknown = async (machine) =>
    (await health(machine)).findings.filter((it) => it.status === "unknown").map((it) => it.check);
  deepEqual(await unknown(hgx((it) => it.nvmlStatus = 18)), ["gpu-lost", "nvlink", "fabric"]);
  deepEqual(await unknown(hgx((it) => it.gpus[5].lost = true)), [
    "pcie-width",
    "pcie-speed",
    "nvlink",
    "fabric",
  ]);
});

Deno.test("a hung or crashed NVML fails, and a missing one is unknown", async () => {
  for (const outcome of ["timeout", "crashed"]) {
    deepEqual(alarms(await health(hgx(), {}, (it) => it.nvml = { outcome, calls: [] })), [
      `fail driver ${ALL}`,
    ]);
  }
  equal((await health(hgx((it) => it.nvmlStatus = null))).verdict, "unknown");
  equal(
    (await health(hgx((it) => Object.assign(it, { nvmlStatus: 999, container: true })))).verdict,
    "unknown",
  );
});

Deno.test("ACS is unknown without root, which decides the verdict only when strict", async () => {
  const machine = hgx((it) => it.privileged = false);
  const { verdict, findings: [first] } = await health(machine);
  deepEqual([verdict, brief(first)], ["pass", "unknown acs"]);
  equal((await health(machine, { strict: true })).verdict, "unknown");
});

Deno.test("a check that does not apply is left out", async () => {
  const ids = (await health(demo("pcie-server"))).findings.map(({ check }) => check);
  deepEqual(ids.filter((id) => /nvlink|fabric|expect/.test(id)), []);
});

Deno.test("expect: shape and links fail, versions warn, and another good node passes", async () => {
  const like = profileOf(await topology(hgx()));
  const against = async (change) => alarms(await health(hgx(change), { like, only: ["expect"] }));
  deepEqual(await against((it) => it.hostname = "other"), []);
  deepEqual(await against((it) => unplug(it, it.gpus[2])), ["fail expect GPU2"]);
  deepEqual(await against((it) => it.gpus[1].trained.width = 8), ["fail expect GPU1"]);
  deepEqual(await against((it) => it.driverVersion = "580.65.06"), ["warn expect"]);
  deepEqual(alarms(await health(hgx(), { gpus: 8 })), []);
  deepEqual(alarms(await health(hgx((it) => unplug(it, it.gpus[2])), { gpus: 8 })), [
    "fail expect",
  ]);
});

Deno.test("a pasted matrix shows the GPU that has left the fabric", () => {
  const row = (a) =>
    [0, 1, 2, 3].map((b) => a === b ? " X " : a === 2 || b === 2 ? "NODE" : "NV18");
  const paste = [
    "\tGPU0\tGPU1\tGPU2\tGPU3",
    ...[0, 1, 2, 3].map((a) => `GPU${a}\t${row(a).join("\t")}`),
  ];
  deepEqual(alarms(runChecks(fromText(paste.join("\n")))), ["fail nvlink GPU2"]);
});

Deno.test("a machine that shows no GPU passes only when it could have shown one", async () => {
  const verdictOf = async (listing, nvml) =>
    (await health(
      hgx(),
      {},
      (it) => Object.assign(it, { files: { "sys/bus/pci/devices": { ".": listing } }, nvml }),
    )).verdict;
  const [absent, hung] = ["absent", "timeout"].map((outcome) => ({ outcome, calls: [] }));
  equal(await verdictOf({ list: [] }, absent), "pass");
  equal(await verdictOf({ error: "EACCES" }, absent), "unknown");
  equal(await verdictOf({ list: [] }, hung), "fail");
});
