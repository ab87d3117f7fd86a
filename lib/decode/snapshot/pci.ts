/** The PCI functions of a snapshot. Formats: the kernel's pci-sysfs.c. */
import {
  type BusId,
  cardOf,
  formatBusId,
  parseBusId,
  parseKernelBusId,
} from "../../base/bus_id.ts";
import { parseCpuList, parseCpuMask } from "../../base/cpu_set.ts";
import { enforce } from "../../base/limits.ts";
import { memoize } from "../../base/lists.ts";
import { kindOf } from "../../base/pci_ids.ts";
import { parseCount, parseHex } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { type Facts, type FunctionFacts, type GapFacts } from "../../model/facts.ts";
import type { AerCounts, IommuMode, Source } from "../../model/machine.ts";
import {
  acsControl,
  type Express,
  expressCapability,
  readsAllOnes,
} from "../../snapshot/config_space.ts";
import { Folder } from "../../snapshot/folder.ts";
import { PCI_DEVICES, PCI_SLOTS, type Snapshot, TOP, UNREAD } from "../../snapshot/snapshot.ts";
import { placeOf } from "../../snapshot/sysfs_path.ts";
import { linkGeneration, linkWidth, parseLinkSpeed, parseLinkWidth } from "../link_speed.ts";
import { decodeNic, markSwitchManagement } from "./nic.ts";

/** Request redirect and completion redirect. */
const ACS_REDIRECTS = 0x04 | 0x08;

const IOMMU_MODES = new Map<string, IommuMode>([
  ["identity", "passthrough"],
  ["DMA", "translated"],
  ["DMA-FQ", "translated"],
]);

export function decodePci(
  snapshot: Snapshot,
  cpuCount: number,
): Pick<Facts, "sources" | "functions" | "gaps"> {
  const listing = new Folder(snapshot, PCI_DEVICES);
  enforce("PCI functions", listing.list().length);
  const top = new Folder(snapshot, TOP);
  const folderOf = (id: BusId) => new Folder(snapshot, `${PCI_DEVICES}/${formatBusId(id)}`);
  const functions = new Map<BusId, FunctionFacts>();
  const gaps: GapFacts[] = [];
  const cpusIn = memoize(parseCpuList);

  const unread = new Set(listing.list(UNREAD));
  for (const name of listing.list().filter((name) => !unread.has(name))) {
    const folder = new Folder(snapshot, `${PCI_DEVICES}/${name}`);
    const fullClass = parseHex(folder.text("class"));
    const kind = kindOf(fullClass && fullClass >>> 8, (which) => parseHex(folder.text(which)));
    if (kind === null && fullClass !== null) continue;
    const busId = parseKernelBusId(name);
    if (busId === null || fullClass === null) {
      const problem = folder.error("class") ?? (folder.has("class") ? "not a number" : "missing");
      const reason = busId === null ? "the name is not a bus id" : `its class file: ${problem}`;
      gaps.push({ subject: busId ?? name, field: "kind", reason });
      continue;
    }

    const place = placeOf(folder.link("."));
    enforce("PCI functions", functions.size + (place?.bridges.length ?? 0));
    place?.bridges.forEach((id, depth) => {
      if (functions.has(id)) return;
      const parent = place.bridges[depth - 1];
      functions.set(id, { ...decodeBridge(folderOf(id)), busId: id, root: place.root, parent });
    });
    const device: FunctionFacts = {
      busId,
      classCode: (fullClass >>> 8) & 0xffff,
      ...decodeIds(folder),
      ...decodeDevice(folder, cpuCount, cpusIn),
      root: place?.root,
      parent: place?.bridges.at(-1),
      sysfsPath: place?.path,
    };
    if (kind === "nic") Object.assign(device, decodeNic(folder, device));
    if (kind === "gpu" || kind === "accelerator") Object.assign(device, decodeGpu(folder, top));
    if (kind === "nvme") {
      [device.name] = folder.list("nvme");
      device.model = folder.text(`nvme/${device.name}/model`) || null;
    }
    functions.set(busId, device);
    const linkError = folder.error("current_link_speed");
    if (linkError) gaps.push({ subject: busId, field: "link", reason: `unreadable: ${linkError}` });
  }

  const all = [...functions.values()];
  // Many dumps leave out the links to drivers, and a missing link there means nothing.
  const showsDrivers = top.has("sys/bus/pci/drivers") || all.some((facts) => facts.driver);
  const slots = decodeSlots(new Folder(snapshot, PCI_SLOTS));
  for (const [busId, facts] of functions) {
    facts.unbound = showsDrivers && !facts.driver;
    facts.slot = slots.get(cardOf(busId));
  }
  markSwitchManagement(all);
  return { sources: [describeSource(listing, gaps)], functions: all, gaps };
}

function describeSource(listing: Folder, gaps: readonly GapFacts[]): Source {
  const name = "sysfs";
  const error = listing.error(".");
  if (error) return { name, status: "error", detail: `cannot list ${PCI_DEVICES}: ${error}` };
  if (!listing.has(".")) return { name, status: "absent", detail: `there is no ${PCI_DEVICES}` };
  const unread = gaps.filter((gap) => gap.field === "kind").length;
  if (unread === 0) return { name, status: "ok" };
  return {
    name,
    status: "partial",
    detail: `${counted(unread, "PCI function")} could not be read`,
  };
}

