/** The PCIe class of a pair, as `nvidia-smi topo -m` defines it. */
import { busOf, cardOf } from "../base/bus_id.ts";
import type { Bridge, Device, PcieClass } from "../model/machine.ts";

/**
 * Derives the class from the PCIe tree and the NUMA nodes; `null` when they do not determine it.
 */
export function classFromTree(
  a: Device,
  aboveA: readonly Bridge[],
  b: Device,
  aboveB: readonly Bridge[],
): PcieClass | null {
  if (a.busId === null || b.busId === null) return null;
  const shared = countSharedBridges(aboveA, aboveB);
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

/**
 * The fallback for NCCL's XML, which shows every switch but no root complex. It cannot tell PHB
 * from NODE, so this gives the worse of the two.
 */
export function classAtWorst(a: Device, b: Device): PcieClass | null {
  if (a.numaSource !== "tree" || b.numaSource !== "tree") return null;
  return a.numaNode === b.numaNode ? "NODE" : "SYS";
}

/** How many bridges, counted from the root, two paths have in common. */
export function countSharedBridges(a: readonly Bridge[], b: readonly Bridge[]): number {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}
