/**
 * Walks PCI configuration space in small reads. The capture and the decoder both walk with this
 * code, so a snapshot holds just the pieces that are needed. Layout: Linux's pci_regs.h.
 */
import type { ReadBytes } from "./folder.ts";

const HAS_CAPABILITIES = 0x10;
const EXPRESS = 0x10;
const ACS = 0x000d;
const MAX_CAPABILITIES = 64;
const PORT_TYPES: Readonly<Record<number, Express["port"]>> = {
  4: "root",
  5: "upstream",
  6: "downstream",
};

/** A little-endian number of `size` bytes, `offset` bytes into a piece. */
function field(piece: string, offset: number, size: number): number {
  let digits = "";
  for (let at = offset * 2; at < (offset + size) * 2; at += 2) {
    digits = piece.slice(at, at + 2) + digits;
  }
  return parseInt(digits, 16) || 0;
}

/** A device that has fallen off the bus answers every read with ones. */
export function readsAllOnes(read: ReadBytes): boolean {
  // A virtual function's ids are all ones too, but its status register is real.
  return read(0, 8) === "f".repeat(16);
}

export interface Express {
  readonly vendorId: number;
  readonly deviceId: number;
  readonly port: "root" | "upstream" | "downstream" | null;
  readonly linkCapabilities: number;
  readonly linkStatus: number;
}

/** The ids and the PCI Express capability. Only root can read past byte 64. */
export function expressCapability(read: ReadBytes): Express | null {
  const ids = read(0, 8) ?? "";
  if (!(field(ids, 6, 2) & HAS_CAPABILITIES)) return null;
  let offset = field(read(0x34, 1) ?? "", 0, 1) & 0xfc;
  for (let step = 0; step < MAX_CAPABILITIES && offset >= 0x40; step++) {
    const header = read(offset, 2);
    if (!header) return null;
    if (field(header, 0, 1) === EXPRESS) {
      const piece = read(offset, 0x14);
      if (!piece) return null;
      return {
        vendorId: field(ids, 0, 2),
        deviceId: field(ids, 2, 2),
        port: PORT_TYPES[field(piece, 2, 1) >> 4] ?? null,
        linkCapabilities: field(piece, 0x0c, 2),
        linkStatus: field(piece, 0x12, 2),
      };
    }
    offset = field(header, 1, 1) & 0xfc;
  }
  return null;
}

/** The ACS control word: 0 for a port without ACS, `null` when the list cannot be read. */
export function acsControl(read: ReadBytes): number | null {
  let offset = 0x100;
  for (let step = 0; step < MAX_CAPABILITIES; step++) {
    const header = read(offset, 4);
    if (header === null || header === "ffffffff") return null;
    if (field(header, 0, 2) === ACS) {
      const control = read(offset + 6, 2);
      return control === null ? null : field(control, 0, 2);
    }
    offset = (field(header, 2, 2) >> 4) & 0xffc;
    if (offset < 0x100) return 0;
  }
  return null;
}
