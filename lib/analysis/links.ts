/** PCIe links: the current state of each, its maximum, and the rate that it gives under load. */
import { formatBusId } from "../base/bus_id.ts";
import { leastKnown, memoize, present } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { areOneChip, isAmdCardBridge } from "../catalog/bridges.ts";
import { fewestLanesByDesign } from "../catalog/narrow_links.ts";
import { pcieGbytesPerSec } from "../catalog/pcie.ts";
import { bridgesAbove } from "../model/devices.ts";
import type { Bridge, Device, Machine } from "../model/machine.ts";

export interface Link {
  /** The device whose own link this is; `null` for the uplink of a switch. */
  readonly device: Device | null;
  /** The lower end: the device, the bridge on its card, or the switch's upstream port. */
  readonly lower: Device | Bridge;
  /** The upper end; `null` when the source shows none, or only an emulated one. */
  readonly port: Bridge | null;
  /**
   * Only a `wire` sets a ceiling. `internal` joins the levels of one switch chip, and a `tunnel`
   * runs through Thunderbolt, at a rate that PCIe's registers do not show.
   */
  readonly nature: "wire" | "emulated" | "internal" | "tunnel" | "c2c";
  readonly generation: number | null;
  readonly width: number | null;
  readonly gbytesPerSec: number | null;
  /** The most that both ends support. */
  readonly maxGeneration: number | null;
  readonly maxWidth: number | null;
  readonly maxGbytesPerSec: number | null;
  /** Suspended, or below its top generation on a GPU that may be saving power. */
  readonly isIdle: boolean;
  readonly isSlow: boolean;
  readonly isNarrow: boolean;
  /** The rate once the link is awake: `Infinity` where it sets no limit. */
  readonly ceiling: number | null;
}

/** The path from a device up to its root complex. */
export interface PathToRoot {
  /** From the root down, without those on the device's own card. */
  readonly bridges: readonly Bridge[];
  /** From the device up. The first is the device's own link. */
  readonly links: readonly [Link, ...Link[]];
}

const isSwitch = ({ port }: Bridge): boolean => port === "upstream" || port === "switch";
export const isDegraded = (link: Link): boolean => link.isSlow || link.isNarrow;

/** `null` when either the present state or the best one is unknown. */
export function stateOf(link: Link): "full" | "idle" | "degraded" | null {
  if (isDegraded(link)) return "degraded";
  if (link.isIdle) return "idle";
  return link.generation !== null && link.maxGbytesPerSec !== null ? "full" : null;
}

/** `Gen5 x16`, or as much of that as is known. */
export function formatLanes(generation: number | null, width: number | null): string {
  return present([generation !== null && `Gen${generation}`, width !== null && `x${width}`]).join(
    " ",
  );
}

/** The generation and width that a link has once it is awake. */
export function awakeLanes({ isIdle, generation, maxGeneration, width, maxWidth }: Link): string {
  return formatLanes(
    isIdle ? maxGeneration ?? generation : generation ?? maxGeneration,
    width ?? maxWidth,
  );
}

/** `GPU3`, or `switch 0000:16:00.0`. */
export function lowerEndOf({ device, lower }: Link): string {
  return device?.name ?? `switch ${lower.busId === null ? "" : formatBusId(lower.busId)}`;
}

/** Whether the link is a physical one of which anything is known. */
export function isKnownPhysicalLink(link: Link): boolean {
  const { generation, width, gbytesPerSec, maxGeneration, maxWidth } = link;
  return link.nature === "wire" &&
    [generation, width, gbytesPerSec, maxGeneration, maxWidth].some((value) => value !== null);
}

/** Devices below one switch get the same `Link` object for its uplink. */
export function pathsToRoot({ host }: Machine): (device: Device) => PathToRoot {
  // No hypervisor passes a bridge through, so every bridge that a guest sees is emulated.
  const realPort = (port: Bridge | null | undefined) =>
    port && !host.virtualized && !isSwitch(port) ? port : null;

  const natureOfUplink = (bridge: Bridge): Link["nature"] => {
    if (host.virtualized) return "emulated";
    const switchAbove = bridgesAbove(bridge).findLast(isSwitch);
    if (switchAbove && areOneChip(switchAbove, bridge)) return "internal";
    // USB4 fixes the ports of a tunnel at a nominal Gen1.
    return bridge.thunderbolt && (bridge.link.generation ?? 1) === 1 ? "tunnel" : "wire";
  };
  const uplinkOf = memoize((bridge: Bridge) =>
    linkBetween(null, bridge, realPort(bridge.parent), natureOfUplink(bridge))
  );

  return memoize((device: Device) => {
    const above = bridgesAbove(device);
    const bridges = above.slice(0, above.length - bridgesOnCard(device, above));
    const lower = above[bridges.length] ?? device;
    const ownLink = linkBetween(
      device,
      lower,
      realPort(bridges.at(-1)),
      isOnlyC2c(device) ? "c2c" : "wire",
    );
    const uplinks = ownLink.nature === "c2c"
      ? []
      : bridges.filter(isSwitch).reverse().map(uplinkOf);
    return { bridges, links: [ownLink, ...uplinks] };
  });
}

