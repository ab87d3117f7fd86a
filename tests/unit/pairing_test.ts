/** Path classes and NIC pairing, on machines built for one question each. */
import { assemble } from "../../fixtures/assemble.ts";
import { CHIPS, CONNECTX, GPUS } from "../../fixtures/machines/products.ts";
import { connectX, gpu, lanes, pcieSwitch, rootPort } from "../../fixtures/parts.ts";
import { deepEqual, equal } from "../support/assert.ts";
import { device, fromText, ofKind, path, report, toJson } from "../support/machines.ts";

const port = (card) => rootPort(CHIPS.genoa, card);
const behindSwitch = (...cards) => pcieSwitch(CHIPS.switchtec, ...cards);
const nic = (generation = 5) => connectX(CONNECTX[7], lanes(generation), 400);
const server = (...roots) =>
  assemble({
    product: ["a", "b"],
    cpu: { model: "c", sockets: 2, cores: 4, threads: 1, nodesPerSocket: 2 },
    nodeMemoryGib: 8,
    roots: roots.map(([node, card], at) => ({ bus: at * 0x20, node, cards: [port(card)] })),
  });
const nicsOf = (json) => ofKind(json, "gpu").map(({ gpu }) => gpu.nic);

Deno.test("a pair is PXB when either of the two is a switch farther down", async () => {
  const json = await report(
    server([0, behindSwitch(gpu(GPUS.l40s), behindSwitch(gpu(GPUS.l40s)), nic())]),
  );
  const pairs = [["GPU0", "GPU1"], ["GPU1", "mlx5_0"], ["GPU0", "mlx5_0"]];
  deepEqual(pairs.map((pair) => path(json, ...pair).class), ["PXB", "PXB", "PIX"]);
});

Deno.test("of two NICs that are as near, a GPU gets the faster", async () => {
  deepEqual(nicsOf(await report(server([0, gpu(GPUS.l40s)], [0, nic(4)], [0, nic(5)]))), [
    "mlx5_1",
  ]);
});

Deno.test("a GPU without a NIC on its NUMA node gets one on its socket", async () => {
  const machine = server([0, nic()], [2, nic()], [3, gpu(GPUS.l40s)], [1, gpu(GPUS.l40s)]);
  deepEqual(nicsOf(await report(machine)), ["mlx5_1", "mlx5_0"]);
});

Deno.test("where a matrix prints SYS within a NUMA node, a GPU still gets its own node's NIC", () => {
  const matrix = `\tGPU0\tGPU1\tGPU2\tGPU3\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity
GPU0\t X \tNV6\tNV6\tNV6\tSYS\tSYS\t0-47\t0
GPU1\tNV6\t X \tNV6\tNV6\tSYS\tPIX\t0-47\t0
GPU2\tNV6\tNV6\t X \tNV6\tPIX\tSYS\t48-95\t1
GPU3\tNV6\tNV6\tNV6\t X \tSYS\tSYS\t48-95\t1
NIC0\tSYS\tSYS\tPIX\tSYS\t X \tSYS
NIC1\tSYS\tPIX\tSYS\tSYS\tSYS\t X
`;
  deepEqual(nicsOf(toJson(fromText(matrix))), ["NIC1", "NIC1", "NIC0", "NIC0"]);
});

Deno.test("a matrix's NUMA affinity on Grace is the first node, and a plain range is none", () => {
  const nodeOf = (affinity) => {
    const matrix = "\tGPU0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n" +
      `GPU0\t X \t0-71\t${affinity}\t\tN/A\n`;
    return device(toJson(fromText(matrix)), "GPU0").numa_node;
  };
  deepEqual(["0,2-17", "1,18-33", "0-8", "0-1", "0-7"].map(nodeOf), [0, 1, 0, null, null]);
});

Deno.test("a card's slot is that of its port, where the firmware gives it to the port", async () => {
  const machine = server([0, behindSwitch(gpu(GPUS.l40s))]);
  machine.gpus[0].parent.slot = "28";
  equal(device(await report(machine), "GPU0").pci.slot, "28");
});
