/** The route between two devices. Their path class and their bandwidth are both read from it. */
import { isLost, pairKey } from "../model/devices.ts";
import type { Device, Machine, PcieClass } from "../model/machine.ts";
import { type GpuLink, gpuLinkBetween, hasUnknownNvlinkPeers } from "./gpu_links.ts";
import type { Link, PathToRoot } from "./links.ts";
import { classAtWorst, classFromTree } from "./path_class.ts";

export interface Route {
  readonly a: Device;
  readonly b: Device;
  /** `NV18`, `XGMI` or the PCIe class. */
  readonly label: string | null;
  readonly gbytesPerSec: number | null;
  readonly gpuLink: GpuLink | null;
  readonly pcieClass: PcieClass | null;
  readonly pcieGbytesPerSec: number | null;
  /** The PCIe links from each device up to the point where the two paths meet. */
  readonly fromA: readonly Link[];
  readonly fromB: readonly Link[];
  readonly narrowest: Link | null;
  /** The two GPUs cannot reach each other's memory, so their copies go through host memory. */
  readonly staged: boolean;
  /** `null` unless both are GPUs and the driver or the product catalog gives the answer. */
  readonly peerAccess: boolean | null;
}

export function routeBetween(
  machine: Machine,
  pathToRoot: (device: Device) => PathToRoot,
  a: Device,
  b: Device,
): Route {
  const upA = pathToRoot(a);
  const upB = pathToRoot(b);
  const pcieClass = pcieClassBetween(machine, pathToRoot, a, b);
  const peerAccess = peerAccessBetween(a, b);
  const staged = peerAccess === false;
  const crossesRoot = staged || upA.links.at(-1) !== upB.links.at(-1);
  const fromA = crossesRoot ? upA.links : upA.links.filter((link) => !upB.links.includes(link));
  const fromB = crossesRoot ? upB.links : upB.links.filter((link) => !upA.links.includes(link));

  const weakest = fromB.reduce(weaker, fromA.reduce(weaker, upA.links[0]));
  const isPathKnown = pcieClass !== null || (a.root !== null && b.root !== null);
  const hasLimit = isPathKnown && !isLost(a) && !isLost(b) && Number.isFinite(weakest.ceiling);
  const narrowest = hasLimit ? weakest : null;
  const pcieGbytesPerSec = narrowest?.ceiling ?? null;

  const gpuLink = gpuLinkBetween(a, b);
  const mayBeNvlinked = hasUnknownNvlinkPeers(a) && hasUnknownNvlinkPeers(b);
  const fallbackGbytesPerSec = mayBeNvlinked ? null : pcieGbytesPerSec;
  return {
    a,
    b,
    label: gpuLink?.label ?? (mayBeNvlinked ? null : pcieClass),
    gbytesPerSec: gpuLink && !staged ? gpuLink.gbytesPerSec : fallbackGbytesPerSec,
    gpuLink,
    pcieClass,
    pcieGbytesPerSec,
    fromA,
    fromB,
    narrowest,
    staged,
    peerAccess,
  };
}

export function pcieClassBetween(
  { statedClasses }: Machine,
  pathToRoot: (device: Device) => PathToRoot,
  a: Device,
  b: Device,
): PcieClass | null {
  return classFromTree(a, pathToRoot(a).bridges, b, pathToRoot(b).bridges) ??
    statedClasses.get(pairKey(a.name, b.name)) ?? classAtWorst(a, b);
}

/** A link whose rate is unknown may be the narrowest. */
const weaker = (a: Link, b: Link): Link => (b.ceiling ?? -1) < (a.ceiling ?? -1) ? b : a;

function peerAccessBetween(a: Device, b: Device): boolean | null {
  if (!a.gpu || !b.gpu) return null;
  if (a.gpu.peerAccess && b.gpu.peerAccess) {
    return a.gpu.peerAccess.includes(b.name) && b.gpu.peerAccess.includes(a.name);
  }
  return a.gpu.product?.noPeerAccess || b.gpu.product?.noPeerAccess ? false : null;
}