function decodeIds(folder: Folder, express?: Express | null): FunctionFacts {
  const id = (name: string) => {
    const value = parseHex(folder.text(name));
    return value !== null && value <= 0xffff ? value : null;
  };
  return {
    vendorId: id("vendor") ?? express?.vendorId,
    deviceId: id("device") ?? express?.deviceId,
    subVendorId: id("subsystem_vendor"),
    subDeviceId: id("subsystem_device"),
  };
}

function decodeDevice(
  folder: Folder,
  cpuCount: number,
  cpusIn: typeof parseCpuList,
): FunctionFacts {
  const node = folder.text("numa_node");
  const numaNode = parseCount(node);
  const list = folder.text("local_cpulist");
  const cpus = list === null ? parseCpuMask(folder.text("local_cpus") ?? "") : cpusIn(list);
  return {
    ...decodeLink(
      folder,
      folder.has("max_link_speed") ? null : expressCapability(folder.bytes("config")),
    ),
    driver: folder.linkName("driver"),
    physicalFunction: parseBusId(folder.linkName("physfn") ?? ""),
    numaNode,
    numaSource: numaNode === null ? null : "sysfs",
    // Without a node, the kernel usually lists every CPU, which is no locality at all.
    cpus: node === "-1" && (cpus?.length ?? 0) >= cpuCount ? null : cpus,
  };
}

function decodeBridge(folder: Folder): FunctionFacts {
  const read = folder.bytes("config");
  const express = expressCapability(read);
  const acs = express && acsControl(read);
  return {
    ...decodeIds(folder, express),
    ...decodeLink(folder, express),
    port: express?.port,
    fatalErrorsBelow: parseCount(folder.text("aer_rootport_total_err_fatal")),
    acsRedirects: acs === null ? null : (acs & ACS_REDIRECTS) !== 0,
  };
}

/** The link files count first, and the registers where the files are missing or were not read. */
function decodeLink(folder: Folder, express: Express | null): FunctionFacts {
  const capable = express?.linkCapabilities ?? 0;
  const status = express?.linkStatus ?? 0;
  const lanes = (register: number) => linkWidth((register >> 4) & 0x3f);
  const width = parseLinkWidth(folder.text("current_link_width")) ?? lanes(status);
  // The speed field of a link that is down, or of a function that has none, is left-over bits.
  const isDown = width === null && (express !== null || folder.text("current_link_width") === "0");
  return {
    link: {
      generation: isDown
        ? null
        : parseLinkSpeed(folder.text("current_link_speed")) ?? linkGeneration(status & 0xf),
      width,
      maxGeneration: parseLinkSpeed(folder.text("max_link_speed")) ?? linkGeneration(capable & 0xf),
      maxWidth: parseLinkWidth(folder.text("max_link_width")) ?? lanes(capable),
    },
    suspended: folder.text("power/runtime_status")?.startsWith("suspend"),
    aer: decodeAer(folder),
  };
}

function decodeAer(folder: Folder): AerCounts | null {
  const total = (name: string) =>
    parseCount(/^TOTAL_ERR_\w+ (\d+)/m.exec(folder.text(`aer_dev_${name}`) ?? "")?.[1]);
  const [correctable, nonfatal, fatal] = [total("correctable"), total("nonfatal"), total("fatal")];
  if (correctable === null || nonfatal === null || fatal === null) return null;
  return { correctable, nonfatal, fatal };
}

function decodeGpu(folder: Folder, top: Folder): FunctionFacts {
  const isLost = readsAllOnes(folder.bytes("config")) || folder.text("current_link_width") === "63";
  const type = folder.text("iommu_group/type");
  const isOff = !folder.has("iommu_group") && top.has("sys/kernel/iommu_groups");
  return {
    name: folder.list("accel")[0],
    iommu: type === null ? (isOff ? "off" : null) : IOMMU_MODES.get(type) ?? "other",
    gpu: {
      state: isLost ? "lost" : null,
      bar1Bytes: memoryRegions(folder.text("resource"))[1],
      ...decodeAmdMemoryErrors(folder),
    },
  };
}

/** A bad page is retired (R), pending (P) or has failed to retire (F). Source: amdgpu_ras.c. */
function decodeAmdMemoryErrors(folder: Folder): FunctionFacts["gpu"] {
  const [counts, pages] = [folder.text("ras/umc_err_count"), folder.text("ras/gpu_vram_bad_pages")];
  if (counts === null) return {};
  return {
    eccUncorrected: parseCount(/^ue: (\d+)/m.exec(counts)?.[1]),
    eccCorrected: parseCount(/^ce: (\d+)/m.exec(counts)?.[1]),
    remapFailed: pages === null ? null : /: F$/m.test(pages),
  };
}

/** The sizes of the memory BARs in use. NVIDIA's BAR1 is the second, whichever line it is on. */
function memoryRegions(resource: string | null): number[] {
  const IO_PORTS = 0x100n;
  return (resource ?? "").split("\n", 6).flatMap((line) => {
    const fields = /^(0x[\da-f]{1,16}) (0x[\da-f]{1,16}) (0x[\da-f]{1,16})/.exec(line);
    const [start = 0n, end = 0n, flags = 0n] = fields?.slice(1).map(BigInt) ?? [];
    return end > start && !(flags & IO_PORTS) ? [Number(end - start + 1n)] : [];
  });
}

/** A slot's address has no function and, for some, no device number either. */
function decodeSlots(folder: Folder): Map<BusId | null, string> {
  return new Map(
    folder.list().map((name) => {
      const address = folder.text(`${name}/address`) ?? "";
      return [parseBusId(address.split(":").length === 2 ? `${address}:00` : address), name];
    }),
  );
}