/** Whether the GPU's PCIe link is only a placeholder. On a C2C GPU, an x1 link always is. */
function isOnlyC2c({ gpu, link }: Device): boolean {
  const hasRealLink = gpu?.product?.alsoPcie && (link.width ?? 1) > 1;
  return gpu?.c2c === true && !hasRealLink;
}

/**
 * Counts the bridges on the device's own card. An AMD GPU sits behind an on-card switch, whose
 * inner link always reads as full speed.
 */
function bridgesOnCard(device: Device, above: readonly Bridge[]): number {
  if (device.kind !== "gpu" || device.vendorId !== VENDOR.amd) return 0;
  const top = above.findLastIndex(isSwitch);
  return top >= 0 && above.slice(top).every(isAmdCardBridge) ? above.length - top : 0;
}

const GEN1_LANE_GBYTES_PER_SEC = 0.25;
const GEN2_X16_GBYTES_PER_SEC = 8;

/** Whether Gen1 or Gen2 gives this rate at some width, as the link of a sleeping GPU would. */
function mayBeIdleRate(gbytesPerSec: number): boolean {
  return gbytesPerSec % GEN1_LANE_GBYTES_PER_SEC === 0 && gbytesPerSec <= GEN2_X16_GBYTES_PER_SEC;
}

/** The most lanes that a part can use, which may be fewer than its chip advertises. */
export function wiredWidth(part: Device | Bridge): number | null {
  const { width, maxWidth } = part.link;
  if (width === null || maxWidth === null || width >= maxWidth) return maxWidth;
  return Math.min(maxWidth, Math.max(width, fewestLanesByDesign(part) ?? maxWidth));
}

function linkBetween(
  device: Device | null,
  lower: Device | Bridge,
  port: Bridge | null,
  nature: Link["nature"],
): Link {
  const lowerEnd = lower.link;
  const upperEnd = port?.link;
  const lesser = (ofLower: number | null, ofUpper?: number | null) =>
    ofLower && leastKnown([ofLower, ofUpper]);
  const asleep = lower.suspended || device?.suspended === true;
  // Both ends report the present state, so either will do.
  const generation = lowerEnd.generation ?? (asleep ? null : upperEnd?.generation ?? null);
  const width = lowerEnd.width ?? (asleep ? null : upperEnd?.width ?? null);
  const maxGeneration = lesser(lowerEnd.maxGeneration, upperEnd?.maxGeneration);
  const maxWidth = lesser(wiredWidth(lower), upperEnd?.maxWidth);
  const gbytesPerSec = pcieGbytesPerSec(generation, width) ?? lowerEnd.gbytesPerSec;

  const mayIdle = device !== null && device.gpu !== null && device.gpu.awake !== true;
  const isBelow = (now: number | null, best: number | null) =>
    nature === "wire" && now !== null && best !== null && now < best;
  const isBelowBest = isBelow(generation, maxGeneration);
  const awakeGeneration = mayIdle ? maxGeneration : generation ?? maxGeneration;
  // Some sources give only a rate, without a generation or a width.
  const statedRate = mayIdle && mayBeIdleRate(lowerEnd.gbytesPerSec ?? 0)
    ? null
    : lowerEnd.gbytesPerSec;
  return {
    device,
    lower,
    port,
    nature,
    generation,
    width,
    gbytesPerSec,
    maxGeneration,
    maxWidth,
    maxGbytesPerSec: pcieGbytesPerSec(maxGeneration, maxWidth),
    isIdle: asleep || (isBelowBest && mayIdle),
    isSlow: isBelowBest && !mayIdle,
    isNarrow: isBelow(width, maxWidth),
    ceiling: nature !== "wire"
      ? Infinity
      : pcieGbytesPerSec(awakeGeneration, width ?? maxWidth) ?? statedRate,
  };
}
