/**
 * A PCI card's vital product data: resources that begin with a tag and a 16-bit length, and in the
 * read-only one, fields that begin with two letters and an 8-bit length. Source: Linux's pci/vpd.c.
 */
import type { ReadBytes } from "./folder.ts";

/** The fields that matter are early. */
export const VPD_LENGTH = 1024;

const HEADER_LENGTH = 3;
const TAG = { name: 0x82, readOnly: 0x90 };

/** The entry of a snapshot that holds one field. The rest of the data is not kept. */
export const vpdEntry = (keyword: string): string => `vpd/${keyword}`;

/** One character for each byte. */
export const textOfHex = (hex: string): string =>
  hex.replace(/../g, (byte) => String.fromCharCode(parseInt(byte, 16)));

/** Every read is slow, so this skips the other fields, and stops at the first read that fails. */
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
  for (let at = start; tag === TAG.readOnly && at < end && fields.size < keywords.length;) {
    const header = textAt(at, HEADER_LENGTH);
    if (header === null) break;
    const [keyword, length] = [header.slice(0, 2), header.charCodeAt(2)];
    at += HEADER_LENGTH + length;
    if (!keywords.includes(keyword) || at > end) continue;
    const value = textAt(at - length, length);
    if (value === null) break;
    fields.set(keyword, value.replaceAll("\0", " ").trim());
  }
  return fields;
}
