/** Decodes the sysfs folder of one PCI function. Formats: the kernel's pci-sysfs.c. */
import { parseBusId } from "../../base/bus_id.ts";
import { parseCpuList, parseCpuMask } from "../../base/cpu_set.ts";
import { type DeviceKind, kindOf, VENDOR } from "../../base/pci_ids.ts";
import { parseCount, parseHex } from "../../base/units.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import type { AerCounts, IommuMode } from "../../model/machine.ts";
import {
  acsControl,
  type Express,
  expressCapability,
  readsAllOnes,
} from "../../snapshot/config_space.ts";
import type { Folder } from "../../snapshot/folder.ts";
import { type Place, placeOf } from "../../snapshot/sysfs_path.ts";
import { linkGeneration, linkWidth, parseLinkSpeed, parseLinkWidth } from "../link_speed.ts";
import { decodeAmdGpu } from "./amd_gpu.ts";
import { decodeNic } from "./nic.ts";

/** The ACS control bits for P2P request redirect and P2P completion redirect. */
const ACS_REDIRECTS = 0x04 | 0x08;

const IOMMU_MODES = new Map<string, IommuMode>([
  ["identity", "passthrough"],
  ["DMA", "translated"],
  ["DMA-FQ", "translated"],
]);

interface DecodedFunction {
  readonly folder: Folder;
  readonly isClassKnown: boolean;
  readonly place: Place | null;
  /** `null` unless the function is of a kind that topo lists. */
  readonly facts: FunctionFacts | null;
}

export function decodeFunction(folder: Folder): DecodedFunction {
  const fullClass = parseHex(folder.text("class"));
  const kind = kindOf(fullClass && fullClass >>> 8, (which) => parseHex(folder.text(which)));
  if (kind === null || fullClass === null) {
    return { folder, isClassKnown: fullClass !== null, place: null, facts: null };
  }
  const place = placeOf(folder.link("."));
  const numaNode = parseCount(folder.text("numa_node"));
  const cpuList = folder.text("local_cpulist");
  const express = folder.has("max_link_speed") ? null : expressCapability(folder.bytes("config"));
  const classCode = (fullClass >>> 8) & 0xffff;
  const driver = folder.linkName("driver");
  const ofKind = decodeByKind(kind, folder, { driver, classCode });
  const facts: FunctionFacts = {
    ...decodeCommon(folder, express),
    classCode,
    driver,
    root: place?.root,
    parent: place?.bridges.at(-1),
    sysfsPath: place?.path,
    physicalFunction: parseBusId(folder.linkName("physfn") ?? ""),
    numaNode,
    numaSource: numaNode === null ? null : "sysfs",
    cpus: cpuList === null ? parseCpuMask(folder.text("local_cpus") ?? "") : parseCpuList(cpuList),
    name: ofKind.name,
    model: ofKind.model,
    iommu: ofKind.iommu,
    gpu: ofKind.gpu,
    nic: ofKind.nic,
  };
  return { folder, isClassKnown: true, place, facts };
}

function decodeByKind(kind: DeviceKind, folder: Folder, known: FunctionFacts): FunctionFacts {
  if (kind === "nic") return decodeNic(folder, known);
  if (kind === "gpu" || kind === "accelerator") return decodeGpu(folder);
  return kind === "nvme" ? decodeDisk(folder) : {};
}

export function decodeBridge(folder: Folder): FunctionFacts {
  const config = folder.bytes("config");
  const express = expressCapability(config);
  const acs = express && acsControl(config);
  return {
    ...decodeCommon(folder, express),
    port: express?.port,
    fatalErrorsBelow: parseCount(folder.text("aer_rootport_total_err_fatal")),
    acsRedirects: acs === null ? null : (acs & ACS_REDIRECTS) !== 0,
  };
}

/** Prefers the sysfs files, and falls back on the registers in configuration space. */
function decodeCommon(folder: Folder, express: Express | null): FunctionFacts {
  const id = (name: string) => {
    const value = parseHex(folder.text(name));
    return value !== null && value <= 0xffff ? value : null;
  };
  const capabilities = express?.linkCapabilities ?? 0;
  const status = express?.linkStatus ?? 0;
  const lanes = (register: number) => linkWidth((register >> 4) & 0x3f);
  const width = parseLinkWidth(folder.text("current_link_width")) ?? lanes(status);
  // The speed field is meaningless when the link is down, or the function has no link.
  const isDown = width === null && (express !== null || folder.text("current_link_width") === "0");
  return {
    vendorId: id("vendor") ?? express?.vendorId,
    deviceId: id("device") ?? express?.deviceId,
    subVendorId: id("subsystem_vendor"),
    subDeviceId: id("subsystem_device"),
    link: {
      generation: isDown
        ? null
        : parseLinkSpeed(folder.text("current_link_speed")) ?? linkGeneration(status & 0xf),
      width,
      maxGeneration: parseLinkSpeed(folder.text("max_link_speed")) ??
        linkGeneration(capabilities & 0xf),
      maxWidth: parseLinkWidth(folder.text("max_link_width")) ?? lanes(capabilities),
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

function decodeDisk(folder: Folder): FunctionFacts {
  const [name] = folder.list("nvme");
  return { name, model: folder.text(`nvme/${name}/model`) || null };
}

function decodeGpu(folder: Folder): FunctionFacts {
  // A device that has fallen off the bus reads as all ones, which the kernel shows as a width of
  // 63.
  const isLost = readsAllOnes(folder.bytes("config")) || folder.text("current_link_width") === "63";
  const type = folder.text("iommu_group/type");
  return {
    name: folder.list("accel")[0],
    iommu: type === null ? null : IOMMU_MODES.get(type) ?? "other",
    gpu: {
      ...parseHex(folder.text("vendor")) === VENDOR.amd && decodeAmdGpu(folder),
      state: isLost ? "lost" : null,
      bar1Bytes: memoryRegions(folder.text("resource"))[1],
    },
  };
}

/** The sizes of the memory BARs in use. NVIDIA's BAR1 is the second of them, whatever its line. */
function memoryRegions(resource: string | null): number[] {
  const IO_PORTS = 0x100n;
  return (resource ?? "").split("\n", 6).flatMap((line) => {
    const fields = /^(0x[\da-f]{1,16}) (0x[\da-f]{1,16}) (0x[\da-f]{1,16})/.exec(line);
    const [start = 0n, end = 0n, flags = 0n] = fields?.slice(1).map(BigInt) ?? [];
    return end > start && !(flags & IO_PORTS) ? [Number(end - start + 1n)] : [];
  });
}
