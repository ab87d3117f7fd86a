import { type BusId, parseKernelBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";

export interface Place {
  /** As `realpath` gives it on the machine: `/sys/devices/pci0000:16/…`. */
  readonly path: string;
  readonly root: string;
  /** The bridges between the root and the function, from the root down. */
  readonly bridges: readonly BusId[];
}

const ROOT = /^pci[\da-f]{4,8}:[\da-f]{2}$/;

/**
 * Finds a function's position in the PCI tree from the target of its link in `sys/bus/pci/devices`.
 * A root can be at any depth (Hyper-V, Arm), and can be below a device (Intel VMD). VMD's ports
 * belong to the root complex of their controller, so the outermost root is used, and the controller
 * is not counted as a bridge.
 */
export function placeOf(target: string | null): Place | null {
  const parts = target?.split("/").filter(Boolean) ?? [];
  const rootIndex = parts.findIndex((part) => ROOT.test(part));
  const root = parts[rootIndex];
  if (root === undefined) return null;
  const bridges: BusId[] = [];
  for (const part of parts.slice(rootIndex + 1, -1)) {
    const id = parseKernelBusId(part);
    if (id !== null) bridges.push(id);
    else if (ROOT.test(part)) bridges.pop();
  }
  enforce("levels of nesting", bridges.length);
  const devicesIndex = Math.max(0, parts.lastIndexOf("devices", rootIndex));
  return { path: `/sys/${parts.slice(devicesIndex).join("/")}`, root, bridges };
}
