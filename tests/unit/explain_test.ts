/** Each diagnosis planted in the log of a healthy job, and each of its known false alarms. */
import { jobLog } from "../../fixtures/nccl_info.ts";
import { explain } from "../../lib/analysis/explain/explain.ts";
import { range } from "../../lib/base/lists.ts";
import { oneOf, randomFrom } from "../fuzz/mutate.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { demo, hgx, readLog, topology } from "../support/machines.ts";
import { eachLine } from "../support/manglings.ts";

const [ONE, TWO] = [jobLog(hgx(), 1), jobLog(hgx(), 2)];
const WIRING = [{ name: "n1", topology: await topology(hgx()) }];

const alarms = (text, machines = []) =>
  explain(readLog(text), machines).findings.filter(({ status }) => status !== "info")
    .map(({ status, check }) => `${status} ${check}`).join();

const info = (message, who = "n1:4100") => `${who}:4200 [0] NCCL INFO ${message}\n`;
const warn = (message, who = "n1:4100") => `${who}:4200 [0] init.cc:88 NCCL WARN ${message}\n`;
const set = (name, value, who) => info(`NCCL_${name} set by environment to ${value}.`, who);
const onN2 = (text, change) => text.replace(/^n2:.*/gm, change);
const sockets = (text) =>
  text.replace(/NET\/IB : Using.*/g, "NET/IB : No device found.")
    .replaceAll("network IB", "network Socket").replace(/NET\/IB\/\d\/GDRDMA/g, "NET/Socket/0");
const shm = (text) => text.replaceAll("P2P/CUMEM", "SHM/direct/direct");
const noGdr = (text) => text.replaceAll("/GDRDMA", "");
const efa = (text) =>
  text.replace(/NET\/IB : Using.*/g, "NET/OFI Selected Provider is efa (found 8 nics)")
    .replaceAll("network IB", "network AWS Libfabric").replaceAll("NET/IB/", "NET/AWS Libfabric/");
const roce = TWO.replaceAll(":1/IB", ":1/RoCE");
const TIMED_OUT = "NET/IB: Got completion from peer 192.0.2.2<4000> with status=12 opcode=0";
const CLOSED = "Connection closed by remote peer n1<4000>";
const clique = (uuid) =>
  ["n1:4100", "n2:4100"].map((who) =>
    info(`MNNVL busId 0x19000 fabric UUID ${uuid} cliqueId 0x7ffe state 3 healthMask 0xaa`, who)
  ).join("");

/** What happened, the log, the alarms from the log alone, and those with the wiring if they differ. */
// deno-fmt-ignore
const JOBS = [
  ["a healthy job", TWO, ""],
  ["sockets", sockets(TWO), "warn nccl-network", "fail nccl-network"],
  ["sockets on one host only", onN2(TWO, sockets), "fail nccl-network"],
  ["sockets that a single host never uses", sockets(ONE), ""],
  ["InfiniBand turned off", set("IB_DISABLE", 1) + set("IB_DISABLE", 1, "n2:4100") + sockets(TWO), "warn nccl-env", "fail nccl-env"],
  ["a switch set to 0", set("IB_DISABLE", 0) + set("P2P_DISABLE", 0) + TWO, ""],
  ["no GPUDirect", noGdr(TWO), "warn nccl-gdr", "fail nccl-gdr"],
  ["a pair that is too far for GPUDirect, and unused", TWO + info("GPU Direct RDMA Disabled for GPU 19000 / HCA 7 (distance 7 > 4)"), ""],
  ["shared memory", shm(ONE), "warn nccl-p2p", "fail nccl-p2p"],
  ["P2P turned off, before any connection", set("P2P_DISABLE", 1) + ONE.replace(/.* via .*\n/g, ""), "warn nccl-env", "fail nccl-env"],
  ["the network inside a host", ONE.replaceAll("via P2P/CUMEM", "[send] via NET/IB/0/GDRDMA"), "warn nccl-p2p", "fail nccl-p2p"],
  ["masked host names", TWO.replace(/^n2:41/gm, "n1:51"), ""],
  ["a NIC that one host lacks", onN2(TWO, (line) => line.replace(" [7]mlx5_7:1/IB", "")), "warn nccl-nics", "fail nccl-nics"],
  ["a NIC that every host lacks", TWO.replaceAll(" [7]mlx5_7:1/IB", ""), "", "fail nccl-nics"],
  ["NICs with other names", TWO.replaceAll("mlx5_", "ibp"), ""],
  ["a NIC across the socket", TWO.replaceAll("NET/IB/7", "NET/IB/0"), "", "fail nccl-nics"],
  ["a far NIC through PXN", TWO.replace(/(^n1.*)NET\/IB\/7/gm, "$1NET/IB/0(0)"), ""],
  ["both link layers in use", TWO.replaceAll("mlx5_3:1/IB", "mlx5_3:1/RoCE"), "fail nccl-nics"],
  ["an unused RoCE port", TWO.replaceAll(" [RO]", " [8]mlx5_8:1/RoCE [RO]"), ""],
  ["NCCL_IB_HCA for each rank", TWO + info("NCCL_IB_HCA set to mlx5_0") + info("NCCL_IB_HCA set to mlx5_1", "n1:4101"), "fail nccl-env"],
  ["NCCL_IB_HCA for each rank on EFA, which ignores it", efa(TWO) + info("NCCL_IB_HCA set to mlx5_0") + info("NCCL_IB_HCA set to mlx5_1", "n1:4101"), ""],
  ["NCCL_IB_HCA for each host", TWO + info("NCCL_IB_HCA set to mlx5") + info("NCCL_IB_HCA set to ^ibp", "n2:4100"), ""],
  ["two ranks on one GPU", TWO + warn("Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 19000"), "fail nccl-ranks"],
  ["two versions", onN2(TWO, (line) => line.replace("2.26.2", "2.21.5")), "fail nccl-version"],
  ["two builds of one version", onN2(TWO, (line) => line.replace("cuda12.8", "cuda12.4")), ""],
  ["a limit on locked memory, and its echoes", warn(CLOSED, "n2:4100") + TWO + warn("Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"), "fail nccl-error"],
  ["a warning that NCCL gets over", warn("NET/OFI aws-ofi-nccl initialization failed") + TWO, ""],
  ["a GID that leads nowhere", set("IB_GID_INDEX", 0) + roce + warn(TIMED_OUT), "fail nccl-env"],
  ["a timeout on InfiniBand", set("IB_GID_INDEX", 0) + TWO + warn(TIMED_OUT), "fail nccl-error"],
  ["bootstrap over Docker's bridge", TWO.replaceAll("Using eth0", "Using docker0"), "fail nccl-network"],
  ["bootstrap over lo on one host", ONE.replaceAll("Using eth0", "Using lo"), ""],
  ["foreign CPUs", ONE + info("ncclTopoGetCpuAffinity: Affinity for GPU 0 is empty, ignoring. (GPU affinity = 0-55 ; CPU affinity = 56-63)."), "warn nccl-affinity"],
  ["unknown locality", ONE + info("ncclTopoGetCpuAffinity: Affinity for GPU 0 is empty, ignoring. (GPU affinity =  ; CPU affinity = 0-63)."), ""],
  ["an NVLink domain that is not used", TWO + clique("a1.b2"), "fail nccl-p2p"],
  ["no NVLink domain", TWO + clique("0.0"), ""],
  ["no P2P over NVLink", ONE + warn("P2P is disabled between NVLINK connected GPUs 0 and 1"), "fail nccl-p2p"],
];

