import { deepEqual, equal, match, ok, throws } from "../support/assert.ts";
import { largeServer } from "../../fixtures/machines/large.ts";
import { pickGpus, pickGroups } from "../../lib/analysis/placement/pick.ts";
import { planPin } from "../../lib/analysis/placement/pin.ts";
import { formatCpuList } from "../../lib/base/cpu_set.ts";
import { range } from "../../lib/base/lists.ts";
import { gpusOf } from "../../lib/model/devices.ts";
import { findGpus } from "../../lib/model/lookup.ts";
import { demo, hgx, topology } from "../support/machines.ts";

async function pick(machine, count, among) {
  const found = await topology(machine);
  return pickGpus(found, among ? findGpus(found.machine, among) : gpusOf(found.machine), count);
}

const names = (devices) => devices.map(({ name }) => name.replace("GPU", "")).join();
const picked = async (...args) => names((await pick(...args)).gpus);

async function pin(machine, environment, more = {}) {
  const request = { gpus: [], keepGpusVisible: false, allowedCpus: null, environment, ...more };
  return planPin(await topology(machine), request);
}

Deno.test("pick weighs the ceiling, then degraded links, classes, NICs and indexes", async () => {
  equal(
    await picked(demo("dgx-1"), 2, "0,1,4"),
    "0,4",
    "NV2 across sockets beats NV1 on one switch",
  );
  equal(await picked(hgx((it) => it.gpus[1].trained.width = 8), 4), "4,5,6,7");
  equal(await picked(hgx((it) => it.gpus[0].trained.width = 8), 1), "1");
  equal(await picked(demo("dgx-a100"), 2, "1,2,3"), "2,3");
  equal(await picked(hgx((it) => it.nics[1].nic.up = false), 2), "1,2");
  equal(await picked(hgx(), 3), "0,1,2");
});

Deno.test("pick never takes a lost GPU or a dead NIC", async () => {
  equal(await picked(hgx((it) => it.gpus[0].lost = true), 7), "1,2,3,4,5,6,7");
  const { nics } = await pick(hgx((it) => it.nics[7].nic.up = false), 8);
  equal(names(nics), [0, 1, 2, 3, 4, 5, 7].map((n) => `mlx5_${n}`).join());
  const found = await topology(hgx((it) => it.gpus[0].lost = true));
  throws(() => pickGpus(found, gpusOf(found.machine), 8), /7 can be used; GPU0 is lost/);
});

Deno.test("pick is exact for 16 GPUs, and still avoids a bad one among 80", async () => {
  ok((await pick(largeServer(2), 8)).isExact);
  const machine = largeServer(10);
  machine.gpus[0].gpu.links[0] = null;
  const { gpus, isExact, numaNodes, ceiling } = await pick(machine, 16);
  deepEqual([isExact, numaNodes.length, ceiling.gbytesPerSec, gpus.length], [false, 1, 450, 16]);
});

Deno.test("groups are chosen for the worst one, which taking the best first would spoil", async () => {
  const split = async (machine, size, count, among = "0-7") => {
    const found = await topology(machine);
    return pickGroups(found, findGpus(found.machine, among), size, count);
  };
  const members = ({ groups }) => groups.map(({ gpus }) => names(gpus));
  deepEqual(members(await split(hgx(), 2, 4)), ["0,1", "2,3", "4,5", "6,7"]);

  for (const among of ["0,1,3,5", "0,3,4,6", "1,2,5,7", "0,2,3,4"]) {
    const [a, ...rest] = among.split(",");
    const worsts = await Promise.all(rest.map(async (b) => {
      const sets = [`${a},${b}`, rest.filter((it) => it !== b).join()];
      const choices = await Promise.all(sets.map((set) => pick(demo("dgx-1"), 2, set)));
      return Math.min(...choices.map(({ ceiling }) => ceiling.rank));
    }));
    equal((await split(demo("dgx-1"), 2, 2, among)).ceiling.rank, Math.max(...worsts), among);
  }
  const many = await split(largeServer(3), 4, 6, "0-23");
  deepEqual([new Set(many.gpus).size, many.isExact], [24, false]);
});

