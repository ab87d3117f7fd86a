import { InputError } from "./errors.ts";
import { grouped } from "./units.ts";

/** Each is far above any real machine, and keeps a hostile input from costing time or memory. */
const LIMITS = {
  "PCI functions": 16_384,
  "listed devices": 1_024,
  "levels of nesting": 64,
  "hosts": 100_000,
  "processes": 200_000,
  "kinds of kernel event": 4_096,
  "CPUs": 16_384,
  "NUMA nodes": 1_024,
  "XML elements": 250_000,
  "JSON values": 4_500_000,
  "lines": 2_000_000,
} as const;

/** The size of one input, after decompression. */
export const MAX_INPUT_BYTES = 64 * 2 ** 20;

/** A report grows with the square of its devices, and that of the most devices has to open again. */
export const MAX_REPORT_BYTES = 160 * 2 ** 20;

export function enforce(limit: keyof typeof LIMITS, count: number): void {
  if (count > LIMITS[limit]) {
    throw new InputError(`past the limit of ${grouped(LIMITS[limit])} ${limit}`);
  }
}