for (const [what, text, alone, withWiring = alone] of JOBS) {
  Deno.test(`explain on ${what}`, () => {
    deepEqual([alarms(text), alarms(text, WIRING)], [alone, withWiring]);
  });
}

Deno.test("shared memory is no fault between GPUs that have no P2P", async () => {
  const machine = demo(
    "pcie-server",
    (it) => it.gpus.forEach(({ gpu }) => gpu.noPeerAccess = true),
  );
  equal(alarms(shm(jobLog(machine, 1)), [{ name: "n1", topology: await topology(machine) }]), "");
});

Deno.test("sockets on a machine with EFA call for its plugin, and not for NCCL_IB_HCA", async () => {
  const fixWith = (machines) => explain(readLog(sockets(TWO)), machines).findings[0].fix;
  const machine = demo("hgx-h100", (it) => it.nics.forEach((nic) => nic.ids = [0x1d0f, 0xefa1]));
  const fix = fixWith([{ name: "n1", topology: await topology(machine) }]);
  deepEqual([/aws-ofi-nccl/.test(fix), /NCCL_IB_HCA/.test(fix)], [true, false]);
  match(fixWith(WIRING), /NCCL_IB_HCA/);
});

Deno.test("uneven numbers of NICs are put down to NCCL_IB_HCA, except on EFA", () => {
  const uneven = info("Detected mixed local Net device counts across ranks (min 7, max 8)");
  const fixOf = (text) => explain(readLog(text + uneven), []).findings[0].fix;
  deepEqual([TWO, efa(TWO)].map((text) => /NCCL_IB_HCA/.test(fixOf(text))), [true, false]);
});

Deno.test("a machine with other bus ids is not used", async () => {
  const other = [{ name: "n1", topology: await topology(demo("dgx-a100")) }];
  const { findings, notChecked } = explain(readLog(shm(ONE)), other);
  equal(findings[0].status, "warn");
  match(notChecked[0].reason, /bus ids of n1 are not those of the machine/);
});

Deno.test("the first error counts: by its time, and not the first in the file", () => {
  const at = (second, line) => `[2026-04-22 21:34:0${second}] ${line}`;
  const text = at(5, warn("Error: failed to extend /dev/shm/nccl-a to 9 bytes", "n2:4100")) +
    at(1, warn("Cuda failure 'out of memory'"));
  deepEqual(explain(readLog(text), []).findings.map(({ message, hosts }) => [message, hosts]), [
    ["a GPU has no memory left for NCCL's buffers", ["n1"]],
  ]);
});

Deno.test("one cause on 512 ranks is one finding", () => {
  const { job, findings } = explain(readLog(noGdr(jobLog(hgx(), 64))), WIRING);
  deepEqual([job.ranks, job.nodes, findings.length, findings[0].hosts.length], [512, 64, 1, 64]);
});

Deno.test("neither a launcher's labels nor the order of the lines change the answer", () => {
  const labels = ["0: ", "[1,3]<stdout>:", "[default0]:", "10.0.0.1: ", "(Worker pid=285) ", "-1"];
  for (const random of range(40).map(randomFrom)) {
    const [what, text, , expected = alarms(text)] = oneOf(random, JOBS);
    const lines = eachLine((line) => oneOf(random, labels) + line)(text).split("\n");
    const shuffled = lines.map((line) => [random(1e6), line]).sort(([a], [b]) => a - b);
    equal(alarms(shuffled.map(([, line]) => line).join("\n"), WIRING), expected, what);
  }
});

Deno.test("RCCL and old NCCL name GPUs by bus id", () => {
  const text = "RCCL version : 2.21.5-HEAD\n" +
    info("Channel 00/0 : 0[19000] -> 1[3b000] via SHM/direct/direct comm 0x55 nRanks 08");
  const { job, findings } = explain(readLog(text), WIRING);
  deepEqual([job.versions, findings[0].affects], [["2.21.5"], ["GPU0", "GPU1"]]);
});
