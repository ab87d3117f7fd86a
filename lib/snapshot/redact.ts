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
import { deviceRenamer, hostScrubber, keepOnlyVersions } from "./redact_names.ts";
import {
  type Call,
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

const IDENTITY_FACTS = [GPU_FACTS, NIC_FACTS, HOST_FACTS].flatMap((table: FactTable) =>
  rowsOf(table)
)
  .filter(({ role }) => role === "identity");

const IDENTITY_FILES = present(IDENTITY_FACTS.map(({ file, vpd }) => vpd ? vpdEntry(vpd) : file));

/** A shorter stand-in for a serial number could be mistaken for a firmware placeholder. */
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
  const top = folderIn(snapshot, TOP);
  const { scrubIds, scrubIdentity } = identifierScrubbers();
  const scrubHost = hostScrubber(top.text(HOST_NAME));
  const renameDevice = deviceRenamer(scrubHost);
  // In a container, the name may be the container's own, or one that the host no longer has.
  const isNameKnown = Boolean(top.text(HOST_NAME)) && !isInContainer(top);
  // Firmware can repeat the machine's serial number in its product name.
  const serialScrubbers = IDENTITY_FACTS.filter(({ dmi }) => dmi)
    .map(({ file = "" }) => hostScrubber(firmwareText.parse(top.text(file) ?? "")));

  const scrubSerials = (text: string) => serialScrubbers.reduce((done, scrub) => scrub(done), text);
  const scrubFreeText = (text: string) =>
    scrubHost(scrubIds(scrubSerials(text)))
      .replace(USER_AT_HOST, `${REDACTED_HOST}@${REDACTED_HOST}`)
      .replace(PRIVATE_FOLDERS, `/${REDACTED_HOST}/`);
  const scrubDevice = (name: string) => renameDevice(scrubIds(name));
  const scrubPath = (path: string) => scrubIds(path).replace(DEVICE_NAME_IN_PATH, renameDevice);
  const scrubMaster = (link: string) => `../${renameDevice(link.slice(link.lastIndexOf("/") + 1))}`;

  const redactText = (name: string, text: string): string => {
    if (name === "vpd") return text.includes(SWITCH_MANAGEMENT_MARK) ? SWITCH_MANAGEMENT_MARK : "";
    if (IDENTITY_FILES.some((file) => `/${name}`.endsWith(`/${file}`))) return scrubIdentity(text);
    if (name === KERNEL_LOG) {
      return scrubIds(redactMessages(text)).replace(XID_PROCESS, "").replace(XID_TEXT, "")
        .replace(RegExp(BOARD_SERIAL, "g"), scrubIdentity);
    }
    if (name.endsWith("/cgroup")) return redactCgroup(text);
    if (name === "proc/cpuinfo") return scrubIds(text).replace(/^Serial\b.*/gim, "");
    // Other files hold numbers and fixed words, which must survive a host called "0" or "DMA".
    if (!FREE_TEXT_FILE.test(name)) return scrubIds(text);
    return scrubFreeText(isNameKnown ? text : keepOnlyVersions(top, name, text));
  };
  const redactEntry = (name: string, entry: Entry): Entry => {
    if (name === HOST_NAME) return `${REDACTED_HOST}\n`;
    if (typeof entry === "string") return redactText(name, entry);
    if ("link" in entry) {
      const link = scrubIds(entry.link);
      return { link: name.endsWith("/master") ? scrubMaster(link) : link };
    }
    if (!("list" in entry)) return entry;
    return { list: entry.list.map(DEVICE_FOLDER.test(name) ? scrubDevice : scrubIds) };
  };
  const redactCall = ([name, args, status, out]: Call): Call => {
    const scrub = IDENTITY_FACTS.some(({ nvml }) => nvml?.call === name) ? scrubIdentity : scrubIds;
    return [name, args, status, out.map((it) => typeof it === "string" ? scrub(it) : it)];
  };
  const redactProbe = ({ library, mismatched_library, detail, calls, ...rest }: Probe): Probe => ({
    ...rest,
    ...mismatched_library !== undefined &&
      { mismatched_library: scrubFreeText(mismatched_library) },
    ...library !== undefined && { library: scrubFreeText(library) },
    ...detail !== undefined && { detail: scrubFreeText(detail) },
    calls: calls.map(redactCall),
  });

  const files = Object.entries(snapshot.files).map(([path, entries]) => [
    scrubIds(path),
    Object.fromEntries(
      Object.entries(entries).map(([name, entry]) => [scrubPath(name), redactEntry(name, entry)]),
    ),
  ]);
  return {
    ...snapshot,
    redacted: true,
    files: Object.fromEntries(files),
    nvml: redactProbe(snapshot.nvml),
    cudart: redactProbe(snapshot.cudart),
  };
}

