/**
 * NCCL's and RCCL's topology XML. It has one element for a whole PCIe switch, no root ports, and
 * only the maximum speed of each link. Source: NCCL's graph/xml.cc.
 */
import { type BusId, formatBusId, parseBusId } from "../../base/bus_id.ts";
import { parseCpuMask } from "../../base/cpu_set.ts";
import { InputError, quote } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { sum } from "../../base/lists.ts";
import { CLASS, VENDOR } from "../../base/pci_ids.ts";
import { parseCount, parseHex } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { findGpuProduct } from "../../catalog/gpus.ts";
import {
  type Facts,
  type FunctionFacts,
  type GapFacts,
  nvlinkWith,
} from "../../model/source_facts.ts";
import type { NumaNode } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { parseLinkSpeed, parseLinkWidth } from "../link_speed.ts";
import { MAX_LINKS_PER_PAIR } from "./nvlink_matrix.ts";
import { childrenOf, parseXmlRoot, type XmlElement } from "./xml.ts";

/** PCI base classes: the upper byte of a class code. */
const [NETWORK_CLASS, DISPLAY_CLASS] = [2, 3];

const MAX_CHILDREN = 1024;

export const NCCL_XML: Format = {
  name: "nccl-xml",
  madeBy: "NCCL_TOPO_DUMP_FILE",
  topics: ["gpus", "nvlinks"],
  uniqueKey: (line) => /<system(?=[\s>])/.exec(line)?.[0],
  starts: (line) => /^\s*(?:<\?xml[^<]{0,200})?<system[\s>]/.test(line),
  decode: decodeNcclXml,
};

function decodeNcclXml(lines: readonly string[]): Facts {
  const cpus = childrenOf(parseXmlRoot(lines, "system"), "cpu");
  enforce("NUMA nodes", cpus.length);
  if (new Set(cpus.map((cpu) => cpu.attributes.host_hash)).size > 1) {
    throw new InputError(
      "this dump holds several hosts (its host_hash differs); dump one by itself",
    );
  }
  const functions = new Map<BusId, FunctionFacts>();
  const withoutBusId: FunctionFacts[] = [];
  const gaps: GapFacts[] = [];
  let withoutClass = 0;

  const visit = (element: XmlElement, numaNode: number | null, parent: BusId | null) => {
    const place = { numaNode, numaSource: "tree", parent } as const;
    for (const pci of childrenOf(element, "pci")) {
      const busId = parseBusId(pci.attributes.busid ?? "");
      if (busId === null) {
        throw new InputError(`<pci busid=${quote(pci.attributes.busid ?? "")}> is not a bus id`);
      }
      const facts = { busId, ...place, ...decodePci(pci) };
      // NCCL puts NICs under the host bridge when the hypervisor hides their place in the tree.
      if (facts.classCode === CLASS.hostBridge) {
        withoutBusId.push(...nicsWithoutBusId(pci, numaNode));
      } else if (functions.has(busId)) {
        const reason = `${formatBusId(busId)} is in the file twice; the first one counts`;
        gaps.push({ subject: "devices", field: "bus_id", reason });
      } else functions.set(busId, facts);
      if (!facts.classCode && !facts.kind && childrenOf(pci).length === 0) withoutClass++;
      enforce("PCI functions", functions.size + withoutBusId.length);
      visit(pci, numaNode, facts.classCode === CLASS.hostBridge ? parent : busId);
    }
  };
  const numaNodes = cpus.flatMap((cpu): NumaNode[] => {
    const id = parseCount(cpu.attributes.numaid);
    visit(cpu, id, null);
    withoutBusId.push(...nicsWithoutBusId(cpu, id));
    const affinity = parseCpuMask(cpu.attributes.affinity ?? "");
    return id === null ? [] : [{ id, cpus: affinity, memoryBytes: null, distances: null }];
  });

  if (withoutClass > 0) {
    const reason =
      `the file gives no class for ${counted(withoutClass, "bus id")}, so they cannot be ` +
      "told apart; add `lspci -vvv` from the same machine with a second --from";
    gaps.push({ subject: "devices", field: "kind", reason, cause: "unclassified" });
  }
  return {
    sources: [{ name: "nccl-xml", status: "ok" }],
    numaNodes,
    functions: [...functions.values(), ...withoutBusId],
    gaps,
  };
}

