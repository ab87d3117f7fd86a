import { InputError } from "./errors.ts";
import { formatSize, grouped } from "./units.ts";

/** Each limit is far above any real machine. It bounds the time and memory that bad input takes. */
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
  "outputs of commands": 200_000,
  "files in one archive": 500_000,
  "different lists of GPUs for one machine": 256,
  "layers of packing": 6,
} as const;

/** The size of one input, after decompression. */
export const MAX_INPUT_BYTES = 64 * 2 ** 20;

/** A report grows with the square of its device count, and the largest one must still open. */
export const MAX_REPORT_BYTES = 160 * 2 ** 20;

/** The text that is read from one archive, and the size of a zip file, which is held in memory. */
export const MAX_BUNDLE_BYTES = 256 * 2 ** 20;

/** The total size of the files in one archive, including those that are skipped. */
export const MAX_UNPACKED_BYTES = 2 * 2 ** 30;

export class LimitError extends InputError {}

export function enforceSize(bytes: number, limit: number, what: string): void {
  if (bytes > limit) throw new LimitError(`past the limit of ${formatSize(limit)} for ${what}`);
}

export function enforce(limit: keyof typeof LIMITS, count: number): void {
  if (count > LIMITS[limit]) {
    throw new LimitError(`past the limit of ${grouped(LIMITS[limit])} ${limit}`);
  }
}
