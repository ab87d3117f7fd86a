import { minBy } from "../base/lists.ts";
import { type Device, type NicDevice, PCIE_CLASSES } from "../model/machine.ts";
import { isUp } from "./nic_state.ts";
import { computeNics, type Topology } from "./topology.ts";

/** The NIC that a job on this GPU should use: its own or, when that is down, the nearest one up. */
export function usableNic(topology: Topology, gpu: Device): NicDevice | null {
  const own = topology.pairing.nicOf.get(gpu);
  const isUsable = (nic: NicDevice) => isUp(nic) !== false;
  if (!own || isUsable(own)) return own ?? null;
  const paired = new Set(topology.pairing.nicOf.values());
  return minBy(computeNics(topology).filter(isUsable), (nic) => [
    PCIE_CLASSES.indexOf(topology.route(gpu, nic).pcieClass ?? "SYS"),
    paired.has(nic) ? 1 : 0,
  ]) ?? null;
}
