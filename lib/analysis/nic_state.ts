/** The state and the rate of a NIC's ports. */
import { leastKnown, sum } from "../base/lists.ts";
import type { NicDevice, RdmaPort } from "../model/machine.ts";

/**
 * Prefers the RDMA port's state, since an InfiniBand interface is down wherever IPoIB is unused.
 */
export function isUp({ nic }: NicDevice): boolean | null {
  if (nic.ports.some(({ state }) => state)) {
    return nic.ports.some(({ state }) => state === "active");
  }
  return nic.interfaces.some(({ mbitsPerSec }) => mbitsPerSec) || null;
}

/** Whether the counters of a port that is down show that it has been up since boot. */
export function wentDown({ nic }: NicDevice): boolean {
  // A driver may turn the carrier off as it starts, so it takes two changes to prove a link.
  return nic.ports.some(({ state, errors }) =>
    state === "down" && ((errors?.link_downed ?? 0) > 0 || (errors?.carrier_changes ?? 0) > 1)
  );
}

/** The ports that are not known to be down. */
export function usablePorts({ nic }: NicDevice): RdmaPort[] {
  return nic.ports.filter(({ state }) => state === null || state === "active");
}

export function gbitsPerSecOf(device: NicDevice): number | null {
  const portGbits = sum(usablePorts(device).map(({ gbitsPerSec }) => gbitsPerSec ?? 0));
  if (portGbits) return portGbits;
  const interfaceMbits = leastKnown(device.nic.interfaces.map(({ mbitsPerSec }) => mbitsPerSec));
  return interfaceMbits === null ? null : interfaceMbits / 1000;
}
