/**
 * Walks PCI configuration space in small reads. The capture and the decoder both walk with this
 * code, so a snapshot holds just the pieces that are needed. Layout: Linux's pci_regs.h.
 */
import type { ReadBytes } from "./folder.ts";

const HAS_CAPABILITIES = 0x10;
const EXPRESS = 0x10;
const ACS = 0x000d;
const MAX_CAPABILITIES = 64;

/** A device that has fallen off the bus answers every read with ones. */
export function readsAllOnes(read: ReadBytes): boolean {
  const header = read(0, 8);
  // A virtual function's ids are all ones too, but its status register is real.
  return header?.getUint32(0) === 0xffffffff && header.getUint32(4) === 0xffffffff;
}

/** The PCI Express capability, up to the link status. Only root can read past byte 64. */
export function expressCapability(read: ReadBytes): DataView | null {
  if (!((read(0, 8)?.getUint16(6, true) ?? 0) & HAS_CAPABILITIES)) return null;
  let offset = (read(0x34, 1)?.getUint8(0) ?? 0) & 0xfc;
  for (let step = 0; step < MAX_CAPABILITIES && offset >= 0x40; step++) {
    const header = read(offset, 2);
    if (!header) return null;
    if (header.getUint8(0) === EXPRESS) return read(offset, 0x14);
    offset = header.getUint8(1) & 0xfc;
  }
  return null;
}

/** The ACS control word: 0 for a port without ACS, `null` when the list cannot be read. */
export function acsControl(read: ReadBytes): number | null {
  let offset = 0x100;
  for (let step = 0; step < MAX_CAPABILITIES; step++) {
    const header = read(offset, 4)?.getUint32(0, true);
    if (header === undefined || header === 0xffffffff) return null;
    if ((header & 0xffff) === ACS) return read(offset + 6, 2)?.getUint16(0, true) ?? null;
    offset = (header >>> 20) & 0xffc;
    if (offset < 0x100) return 0;
  }
  return null;
}
