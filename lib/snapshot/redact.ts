/**
 * Replaces what identifies a machine. Equal values get equal stand-ins, so that links, names and
 * UUIDs still refer to each other.
 */
import { memoize, present } from "../base/lists.ts";
import { type FactTable, rowsOf } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { HOST_FACTS, REDACTED_HOST } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import { firmwareText } from "../facts/value_types.ts";
import { isInContainer } from "./container.ts";
import { folderIn } from "./folder.ts";
import { BOARD_SERIAL, readRecords } from "./kernel_lines.ts";
import { redactedMessage } from "./log_messages.ts";
import { deviceRenamer, hostScrubber, withoutFreeWords } from "./redact_names.ts";
import {
  CONTAINER_CGROUP,
  type Entry,
  HOST_NAME,
  JOB_CGROUP,
  KERNEL_LOG,
  type Probe,
  type Snapshot,
  SWITCH_MANAGEMENT_MARK,
  TOP,
} from "./snapshot.ts";
import { vpdEntry } from "./vpd.ts";

const IDENTITIES = [GPU_FACTS, NIC_FACTS, HOST_FACTS].flatMap((table: FactTable) => rowsOf(table))
  .filter(({ role }) => role === "identity");

const IDENTITY_FILES = present(IDENTITIES.map(({ file, vpd }) => vpd ? vpdEntry(vpd) : file));

