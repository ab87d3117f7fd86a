/** hwloc's XML, versions 1, 2 and 3. Source: hwloc's topology-xml.c. */
import { type BusId, packBusId, parseBusId, rootName } from "../../base/bus_id.ts";
import { parseCpuMask } from "../../base/cpu_set.ts";
import { InputError, quote } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { sortBy } from "../../base/lists.ts";
import { parseCount, parseHex } from "../../base/units.ts";
import { isHypervisorFirmware } from "../../catalog/vendors.ts";
import { valuesOf } from "../../facts/fact.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { type Facts, type FunctionFacts, kindFrom } from "../../model/source_facts.ts";
import type { NumaNode, Socket } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { PORT_STATES } from "../snapshot/nic.ts";
import { addGpuLinks, numaDistances } from "./hwloc_matrices.ts";
import { childrenOf, parseXmlRoot, type XmlElement } from "./xml.ts";

/** A place in the tree: the nearest object that has CPUs, and the bridges below that object. */
interface Position {
  readonly local: XmlElement;
  readonly root: string | null;
  readonly parent: BusId | null;
}

const MAX_OS_DEVICES = 1024;

export const HWLOC: Format = {
  name: "hwloc",
  madeBy: "lstopo --of xml",
  topics: ["numa-nodes", "gpus", "pcie-links", "nvlinks", "nic-ports"],
  uniqueKey: (line) => /<topology(?=[\s>])/.exec(line)?.[0],
  starts: (line) => /^\s*(?:<\?xml[^<]{0,200})?(?:<![^<]{0,200})?<topology[\s>]/.test(line),
  decode: decodeHwloc,
};

function decodeHwloc(lines: readonly string[]): Facts {
  const topology = parseXmlRoot(lines, "topology");
  if (parseInt(topology.attributes.version ?? "1") > 3) {
    const version = quote(topology.attributes.version ?? "");
    throw new InputError(`hwloc XML version ${version} is newer than 3; upgrade topo`);
  }
  const objects = descendants(topology);
  const ofType = (...types: string[]) =>
    objects.filter((object) => types.includes(object.attributes.type ?? ""));
  const numaNodes = decodeNumaNodes(ofType("NUMANode"), [topology, ...ofType("Machine")]);
  const functions: FunctionFacts[] = [];
  const byIndex = new Map<string | undefined, FunctionFacts>();

  const visit = (object: XmlElement, at: Position): void => {
    const { cpuset, bridge_pci: range, pci_busid: address } = object.attributes;
    const busId = parseBusId(address ?? "");
    if (cpuset !== undefined) at = { ...at, local: object };
    else if (busId !== null) {
      const place = { root: at.root, parent: at.parent, ...locality(at.local, numaNodes) };
      const facts = { busId, ...place, ...decodePci(object) };
      enforce("PCI functions", functions.push(facts));
      for (const it of [object, ...osDevices(object)]) byIndex.set(it.attributes.gp_index, facts);
      at = { ...at, parent: busId };
    } else if (range !== undefined) at = { ...at, root: rootOf(range) };
    for (const child of childrenOf(object, "object")) visit(child, at);
  };
  visit(topology, { local: topology, root: null, parent: null });
  addGpuLinks(topology, byIndex);

  const sockets = ofType("Package", "Socket");
  enforce("NUMA nodes", sockets.length);
  const info = (name: string) =>
    [topology, ...ofType("Machine"), ...sockets].map((it) => infoOf(it, name)).find(Boolean);
  const [vendor, product] = [info("DMISysVendor"), info("DMIProductName")];
  return {
    sources: [{ name: "hwloc", status: "ok" }],
    host: {
      ...valuesOf(HOST_FACTS, ({ dmi, type }) => dmi && type.parse(info(dmi.hwloc) ?? "")),
      name: info("HostName"),
      kernel: info("OSRelease"),
      cpuModel: info("CPUModel"),
      virtualized: vendor || product ? isHypervisorFirmware(vendor ?? "", product ?? "") : null,
    },
    numaNodes,
    allNumaNodes: true,
    // `lstopo --no-io` and a dump of another tool may leave out every device.
    coverage: functions.length > 0 ? "bus" : undefined,
    sockets: sockets.map(decodeSocket),
    functions,
  };
}

function descendants(element: XmlElement): XmlElement[] {
  return childrenOf(element, "object").flatMap((child) => [child, ...descendants(child)]);
}

function osDevices(object: XmlElement): XmlElement[] {
  return childrenOf(object, "object").filter((child) => child.attributes.type === "OSDev");
}

function infoOf(object: XmlElement | undefined, name: string): string | null {
  const info = object && childrenOf(object, "info").find((it) => it.attributes.name === name);
  return info?.attributes.value?.trim() || null;
}

