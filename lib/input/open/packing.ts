/** Recognises compressed files and archives by their magic bytes. */

const SIGNATURES = [
  ["gzip", 0, "\x1f\x8b"],
  ["xz", 0, "\xfd7zXZ"],
  ["zip", 0, "PK\x03\x04"],
  ["tar", 257, "ustar"],
  ["bzip2", 4, "1AY&SY"],
  ["zstd", 0, "\x28\xb5\x2f\xfd"],
] as const;

export type Packing = typeof SIGNATURES[number][0];

export function packingOf(start: Uint8Array): Packing | undefined {
  return SIGNATURES.find(([, offset, magic]) =>
    [...magic].every((char, at) => start[offset + at] === char.charCodeAt(0))
  )?.[0];
}
