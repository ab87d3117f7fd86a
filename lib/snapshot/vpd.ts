/**
 * Parses a PCI card's vital product data (VPD). It is a list of resources, each with a tag and a
 * 16-bit length. The read-only resource holds fields, each with a two-letter keyword and an 8-bit
 * length. Source: Linux's pci/vpd.c.
 */
import type { ReadBytes } from "./folder.ts";

/** Only this many bytes are read, since the wanted fields come early. */
export const VPD_LENGTH = 1024;

const HEADER_LENGTH = 3;
const TAG = { name: 0x82, readOnly: 0x90 };

/** The name of the snapshot entry for one field. The rest of the VPD is not saved. */
export const vpdEntry = (keyword: string): string => `vpd/${keyword}`;

/** One character for each byte. */
export const textOfHex = (hex: string): string =>
  hex.replace(/../g, (byte) => String.fromCharCode(parseInt(byte, 16)));

/**
 * Reads the fields with these keywords. VPD reads are slow, so the values of other fields are
 * skipped, and the first failed read ends the search.
 */
export function vpdFields(read: ReadBytes, keywords: readonly string[]): Map<string, string> {
  const textAt = (offset: number, length: number) => {
    const hex = offset + length > VPD_LENGTH ? null : read(offset, length);
    return hex?.length === length * 2 ? textOfHex(hex) : null;
  };
  const resourceAt = (offset: number) => {
    const header = textAt(offset, HEADER_LENGTH) ?? "";
    const start = offset + HEADER_LENGTH;
    const end = start + header.charCodeAt(1) + header.charCodeAt(2) * 256;
    return { tag: header.charCodeAt(0), start, end };
  };
  const first = resourceAt(0);
  const { tag, start, end } = first.tag === TAG.name ? resourceAt(first.end) : first;
  const fields = new Map<string, string>();
  if (tag !== TAG.readOnly) return fields;
  for (let at = start; at < end && fields.size < keywords.length;) {
    const header = textAt(at, HEADER_LENGTH);
    if (header === null) break;
    const keyword = header.slice(0, 2);
    const length = header.charCodeAt(2);
    at += HEADER_LENGTH + length;
    if (!keywords.includes(keyword) || at > end) continue;
    const value = textAt(at - length, length);
    if (value === null) break;
    fields.set(keyword, value.replaceAll("\0", " ").trim());
  }
  return fields;
}