Deno.test("pin on several GPUs takes the CPUs and NICs of all, and their node if they share it", async () => {
  const found = await topology(hgx());
  const plan = (list) => planPin(found, { gpus: findGpus(found.machine, list), environment: {} });
  const [near, apart] = [plan("0,1"), plan("0,7")];
  deepEqual([near.memoryNode, near.environment.UCX_NET_DEVICES], [0, "mlx5_0:1,mlx5_1:1"]);
  deepEqual([apart.memoryNode, formatCpuList(apart.cpus)], [null, "0-223"]);
  equal(apart.environment.CUDA_VISIBLE_DEVICES.split(",").length, 2);
});

Deno.test("each launcher's local rank selects a GPU, the innermost first", async () => {
  for (
    const name of ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", "LOCAL_RANK"]
  ) {
    const { gpus: [gpu], cpus, memoryNode, environment } = await pin(hgx(), {
      SLURM_LOCALID: "0",
      [name]: "5",
    });
    deepEqual([gpu.name, formatCpuList(cpus), memoryNode], ["GPU5", "56-111,168-223", 1]);
    deepEqual(environment, {
      CUDA_VISIBLE_DEVICES: gpu.gpu.uuid,
      NCCL_IB_HCA: `=${range(8).map((n) => `mlx5_${n}:1`)}`,
      UCX_NET_DEVICES: "mlx5_5:1",
    });
  }
});

Deno.test("the rank counts among the GPUs that the job was given", async () => {
  const { uuid } = (await pin(hgx(), { LOCAL_RANK: "2" })).gpus[0].gpu;
  equal((await pin(hgx(), { LOCAL_RANK: "1", CUDA_VISIBLE_DEVICES: "6,3" })).gpus[0].name, "GPU3");
  equal(
    (await pin(hgx(), { LOCAL_RANK: "1", CUDA_VISIBLE_DEVICES: `7,${uuid}` })).gpus[0].name,
    "GPU2",
  );
  equal((await pin(hgx(), { SLURM_LOCALID: "3", CUDA_VISIBLE_DEVICES: "4" })).gpus[0].name, "GPU4");
});

Deno.test("pin keeps a user's NIC list, and can leave the GPUs visible", async () => {
  const { environment } = await pin(hgx(), { LOCAL_RANK: "0", NCCL_IB_HCA: "^mlx5_9" }, {
    keepGpusVisible: true,
  });
  deepEqual(environment, { UCX_NET_DEVICES: "mlx5_0:1" });
});

Deno.test("pin stays inside the allowed CPUs, and binds memory only where there is some", async () => {
  deepEqual((await pin(hgx(), { LOCAL_RANK: "0" }, { allowedCpus: range(8, 52) })).cpus, [
    52,
    53,
    54,
    55,
  ]);
  const { cpus, remarks } = await pin(hgx(), { LOCAL_RANK: "7" }, { allowedCpus: [0, 1] });
  equal(cpus, null);
  match(remarks[0], /none of them is local/);
  equal(
    (await pin(demo("dgx-a100", (it) => it.nodes[7].memoryGib = 0), { LOCAL_RANK: "4" }))
      .memoryNode,
    4,
  );
});

Deno.test("without UUIDs, pin sets the order as well as the number", async () => {
  const { environment } = await pin(hgx((it) => it.nvmlStatus = null), { LOCAL_RANK: "3" });
  deepEqual([environment.CUDA_DEVICE_ORDER, environment.CUDA_VISIBLE_DEVICES], ["PCI_BUS_ID", "3"]);
});

Deno.test("with mixed GPUs, CUDA's numbers are not taken for the bus order", async () => {
  const mixed = demo("pcie-server", (it) => it.gpus[1].ids = [0x10de, 0x2331]);
  const found = await topology(mixed);
  const job = { LOCAL_RANK: "0", CUDA_VISIBLE_DEVICES: "0" };
  throws(() => planPin(found, { gpus: [], environment: job }), /fastest first/);
  equal((await pin(mixed, { ...job, CUDA_DEVICE_ORDER: "PCI_BUS_ID" })).gpus[0].name, "GPU0");
  const { environment } = await pin(mixed, { LOCAL_RANK: "1" }, { keepGpusVisible: true });
  equal(environment.CUDA_DEVICE_ORDER, "PCI_BUS_ID");
});

Deno.test("pick says why, and a node without RDMA gets no list of NICs", async () => {
  match((await pick(hgx(), 8)).reason, /only set/);
  match((await pick(demo("dgx-1"), 2)).reason, /of 28 sets, it has the highest ceiling/);
  const { environment } = await pin(demo("workstation"), { LOCAL_RANK: "0" });
  deepEqual(Object.keys(environment), ["CUDA_VISIBLE_DEVICES"]);
});
