/** Removes the host's name from text that people write, whether or not the name is known. */
import { memoize } from "../base/lists.ts";
import { isHypervisorFirmware } from "../catalog/vendors.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import type { Folder } from "./folder.ts";

/** The names that drivers, udev and rdma-core give. Source: systemd.net-naming-scheme(7). */
const SYSTEM_ASSIGNED_NAME = new RegExp(
  `^(?:${
    [
      /(?:eth|em|p\d+p|ib|hsn|usb|wlan|bond|team|br|rdma)\d+/,
      /(?:en|ib|wl|ww|roce|rdma|iw|op)(?:x\d+|(?:(?:[PXopsfdvuci]|np)\d+)+)/,
      /(?:mlx[45]_(?:bond_|ib|an)?|hfi1_|qib|irdma|bnxt_re|qedr|(?:efa|erdma|ionic|mana)_)\d+/,
      /ovs-system/,
    ].map(({ source }) => source).join("|")
  })$`,
);

/**
 * Returns a function that replaces the host's name in a text. A name of up to four characters is
 * replaced only as a whole word, since it may occur inside other words.
 */
export function hostScrubber(host: string | null): (text: string) => string {
  if (!host) return (text) => text;
  const spellings = [host, host.split(".")[0] || host].map((name) => {
    const escaped = name.slice(0, 255).replace(/[^\w]/g, "\\$&");
    return name.length > 4 ? escaped : `(?<![a-z\\d])${escaped}(?![a-z\\d])`;
  });
  const pattern = new RegExp(spellings.join("|"), "gi");
  return (text) => text.replace(pattern, REDACTED_HOST);
}

/**
 * Returns a function that renames an interface or RDMA device to `redacted0`, `redacted1` and so
 * on, if a person chose its name or the name contains the host's.
 */
export function deviceRenamer(scrubHost: (text: string) => string): (name: string) => string {
  let issued = 0;
  return memoize((name: string) =>
    SYSTEM_ASSIGNED_NAME.test(name) && scrubHost(name) === name
      ? name
      : `${REDACTED_HOST}${issued++}`
  );
}

/**
 * Redacts a free-text file when the host's name is unknown, so that any word could be the name.
 * Keeps only version numbers, and whether the firmware is a hypervisor's.
 */
export function keepOnlyVersions(top: Folder, name: string, text: string): string {
  const dmi = (file: string) => top.text(`sys/class/dmi/id/${file}`) ?? "";
  if (name.endsWith("/product_name")) {
    const isGuest = isHypervisorFirmware(dmi("sys_vendor"), dmi("product_name"));
    return isGuest ? `${REDACTED_HOST} Virtual Machine\n` : `${REDACTED_HOST}\n`;
  }
  if (name.endsWith("nvidia/version")) {
    const banner = /^NVRM version: NVIDIA UNIX .{0,60}? \d+\.[\d.]+ /.exec(text)?.[0] ?? "";
    return `${banner}${REDACTED_HOST}\n`;
  }
  const version = name.endsWith("/osrelease") ? /^\d+\.\d+(?:\.\d+)?/ : /^\d+(?:\.\d+)+$/m;
  return `${version.exec(text)?.[0] ?? REDACTED_HOST}\n`;
}
