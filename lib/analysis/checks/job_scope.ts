/** Limits the checks to the part of a node that one job uses. */
import { present } from "../../base/lists.ts";
import { computeGpus } from "../../model/devices.ts";
import { type Device, PCIE_CLASSES } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { railNics } from "../usable_nics.ts";
import type { Observation } from "./observation.ts";

/** Returns a filter for observations. Those about the host or an NVSwitch concern every job. */
export function concernsJobOn(
  topology: Topology,
  gpus: readonly Device[],
): (observation: Observation) => boolean {
  const usedNames = devicesUsedWith(topology, gpus).map(({ name }) => name);
  const isUsed = (name: string) =>
    usedNames.includes(name) || topology.machine.registry.named(name)[0]?.kind === "nvswitch";
  return ({ affects }) => affects.length === 0 || affects.some(isUsed);
}

/** The GPUs, their paired NICs, and the unpaired NICs whose nearest GPU is one of them. */
function devicesUsedWith(topology: Topology, gpus: readonly Device[]): Device[] {
  const { nicOf } = topology.pairing;
  const distance = (gpu: Device, nic: Device) =>
    PCIE_CLASSES.indexOf(topology.route(gpu, nic).pcieClass ?? "SYS");
  const isNearest = (gpu: Device, nic: Device) =>
    computeGpus(topology.machine).every((other) => distance(gpu, nic) <= distance(other, nic));
  const pairedNics = [...nicOf.values()];
  const nearbyNics = railNics(topology)
    .filter((nic) => !pairedNics.includes(nic) && gpus.some((gpu) => isNearest(gpu, nic)));
  return present([...gpus, ...gpus.map((gpu) => nicOf.get(gpu)), ...nearbyNics]);
}
