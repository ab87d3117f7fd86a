/**
 * Replaces what identifies a machine. Equal values get equal stand-ins, so that links, names and
 * UUIDs still refer to each other.
 */
import { memoize } from "../base/lists.ts";
import { Folder } from "./folder.ts";
import { type Entry, type Probe, type Snapshot, SWITCH_MANAGEMENT_MARK, TOP } from "./snapshot.ts";

export const REDACTED_HOST = "redacted";

const IDENTIFIERS = new RegExp(
  [
    /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/, // UUIDs, and Hyper-V's GUIDs in paths
    /\b[\da-f]{4}(?::[\da-f]{4}){3,7}\b/, // InfiniBand GUIDs and GIDs
    /\b[\da-f]{2}(?::[\da-f]{2}){5,19}\b/, // MAC addresses
    /(?<=\b(?:en|wl|ww|ib|roce|rdma|iw|op)x)[\da-f]{12,16}\b/, // udev's names after an address
    /(?<=^(?:unique_id|hive_id) )[1-9]\d*/, // KFD
  ].map((pattern) => pattern.source).join("|"),
  "gim",
);

export function redact(snapshot: Snapshot): Snapshot {
  let issued = 0;
  const standIn = memoize((secret: string) => {
    const digits = String(++issued).padStart(secret.length, "0").split("");
    return [...secret].reverse().map((char) => /[\da-f]/.test(char) ? digits.pop() : char)
      .reverse().join("");
  });
  const scrub = (text: string) => text.replace(IDENTIFIERS, (id) => standIn(id.toLowerCase()));
  const unname = hostScrubber(new Folder(snapshot, TOP).text("proc/sys/kernel/hostname"));
  const prose = (text: string) => unname(scrub(text));

  const entry = (name: string, value: Entry): Entry => {
    if (typeof value !== "string") {
      if ("link" in value) return { link: scrub(value.link) };
      return "list" in value ? { list: value.list.map(scrub) } : value;
    }
    if (name === "vpd") return value.includes(SWITCH_MANAGEMENT_MARK) ? SWITCH_MANAGEMENT_MARK : "";
    if (name === "proc/sys/kernel/hostname") return `${REDACTED_HOST}\n`;
    if (name === "proc/1/cgroup") return prose(value.replace(/[\da-f]{32,}/g, standIn));
    if (name === "proc/cpuinfo") return scrub(value).replace(/^Serial\b.*/gim, "");
    // Numbers and fixed words are left alone, for the sake of a host called "0" or "DMA".
    return FREE_TEXT.test(name) ? prose(value) : scrub(value);
  };
  const probe = ({ outcome, library, detail, calls }: Probe): Probe => ({
    outcome,
    ...library === undefined ? {} : { library: prose(library) },
    ...detail === undefined ? {} : { detail: prose(detail) },
    calls: calls.map(([name, args, status, out]) => {
      return [name, args, status, out.map((it) => typeof it === "string" ? scrub(it) : it)];
    }),
  });
  const files = Object.entries(snapshot.files).map(([path, entries]) => [
    scrub(path),
    Object.fromEntries(Object.entries(entries).map(([name, it]) => [scrub(name), entry(name, it)])),
  ]);
  return {
    ...snapshot,
    redacted: true,
    files: Object.fromEntries(files),
    nvml: probe(snapshot.nvml),
    cudart: probe(snapshot.cudart),
  };
}

/** Files that an administrator or a build can have written a host name into. */
const FREE_TEXT = /(?:osrelease|nvidia\/version|product_name|bios_version|\/model)$/;

function hostScrubber(host: string | null): (text: string) => string {
  if (!host) return (text) => text;
  const spellings = [host, host.split(".")[0] || host]
    .map((name) => name.slice(0, 255).replace(/[^\w]/g, "\\$&"));
  const pattern = new RegExp(`(?<![a-z\\d])(?:${spellings.join("|")})(?![a-z\\d])`, "g");
  return (text) => text.replace(pattern, REDACTED_HOST);
}
