/**
 * Walks PCI configuration space in small reads. The capture and the decoder both walk with this
 * code, so a snapshot holds just the pieces that are needed. Layout: Linux's pci_regs.h.
 */
import type { ReadBytes } from "./folder.ts";

/** Offsets in the standard header. */
const STATUS = 0x06;
const CAPABILITY_POINTER = 0x34;
const HEADER_END = 0x40;
const EXTENDED_CAPABILITIES = 0x100;

/** Offsets within the PCI Express capability, and within the ACS capability. */
const EXPRESS = { flags: 0x02, linkCapabilities: 0x0c, linkStatus: 0x12, end: 0x14 };
const ACS_CONTROL = 0x06;

/** A bit of the status register. */
const HAS_CAPABILITIES = 0x10;
const EXPRESS_CAPABILITY_ID = 0x10;
const ACS_CAPABILITY_ID = 0x000d;
const MAX_CAPABILITIES = 64;
const PORT_TYPES: Readonly<Record<number, Express["port"]>> = {
  4: "root",
  5: "upstream",
  6: "downstream",
};

/** Reads a little-endian number of `size` bytes at a byte `offset` in hexadecimal text. */
function numberAt(piece: string, offset: number, size: number): number {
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
  if (!(numberAt(ids, STATUS, 2) & HAS_CAPABILITIES)) return null;
  let offset = numberAt(read(CAPABILITY_POINTER, 1) ?? "", 0, 1) & 0xfc;
  for (let step = 0; step < MAX_CAPABILITIES && offset >= HEADER_END; step++) {
    const header = read(offset, 2);
    if (!header) return null;
    if (numberAt(header, 0, 1) === EXPRESS_CAPABILITY_ID) {
      const piece = read(offset, EXPRESS.end);
      if (!piece) return null;
      return {
        vendorId: numberAt(ids, 0, 2),
        deviceId: numberAt(ids, 2, 2),
        port: PORT_TYPES[numberAt(piece, EXPRESS.flags, 1) >> 4] ?? null,
        linkCapabilities: numberAt(piece, EXPRESS.linkCapabilities, 2),
        linkStatus: numberAt(piece, EXPRESS.linkStatus, 2),
      };
    }
    offset = numberAt(header, 1, 1) & 0xfc;
  }
  return null;
}

/** The ACS control word: 0 for a port without ACS, `null` when the list cannot be read. */
export function acsControl(read: ReadBytes): number | null {
  let offset = EXTENDED_CAPABILITIES;
  for (let step = 0; step < MAX_CAPABILITIES; step++) {
    const header = read(offset, 4);
    if (header === null || header === "ffffffff") return null;
    if (numberAt(header, 0, 2) === ACS_CAPABILITY_ID) {
      const control = read(offset + ACS_CONTROL, 2);
      return control === null ? null : numberAt(control, 0, 2);
    }
    offset = (numberAt(header, 2, 2) >> 4) & 0xffc;
    if (offset < EXTENDED_CAPABILITIES) return 0;
  }
  return null;
}
