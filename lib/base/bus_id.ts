declare const brand: unique symbol;

/**
 * A PCI address, packed as domain:32, bus:8, device:5, function:3. Its 48 bits fit a double, so
 * it compares, sorts and hashes as a number. Bit operators would cut the domain: use arithmetic.
 */
export type BusId = number & { readonly [brand]: true };

export function packBusId(domain: number, bus: number, device: number, fn: number): BusId {
  return (domain * 0x10000 + bus * 0x100 + device * 8 + fn) as BusId;
}

const SPELLING = /^(?:([\da-f]{1,8}):)?([\da-f]{1,2}):([01]?[\da-f])(?:\.([0-7]))?$/i;

/**
 * Parses `0000:3b:00.0` (sysfs), `3b:00.0` (lspci), `00000000:3B:00.0` (NVML) and `0000:3b:00`
 * (slots, nccl-tests). A missing domain or function is 0.
 */
export function parseBusId(text: string): BusId | null {
  const match = SPELLING.exec(text.trim());
  if (!match) return null;
  const hex = (group: number) => parseInt(match[group] ?? "0", 16);
  return packBusId(hex(1), hex(2), hex(3), hex(4));
}

/** Accepts only the exact spelling of a sysfs entry, so two names in a folder never give one id. */
export function isKernelBusId(name: string): boolean {
  return /^(?:[1-9a-f][\da-f]{0,3})?[\da-f]{4}:[\da-f]{2}:[01][\da-f]\.[0-7]$/.test(name);
}

export function parseKernelBusId(name: string): BusId | null {
  return isKernelBusId(name) ? parseBusId(name) : null;
}

export const domainOf = (id: BusId): number => Math.floor(id / 0x10000);
export const busOf = (id: BusId): number => Math.floor(id / 0x100) % 0x100;
const functionOf = (id: BusId): number => id % 8;

/** Function 0 of the same card. The ports of a dual-port NIC have this in common. */
export const cardOf = (id: BusId): BusId => (id - functionOf(id)) as BusId;

export function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, "0");
}

/** The kernel's spelling: lower case, with a domain of at least four digits. */
export function formatBusId(id: BusId): string {
  const device = Math.floor(id / 8) % 32;
  return `${hex(domainOf(id), 4)}:${hex(busOf(id), 2)}:${hex(device, 2)}.${functionOf(id)}`;
}

/** The kernel's name for the root complex whose bus holds `id`, such as `pci0000:3a`. */
export function rootName(id: BusId): string {
  return `pci${hex(domainOf(id), 4)}:${hex(busOf(id), 2)}`;
}
