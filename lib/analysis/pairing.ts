/** Which NIC each GPU should use. Port state plays no part, so a dead port is still noticed. */

import { compareKeys, memoize, minBy, sortBy, unique } from "../base/lists.ts";
import { cardKey, isOneProduct, productKey } from "../model/devices.ts";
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
  /** The paired NICs, and their equals. */
  readonly compute: ReadonlySet<Device>;
}

interface Option {
  readonly nic: NicDevice;
  readonly distance: number;
  /** Tells the NICs at SYS apart: 0 on the GPU's own NUMA node, 1 on its socket, 2 beyond. */
  readonly remoteness: number;
  /** The class as it is shown, before the levels of one switch chip are merged. */
  readonly shown: number;
  readonly rate: number;
}

/** Farther than SYS: nothing at all is known of the way. */
const UNKNOWN = PCIE_CLASSES.length;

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
      .filter(({ distance }) => distance < UNKNOWN || candidates.length === 1);
    const merit = ({ distance, remoteness, rate }: Option) => [distance, remoteness, -rate];
    const top = minBy(options, merit);
    const best = options.filter((option) => top && compareKeys(merit(option), merit(top)) === 0);
    return { gpu, options, best };
  });
  const gpusByKind = Map.groupBy(
    choices.flatMap(({ best }) => unique(best.map(({ nic }) => productKey(nic)))),
    (kind) => kind,
  );

  const nicOf = new Map<Device, NicDevice>();
  const compute = new Set<Device>();
  const users = new Map<unknown, number>();
  // A GPU with a NIC right beside it chooses first, so that no neighbour takes that one.
  const inTurn = sortBy(choices, ({ best }) => [Math.min(...best.map(({ shown }) => shown))]);
  for (const { gpu, options, best } of inTurn) {
    const chosen = minBy(best, ({ nic, shown }) => [
      -(gpusByKind.get(productKey(nic))?.length ?? 0),
      users.get(cardKey(nic)) ?? 0,
      users.get(nic) ?? 0,
      shown,
    ]);
    if (!chosen) continue;
    nicOf.set(gpu, chosen.nic);
    for (const key of [chosen.nic, cardKey(chosen.nic)]) users.set(key, (users.get(key) ?? 0) + 1);
    for (const { nic, distance, remoteness } of options) {
      const isEqual = distance === chosen.distance && remoteness === chosen.remoteness &&
        isOneProduct(nic, chosen.nic);
      if (isEqual) compute.add(nic);
    }
  }
  return { nicOf, compute };
}

function optionOf(
  nic: NicDevice,
  { a, pcieClass, fromA, fromB }: Route,
  socketOf: (device: Device) => Socket | null,
): Option {
  const isSameNode = a.numaNode !== null && a.numaNode === nic.numaNode;
  const shown = pcieClass
    ? PCIE_CLASSES.indexOf(pcieClass)
    : isSameNode
    ? PCIE_CLASSES.indexOf("NODE")
    : UNKNOWN;
  const between = pcieClass === "PXB" ? [...fromA.slice(1), ...fromB.slice(1)] : [];
  const isOneChip = between.length > 0 && between.every((link) => link.nature === "internal");
  const rate = fromB[0]?.maxGbytesPerSec ?? fromB[0]?.gbytesPerSec ?? 0;
  // Some drivers print SYS within a node, and one socket can hold several nodes.
  const isNear = pcieClass !== "SYS" || isSameNode;
  const remoteness = isNear ? 0 : socketOf(a) && socketOf(a) === socketOf(nic) ? 1 : 2;
  return { nic, distance: isOneChip ? 0 : shown, remoteness, shown, rate };
}
