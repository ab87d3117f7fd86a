import { minBy, present } from "../base/lists.ts";
import { cardKey } from "../model/devices.ts";
import { type Device, type NicDevice, PCIE_CLASSES } from "../model/machine.ts";
import { isUp } from "./nic_state.ts";
import { computeNics, type Topology } from "./topology.ts";

const isUsable = (nic: NicDevice) => isUp(nic) !== false;

/** The compute NICs that are not known to be down. */
export const usableNics = (topology: Topology): NicDevice[] =>
  computeNics(topology).filter(isUsable);

/** The compute NICs that are down although no other port of their card is up. */
export function deadNics(topology: Topology): NicDevice[] {
  const working = new Set(usableNics(topology).map(cardKey));
  return computeNics(topology).filter((nic) => !working.has(cardKey(nic)));
}

/** The NIC that a job on this GPU should use: its own or, when that is down, the nearest one up. */
export function usableNic(topology: Topology, gpu: Device): NicDevice | null {
  const own = topology.pairing.nicOf.get(gpu);
  if (!own || isUsable(own)) return own ?? null;
  const paired = new Set(topology.pairing.nicOf.values());
  return minBy(usableNics(topology), (nic) => [
    PCIE_CLASSES.indexOf(topology.route(gpu, nic).pcieClass ?? "SYS"),
    nic.numaNode === gpu.numaNode ? 0 : 1,
    paired.has(nic) ? 1 : 0,
  ]) ?? null;
}

/**
 * The function gives all the NICs of a GPU: the one above, and its part of the compute NICs that
 * are paired with no GPU and are just as near.
 */
export function nicsOfGpus(topology: Topology): (gpu: Device) => NicDevice[] {
  const { pairing, route } = topology;
  const own = new Map(
    [...pairing.nicOf.keys()].map((it) => [it, present([usableNic(topology, it)])]),
  );
  const taken = new Set([...own.values()].flat());
  for (const nic of usableNics(topology).filter((it) => !taken.has(it))) {
    const asNear = [...own].filter(([gpu, [first]]) =>
      first && first.numaNode === nic.numaNode &&
      route(gpu, first).pcieClass === route(gpu, nic).pcieClass
    );
    minBy(asNear, ([, nics]) => [nics.length])?.[1].push(nic);
  }
  return (gpu) => own.get(gpu) ?? [];
}
