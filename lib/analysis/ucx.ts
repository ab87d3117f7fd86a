/**
 * The distance that UCX derives from two sysfs paths, with its default settings. These are
 * weights for ranking, not measurements. Source: UCX's ucs/sys/topo/base/topo.c.
 */
import type { Device } from "../model/machine.ts";

export interface UcxDistance {
  readonly latencyNs: number;
  /** In 2²⁰ bytes a second; `null` is unlimited. */
  readonly mbytesPerSec: number | null;
}

const DEVICES = "/sys/devices";
const UNLIMITED = { latencyNs: 0, mbytesPerSec: null };
const SAME_ROOT = { latencyNs: 300, maxMbytesPerSec: 3500, oneHopMbytesPerSec: 19200 };
const SAME_NODE = { latencyNs: 300, mbytesPerSec: 17000 };
const OTHER_NODE = { latencyNs: 500, mbytesPerSec: 220 };

export function ucxDistance(a: Device, b: Device): UcxDistance | null {
  const left = a.sysfsPath;
  const right = b.sysfsPath;
  if (left === null || right === null) return null;
  if (left === right) return UNLIMITED;
  let sharedLength = left.startsWith(DEVICES) && right.startsWith(DEVICES) ? DEVICES.length : 0;
  while (left.charCodeAt(sharedLength) === right.charCodeAt(sharedLength)) sharedLength++;
  const commonFolder = left.slice(0, left.lastIndexOf("/", sharedLength - 1));

  if (commonFolder === DEVICES) {
    // UCX reads `numa_node` itself, and takes -1 for a node like any other.
    const nodeOf = (device: Device) => device.numaSource === "sysfs" ? device.numaNode : -1;
    return nodeOf(a) === nodeOf(b) ? SAME_NODE : OTHER_NODE;
  }
  if (!/^\/sys\/devices\/pci[\da-f]+:[\da-f]+$/.test(commonFolder)) return UNLIMITED;
  const depth = (path: string) => path.slice(commonFolder.length + 1).split("/").length;
  const hops = depth(left) + depth(right);
  const { latencyNs, maxMbytesPerSec, oneHopMbytesPerSec } = SAME_ROOT;
  return { latencyNs, mbytesPerSec: Math.min(maxMbytesPerSec, oneHopMbytesPerSec / hops) };
}