/** Both scrubbers number their stand-ins from one counter, so no two values get the same one. */
function identifierScrubbers() {
  let issued = 0;
  /** Keeps the identifier's length and punctuation, and replaces its hexadecimal digits. */
  const idStandIn = memoize((id: string) => {
    const digits = String(++issued).padStart(id.length, "0").split("");
    return [...id].reverse().map((char) => /[\da-f]/.test(char) ? digits.pop() : char)
      .reverse().join("");
  });
  const serialStandIn = memoize((serial: string) =>
    String(++issued).padStart(Math.max(serial.length, MIN_STAND_IN_LENGTH), "0")
  );

  /** Replaces the identifiers that can be recognised by their form, anywhere in a text. */
  const scrubIds = (text: string) =>
    text.replace(IDENTIFIERS, (match) => {
      // Decoders need to see all zeros, which means "none", and fe80, which means "link-local".
      if (/^[0:-]+$/.test(match)) return match;
      const id = match.toLowerCase();
      const scope = id.startsWith("fe80:") ? "fe80:" : "";
      return scope + idStandIn(id.slice(scope.length));
    });

  /**
   * Replaces the whole value of an identity fact, since a serial number has no fixed form. A
   * firmware placeholder becomes "0", which is a placeholder too.
   */
  const scrubIdentity = (text: string) =>
    text.replace(/\S(?:[^]*\S)?/, (value) => {
      const hasKnownForm = /^(?:GPU-|MIG-)?$/.test(value.replace(IDENTIFIERS, ""));
      if (hasKnownForm) return scrubIds(value);
      return firmwareText.parse(value) === null ? "0" : serialStandIn(value);
    });
  return { scrubIds, scrubIdentity };
}

/** Files that an administrator or a build can have written a host name into. */
const FREE_TEXT_FILE =
  /(?:osrelease|nvidia\/version|sys_vendor|product_name|bios_version|dimm_label|\/model)$/;

/** Interfaces and RDMA devices, which an administrator can name after the host. */
const DEVICE_FOLDER = /(?:^|\/)(?:net|infiniband)$/;
const DEVICE_NAME_IN_PATH = /(?<=(?:^|\/)(?:net|infiniband)\/)[^/]+/;

/** The process in an Xid line. Its name may have a comma in it, but has at most 15 characters. */
const XID_PROCESS = /pid=[^,\n]*, (?:name=(?:.{0,15}, |.*))?/g;

/**
 * The text after an Xid's number can name a process too. It is kept only for the NVLink Xids and
 * Xid 154, whose decoding needs it.
 */
const XID_TEXT = /(?<=NVRM: Xid \([^)\n]{1,60}\): (?!14[4-9],|15[04],)\d{1,4},).*/g;

/** Occurs in the version banner of a driver that was built locally. */
const USER_AT_HOST = /[\w.-]{1,64}@[\w.-]{0,255}/g;

/** The folders of any path outside the system's library folders. They may name a user. */
const PRIVATE_FOLDERS =
  /(?<![\w./-])(?!\/(?:usr\/)?lib(?:64)?\/)[\w.~-]{0,255}\/(?:[^/:\n]{1,255}\/){0,64}/g;

/**
 * Keeps only the part of each message that its row's pattern matches. The rest could be anything.
 */
function redactMessages(log: string): string {
  return log.replace(/^.+/gm, (record) => {
    const [{ header = "", line = null } = {}] = readRecords(record);
    return line?.kind === "message" ? header + redactedMessage(line) : record;
  });
}

/** A cgroup path names pods, jobs and users. Only the words that mark a container or a job stay. */
function redactCgroup(text: string): string {
  if (text.trim() === "0::/") return text;
  const kinds = [CONTAINER_CGROUP, JOB_CGROUP].map((pattern) => pattern.exec(text)?.[0]);
  const path = present(kinds).join("/").replace(/\d/g, "0").replace(/\/+/g, "/");
  return `0::/${REDACTED_HOST}/${path}\n`;
}
