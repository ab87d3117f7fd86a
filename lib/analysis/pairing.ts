/** Which NIC each GPU should use. Port state plays no part, so a dead port is still noticed. */
import { compareKeys, minBy, sortBy, unique } from "../base/lists.ts";
import { cardKey, productKey } from "../model/devices.ts";
import { type Device, type GpuDevice, type NicDevice, PCIE_CLASSES } from "../model/machine.ts";
import type { Route } from "./route.ts";

export interface Pairing {
  readonly nicOf: ReadonlyMap<Device, NicDevice>;
  /** The paired NICs, and their equals. */
  readonly compute: ReadonlySet<Device>;
}

interface Option {
  readonly nic: NicDevice;
  readonly distance: number;
  /** The class as it is shown, before the levels of one switch chip are merged. */
  readonly shown: number;
  readonly rate: number;
}

/** Farther than SYS: nothing at all is known of the way. */
const UNKNOWN = PCIE_CLASSES.length;

export function pairNics(
  gpus: readonly GpuDevice[],
  candidates: readonly NicDevice[],
  route: (a: Device, b: Device) => Route,
): Pairing {
  const choices = gpus.map((gpu) => {
    const options = candidates.map((nic) => optionOf(nic, route(gpu, nic)))
      .filter(({ distance }) => distance < UNKNOWN || candidates.length === 1);
    const merit = ({ distance, rate }: Option) => [distance, -rate];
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
    for (const { nic, distance } of options) {
      const isEqual = distance === chosen.distance && productKey(nic) === productKey(chosen.nic);
      if (isEqual) compute.add(nic);
    }
  }
  return { nicOf, compute };
}

function optionOf(nic: NicDevice, { a, pcieClass, fromA, fromB }: Route): Option {
  const isSameNode = a.numaNode !== null && a.numaNode === nic.numaNode;
  const shown = pcieClass
    ? PCIE_CLASSES.indexOf(pcieClass)
    : isSameNode
    ? PCIE_CLASSES.indexOf("NODE")
    : UNKNOWN;
  const between = [...fromA.slice(1), ...fromB.slice(1)];
  const isOneChip = pcieClass === "PXB" && between.length > 0 &&
    between.every((link) => link.nature === "internal");
  const rate = fromB[0]?.maxGbytesPerSec ?? fromB[0]?.gbytesPerSec ?? 0;
  return { nic, distance: isOneChip ? 0 : shown, shown, rate };
}
