/** Which NIC each GPU should use. Port state plays no part, so a dead port is still noticed. */

import { compareKeys, memoize, minBy, sortBy, unique } from "../base/lists.ts";
import { cardKey, isSameProduct, productKey } from "../model/devices.ts";
import {
  type Device,
  type GpuDevice,
  type Machine,
  type NicDevice,
  PCIE_CLASSES,
  type Socket,
} from "../model/machine.ts";
import type { Route } from "./route.ts";

export interface Pairing {
  readonly nicOf: ReadonlyMap<Device, NicDevice>;
  /** The paired NICs, and those of the same product that are just as near to a GPU. */
  readonly compute: ReadonlySet<Device>;
}

interface NicOption {
  readonly nic: NicDevice;
  /** As `shownClass`, except that the levels of one switch chip count as one switch. */
  readonly distance: number;
  /** Breaks ties between NICs at SYS: 0 on the GPU's NUMA node, 1 on its socket, 2 beyond. */
  readonly remoteness: number;
  /** The index in `PCIE_CLASSES` of the class that the matrix shows. */
  readonly shownClass: number;
  readonly rate: number;
}

/** The distance of a NIC whose path is unknown. It is farther than SYS. */
const UNKNOWN_DISTANCE = PCIE_CLASSES.length;

export function pairNics(
  machine: Machine,
  gpus: readonly GpuDevice[],
  candidates: readonly NicDevice[],
  route: (a: Device, b: Device) => Route,
): Pairing {
  const socketOf = memoize(({ cpus }: Device) =>
    machine.sockets.find((socket) => socket.cpus.includes(cpus?.[0] ?? -1)) ?? null
  );
  const choices = gpus.map((gpu) => {
    const options = candidates.map((nic) => optionOf(nic, route(gpu, nic), socketOf))
      .filter(({ distance }) => distance < UNKNOWN_DISTANCE || candidates.length === 1);
    const cost = ({ distance, remoteness, rate }: NicOption) => [distance, remoteness, -rate];
    const top = minBy(options, cost);
    const best = options.filter((option) => top && compareKeys(cost(option), cost(top)) === 0);
    return { gpu, options, best };
  });
  // A GPU prefers the NIC product that is among the best options of the most GPUs.
  const votesByProduct = Map.groupBy(
    choices.flatMap(({ best }) => unique(best.map(({ nic }) => productKey(nic)))),
    (product) => product,
  );

  const nicOf = new Map<Device, NicDevice>();
  const compute = new Set<Device>();
  const gpuCounts = new Map<unknown, number>();
  // A GPU with a NIC right beside it chooses first, so that no neighbour takes that one.
  const nearestFirst = sortBy(
    choices,
    ({ best }) => [Math.min(...best.map(({ shownClass }) => shownClass))],
  );
  for (const { gpu, options, best } of nearestFirst) {
    const chosen = minBy(best, ({ nic, shownClass }) => [
      -(votesByProduct.get(productKey(nic))?.length ?? 0),
      gpuCounts.get(cardKey(nic)) ?? 0,
      gpuCounts.get(nic) ?? 0,
      shownClass,
    ]);
    if (!chosen) continue;
    nicOf.set(gpu, chosen.nic);
    for (const key of [chosen.nic, cardKey(chosen.nic)]) {
      gpuCounts.set(key, (gpuCounts.get(key) ?? 0) + 1);
    }
    for (const { nic, distance, remoteness } of options) {
      const isEqual = distance === chosen.distance && remoteness === chosen.remoteness &&
        isSameProduct(nic, chosen.nic);
      if (isEqual) compute.add(nic);
    }
  }
  return { nicOf, compute };
}

const socketDistance = (a: Socket | null, b: Socket | null) => a !== null && a === b ? 1 : 2;

function optionOf(
  nic: NicDevice,
  { a, pcieClass, fromA, fromB }: Route,
  socketOf: (device: Device) => Socket | null,
): NicOption {
  const isSameNode = a.numaNode !== null && a.numaNode === nic.numaNode;
  const knownClass = pcieClass ?? (isSameNode ? "NODE" : null);
  const shownClass = knownClass ? PCIE_CLASSES.indexOf(knownClass) : UNKNOWN_DISTANCE;
  const switchLinks = pcieClass === "PXB" ? [...fromA.slice(1), ...fromB.slice(1)] : [];
  const isOneChip = switchLinks.length > 0 &&
    switchLinks.every((link) => link.nature === "internal");
  const rate = fromB[0]?.maxGbytesPerSec ?? fromB[0]?.gbytesPerSec ?? 0;
  // Some drivers print SYS within a node, and one socket can hold several nodes.
  const isNear = pcieClass !== "SYS" || isSameNode;
  const remoteness = isNear ? 0 : socketDistance(socketOf(a), socketOf(nic));
  return { nic, distance: isOneChip ? 0 : shownClass, remoteness, shownClass, rate };
}