/** A shorter number could be taken for a placeholder. */
const MIN_STAND_IN_LENGTH = 8;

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
  // All zeros means "none", and fe80 "link-local".
  const scrub = (text: string) =>
    text.replace(
      IDENTIFIERS,
      (id) =>
        /^[0:-]+$/.test(id) ? id : id.toLowerCase().replace(
          /^(fe80:)?(.*)/,
          (_, scope = "", rest) => scope + standIn(rest),
        ),
    );
  /** A serial number has no form to know it by, so all of it goes. */
  const serialStandIn = memoize((serial: string) =>
    String(++issued).padStart(Math.max(serial.length, MIN_STAND_IN_LENGTH), "0")
  );
  /** A placeholder stays one. */
  const scrubIdentity = (text: string) =>
    text.replace(/\S(?:[^]*\S)?/, (id) => {
      if (/^(?:GPU-|MIG-)?$/.test(id.replace(IDENTIFIERS, ""))) return scrub(id);
      return firmwareText.parse(id) === null ? "0" : serialStandIn(id);
    });
  const top = folderIn(snapshot, TOP);
  // In a container, the name may be the container's own, or one that the host no longer has.
  const isNameKnown = Boolean(top.text(HOST_NAME)) && !isInContainer(top);
  const unname = hostScrubber(top.text(HOST_NAME));
  // Firmware can repeat the machine's serial in its name for the product.
  const serialScrubbers = IDENTITIES.filter(({ dmi }) => dmi)
    .map(({ file = "" }) => hostScrubber(firmwareText.parse(top.text(file) ?? "")));
  const withoutSerials = (text: string) => serialScrubbers.reduce((done, it) => it(done), text);
  const rename = deviceRenamer(unname);
  const scrubDevice = (name: string) => rename(scrub(name));
  const prose = (text: string) =>
    unname(scrub(withoutSerials(text))).replace(USER_AT_HOST, `${REDACTED_HOST}@${REDACTED_HOST}`)
      .replace(PRIVATE_FOLDERS, `/${REDACTED_HOST}/`);
  const scrubPath = (path: string) => scrub(path).replace(CHOSEN_NAME, rename);
  const scrubMaster = (link: string) => `../${rename(link.slice(link.lastIndexOf("/") + 1))}`;

  const entry = (name: string, value: Entry): Entry => {
    if (name === HOST_NAME) return `${REDACTED_HOST}\n`;
    if (typeof value !== "string") {
      if ("link" in value) {
        const link = scrub(value.link);
        return { link: name.endsWith("/master") ? scrubMaster(link) : link };
      }
      const clean = NAME_LIST.test(name) ? scrubDevice : scrub;
      return "list" in value ? { list: value.list.map(clean) } : value;
    }
    if (name === "vpd") return value.includes(SWITCH_MANAGEMENT_MARK) ? SWITCH_MANAGEMENT_MARK : "";
    if (IDENTITY_FILES.some((file) => `/${name}`.endsWith(`/${file}`))) return scrubIdentity(value);
    if (name === KERNEL_LOG) {
      return scrub(redactMessages(value)).replace(PROCESS, "").replace(XID_TEXT, "")
        .replace(RegExp(BOARD_SERIAL, "g"), scrubIdentity);
    }
    if (name.endsWith("/cgroup")) return redactCgroup(value);
    if (name === "proc/cpuinfo") return scrub(value).replace(/^Serial\b.*/gim, "");
    // Numbers and fixed words are left alone, for the sake of a host called "0" or "DMA".
    if (!FREE_TEXT.test(name)) return scrub(value);
    return prose(isNameKnown ? value : withoutFreeWords(top, name, value));
  };
  const probe = ({ library, mismatched_library, detail, calls, ...rest }: Probe): Probe => ({
    ...rest,
    ...mismatched_library === undefined ? {} : { mismatched_library: prose(mismatched_library) },
    ...library === undefined ? {} : { library: prose(library) },
    ...detail === undefined ? {} : { detail: prose(detail) },
    calls: calls.map(([name, args, status, out]) => {
      const clean = IDENTITIES.some(({ nvml }) => nvml?.call === name) ? scrubIdentity : scrub;
      return [name, args, status, out.map((it) => typeof it === "string" ? clean(it) : it)];
    }),
  });
  const files = Object.entries(snapshot.files).map(([path, entries]) => [
    scrub(path),
    Object.fromEntries(
      Object.entries(entries).map(([name, it]) => [scrubPath(name), entry(name, it)]),
    ),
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
const FREE_TEXT =
  /(?:osrelease|nvidia\/version|sys_vendor|product_name|bios_version|dimm_label|\/model)$/;

/** Interfaces and RDMA devices, which an administrator can name after the host. */
const NAME_LIST = /(?:^|\/)(?:net|infiniband)$/;
const CHOSEN_NAME = /(?<=(?:^|\/)(?:net|infiniband)\/)[^/]+/;

/** The process in an Xid line. Its name may have a comma in it, but has at most 15 characters. */
const PROCESS = /pid=[^,\n]*, (?:name=(?:.{0,15}, |.*))?/g;

/** What follows an Xid can name a process again. Only the NVLink ones and 154 need their text. */
const XID_TEXT = /(?<=NVRM: Xid \([^)\n]{1,60}\): (?!14[4-9],|15[04],)\d{1,4},).*/g;

/** As in the banner of a driver that was built on the spot. */
const USER_AT_HOST = /[\w.-]{1,64}@[\w.-]{0,255}/g;

/** The folders of a path, unless it is one of the system's. Any of them may name a user. */
const PRIVATE_FOLDERS =
  /(?<![\w./-])(?!\/(?:usr\/)?lib(?:64)?\/)[\w.~-]{0,255}\/(?:[^/:\n]{1,255}\/){0,64}/g;

/** Keeps of each message only what its row knows. Nobody has checked what the rest may hold. */
function redactMessages(log: string): string {
  return log.replace(/^.+/gm, (record) => {
    const [{ header = "", line = null } = {}] = readRecords(record);
    return line?.kind === "message" ? header + redactedMessage(line) : record;
  });
}

/** A group's path names pods, jobs and users. All that is needed of it is its kind. */
function redactCgroup(text: string): string {
  if (text.trim() === "0::/") return text;
  const kinds = [CONTAINER_CGROUP, JOB_CGROUP].map((pattern) => pattern.exec(text)?.[0]);
  const path = present(kinds).join("/").replace(/\d/g, "0").replace(/\/+/g, "/");
  return `0::/${REDACTED_HOST}/${path}\n`;
}