function decodePci(pci: XmlElement): FunctionFacts {
  const { attributes } = pci;
  const fullClass = parseHex(attributes.class);
  // A switch that a hypervisor or a topology file invents has ids of all zeros or all ones.
  const id = (name: string) => (parseHex(attributes[name]) ?? 0) % 0xffff || null;
  const facts: FunctionFacts = {
    classCode: fullClass === null ? null : (fullClass >>> 8) & 0xffff,
    vendorId: id("vendor"),
    deviceId: id("device"),
    subVendorId: id("subsystem_vendor"),
    subDeviceId: id("subsystem_vendor") && (parseHex(attributes.subsystem_device) ?? 0) & 0xffff,
    port: "switch",
    link: {
      maxGeneration: parseLinkSpeed(attributes.link_speed),
      maxWidth: parseLinkWidth(attributes.link_width),
    },
  };
  const [gpu] = childrenOf(pci, "gpu");
  if (gpu) {
    return { ...facts, kind: "gpu", ...decodeGpu(gpu, facts, parseBusId(attributes.busid ?? "")) };
  }
  if (facts.classCode === CLASS.vga && !facts.vendorId) return { ...facts, kind: "gpu" };
  const nets = netsIn(pci);
  if (nets.length > 0) return { ...facts, kind: "nic", ...decodeNets(nets) };
  // A topology file lists only the NICs that NCCL is meant to use.
  return (facts.classCode ?? 0) >> 8 === NETWORK_CLASS ? { ...facts, nic: { rdma: true } } : facts;
}

function decodeGpu(gpu: XmlElement, ids: FunctionFacts, self: BusId | null): FunctionFacts {
  const linksIn = (name: string) =>
    childrenOf(gpu, name).slice(0, MAX_CHILDREN).map(({ attributes }) => ({
      peer: parseBusId(attributes.target ?? ""),
      links: Math.min(parseCount(attributes.count) ?? 0, MAX_LINKS_PER_PAIR),
      tclass: (parseHex(attributes.tclass) ?? 0) >>> 8,
    }));
  const { gcn, sm, dev } = gpu.attributes;
  if (gcn !== undefined) {
    const rate = findGpuProduct({ ...ids, vendorId: VENDOR.amd })?.xgmi?.link;
    const xgmi = linksIn("xgmi").flatMap(({ peer, links }) =>
      peer === null || links === 0 ? [] : [{ peer, gbytesPerSec: rate ? rate * links : null }]
    );
    return { vendorId: VENDOR.amd, gpu: { xgmi, gfx: /^gfx\w+$/.test(gcn) ? gcn : null } };
  }

  const links = linksIn("nvlink");
  const ends = Map.groupBy(links, ({ peer, tclass }) => {
    if (tclass === CLASS.otherBridge || peer === null) return "switch";
    if (tclass >> 8 !== DISPLAY_CLASS) return "other";
    // A guest can see its peer under the host's address, which may be the GPU's own.
    return peer === self ? "unknown" : "gpu";
  });
  const total = (list: typeof links = []) => sum(list.map(({ links }) => links));
  const nvlink = nvlinkWith({
    active: total(links),
    direct: ends.get("gpu")?.map(({ peer, links }) => ({ peer: peer ?? "", links })) ?? [],
    toSwitch: total(ends.get("switch")),
    toOther: total(ends.get("other")),
  });
  const smallNumber = (text?: string) => /^\d{1,3}$/.test(text ?? "") ? Number(text) : null;
  return {
    vendorId: ids.vendorId ?? VENDOR.nvidia,
    gpu: {
      index: smallNumber(dev),
      capability: smallNumber(sm) || null,
      c2c: childrenOf(gpu, "c2c").length > 0,
      nvlink,
    },
  };
}

function netsIn(element: XmlElement): XmlElement[] {
  return childrenOf(element, "nic").flatMap((nic) => childrenOf(nic, "net")).slice(0, MAX_CHILDREN);
}

/** A socket interface has port 0; an RDMA port counts from 1. */
const isRdma = ({ attributes }: XmlElement) => Boolean(parseCount(attributes.port));

function decodeNets(nets: readonly XmlElement[]): FunctionFacts {
  const speed = (net: XmlElement) => parseCount(net.attributes.speed) || null;
  const name = (net: XmlElement) => net.attributes.name ?? "";
  const ports = nets.filter(isRdma).map((net) => {
    // Slingshot's plugin writes kbit/s, which shows as an impossibly high number of Mbit/s.
    const mbits = speed(net);
    const gbitsPerSec = mbits && mbits / (mbits >= 1e7 ? 1e6 : 1e3);
    // `port` counts the ports of the whole card, but each RDMA device here has just one.
    const port = nets.filter((other) => name(other) === name(net)).indexOf(net) + 1;
    return { device: name(net), port, state: null, linkLayer: null, gbitsPerSec };
  });
  const interfaces = nets.filter((net) => !isRdma(net))
    .map((net) => ({ name: name(net), mbitsPerSec: speed(net), master: null }));
  return {
    name: ports[0]?.device ?? interfaces[0]?.name,
    nic: { rdma: ports.length > 0 || null, ports, interfaces },
  };
}

/** The RDMA devices without a bus id. The other entries there are tunnels and bridges, not NICs. */
function nicsWithoutBusId(element: XmlElement, numaNode: number | null): FunctionFacts[] {
  return netsIn(element).filter((net) => isRdma(net) && net.attributes.name)
    .map((net) => ({ kind: "nic", numaNode, numaSource: "tree", ...decodeNets([net]) }));
}