function rootOf(range: string): string | null {
  const [, domain, bus] = /^([\da-f]{4,8}):\[([\da-f]{2})-/.exec(range) ?? [];
  return domain && bus ? rootName(packBusId(parseInt(domain, 16), parseInt(bus, 16), 0, 0)) : null;
}

function decodeNumaNodes(
  objects: readonly XmlElement[],
  distanceParents: XmlElement[],
): NumaNode[] {
  enforce("NUMA nodes", objects.length);
  const ids = objects.map((object) => parseCount(object.attributes.os_index));
  const distances = numaDistances(distanceParents, ids);
  const seenCpusets = new Set<string | undefined>();
  const nodes = objects.flatMap(({ attributes }, at) => {
    const id = ids[at] ?? null;
    if (id === null) return [];
    // hwloc gives a memory-only node (HBM, CXL, a GPU's memory) the CPUs that are near it.
    const cpus = seenCpusets.has(attributes.cpuset) ? [] : parseCpuMask(attributes.cpuset ?? "");
    seenCpusets.add(attributes.cpuset);
    return [{
      id,
      cpus,
      memoryBytes: parseCount(attributes.local_memory),
      distances: distances(id),
    }];
  });
  return sortBy(nodes, (node) => [node.id]);
}

function decodeSocket(object: XmlElement, position: number): Socket {
  return {
    id: parseCount(object.attributes.os_index) ?? position,
    cpus: parseCpuMask(object.attributes.cpuset ?? "") ?? [],
    cores: descendants(object).filter((it) => it.attributes.type === "Core").length || null,
  };
}

function locality({ attributes }: XmlElement, nodes: readonly NumaNode[]): FunctionFacts {
  const ids = parseCpuMask(attributes.nodeset ?? "") ?? [];
  const near = nodes.filter((node) => node.cpus?.length !== 0 && ids.includes(node.id));
  if (near.length === 1) return { numaNode: near[0]?.id };
  // hwloc 1 leaves the node out on a machine that has only one.
  return nodes.length === 0 && attributes.nodeset === undefined ? { numaNode: 0 } : {};
}

function decodePci(object: XmlElement): FunctionFacts {
  const { pci_type: type = "", pci_link_speed: speed, subtype } = object.attributes;
  const ids = /^(\w{4}) \[(\w{4}):(\w{4})\] \[(\w{4}):(\w{4})\]/.exec(type)?.slice(1).map(parseHex);
  const [classCode, vendorId, deviceId, subVendorId, subDeviceId] = ids ?? [];
  const facts: FunctionFacts = {
    classCode,
    vendorId,
    deviceId,
    subVendorId,
    subDeviceId,
    kind: subtype === "NVSwitch" ? "nvswitch" : null,
    description: infoOf(object, "PCIDevice"),
    slot: infoOf(object, "PCISlot"),
    link: { gbytesPerSec: /^\d{1,4}(\.\d+)?$/.test(speed ?? "") ? Number(speed) || null : null },
  };
  const devices = osDevices(object).slice(0, MAX_OS_DEVICES);
  const osDeviceNamed = (pattern: RegExp) =>
    devices.find((it) => pattern.test(it.attributes.name ?? ""));
  const numberIn = (device?: XmlElement) => parseCount(device?.attributes.name?.slice(4));
  switch (kindFrom(facts)) {
    case "gpu": {
      const [nvml, cuda] = [osDeviceNamed(/^nvml\d{1,4}$/), osDeviceNamed(/^cuda\d{1,4}$/)];
      const uuid = infoOf(nvml, "NVIDIAUUID");
      const gpu = { index: numberIn(nvml), cudaOrdinal: numberIn(cuda), uuid };
      return { ...facts, model: infoOf(nvml ?? cuda, "GPUModel"), gpu };
    }
    case "nvme": {
      const disk = osDeviceNamed(/^nvme\d+/);
      const name = /^nvme\d+/.exec(disk?.attributes.name ?? "")?.[0];
      return { ...facts, name, model: infoOf(disk, "Model") };
    }
    case "nic":
      return { ...facts, ...decodeNic(devices) };
    default:
      return facts;
  }
}

function decodeNic(devices: readonly XmlElement[]): FunctionFacts {
  // Up to version 2, type 2 is a network interface and 3 an RDMA device. Version 3 has a mask: 16
  // and 32.
  const ofOsType = (...types: string[]) =>
    devices.filter((device) => types.includes(device.attributes.osdev_type ?? ""));
  const name = (device: XmlElement) => device.attributes.name ?? "";
  const rdma = ofOsType("3", "32", "48");
  const ports = rdma.flatMap((device) =>
    [1, 2].flatMap((port) => {
      const state = PORT_STATES[parseCount(infoOf(device, `Port${port}State`)) ?? 0] ?? null;
      if (state === null && port > 1) return [];
      return [{ device: name(device), port, state, linkLayer: null, gbitsPerSec: null }];
    })
  );
  const interfaces = ofOsType("2", "16").map((device) => ({
    name: name(device),
    mbitsPerSec: null,
    master: null,
  }));
  return { name: ports[0]?.device ?? interfaces[0]?.name, nic: { ports, interfaces } };
}
