/** The PCIe class of a pair, as `nvidia-smi topo -m` defines it. */
import { busOf, cardOf } from "../base/bus_id.ts";
import type { Bridge, Device, PcieClass } from "../model/machine.ts";

/** From the tree and the NUMA nodes; `null` where they do not settle it. */
export function classFromTree(
  a: Device,
  aboveA: readonly Bridge[],
  b: Device,
  aboveB: readonly Bridge[],
): PcieClass | null {
  if (a.busId === null || b.busId === null) return null;
  const shared = sharedBridges(aboveA, aboveB);
  if (shared > 0) {
    const isNear = (above: readonly Bridge[]) =>
      above.length === shared || (above.length === shared + 1 && above[shared]?.port !== "switch");
    return isNear(aboveA) && isNear(aboveB) ? "PIX" : "PXB";
  }
  if (a.root !== null && a.root === b.root) return "PHB";
  // Two functions of one card share its port, whether or not the source shows that port.
  if (cardOf(a.busId) === cardOf(b.busId) && busOf(a.busId) !== 0) return "PIX";
  if (a.numaNode === null || b.numaNode === null) return null;
  if (a.numaNode !== b.numaNode) return "SYS";
  return a.root !== null && b.root !== null ? "NODE" : null;
}

/** NCCL's XML shows every switch but no root complex, so it cannot tell PHB from NODE. */
export function classAtWorst(a: Device, b: Device): PcieClass | null {
  if (a.numaSource !== "tree" || b.numaSource !== "tree") return null;
  return a.numaNode === b.numaNode ? "NODE" : "SYS";
}

export function sharedBridges(a: readonly Bridge[], b: readonly Bridge[]): number {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}
