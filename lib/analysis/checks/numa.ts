/** Whether each GPU and NIC has a NUMA node, and each node with CPUs has memory. */
import { listed } from "../../base/words.ts";
import { computeGpus, cpuNodes } from "../../model/devices.ts";
import { computeNics, type Topology } from "../topology.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

export function checkNuma(topology: Topology): Observation[] {
  const devices = [...computeGpus(topology.machine), ...computeNics(topology)];
  const nodes = cpuNodes(topology.machine.numaNodes);
  if (devices.length === 0) return [];
  const unplaced = devices.filter(({ numaNode }) => numaNode === null);
  // The firmware is at fault only if the input shows the PCI tree, and so would show the NUMA node.
  const isFirmwareAtFault = nodes.length > 1 && unplaced.every(({ root }) => root !== null);
  const observations = observeAll(
    isFirmwareAtFault ? "warn" : "unknown",
    unplaced,
    (names) => `no NUMA node is given for ${names}, so jobs cannot be placed near them`,
    isFirmwareAtFault
      ? "update the BIOS; in a guest, give each device its NUMA node"
      : howToSupply(topology.machine, "sudo lspci -vvv"),
  );
  const withoutMemory = nodes.filter(({ memoryBytes }) => memoryBytes === 0).map(({ id }) => id);
  if (withoutMemory.length > 0) {
    observations.push(observe(
      "warn",
      devices.filter(({ numaNode }) => numaNode !== null && withoutMemory.includes(numaNode)),
      `there are CPUs but no memory on NUMA node ${listed(withoutMemory)}`,
      "check the DIMMs, or lower the BIOS's NUMA nodes per socket",
    ));
  }
  return withPassIfClean(observations, "every GPU and compute NIC has a NUMA node");
}
