/**
 * A file for `NCCL_TOPO_FILE`: NUMA nodes, switches, GPUs and compute NICs. NCCL finds the rest.
 */
import { hex } from "../../base/bus_id.ts";
import { formatCpuMask } from "../../base/cpu_set.ts";
import { NoAnswer } from "../../base/errors.ts";
import { minBy } from "../../base/lists.ts";
import { CLASS } from "../../base/pci_ids.ts";
import type { Link } from "../../analysis/links.ts";
import { type Branch, byNumaNode, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import { usableNics } from "../../analysis/usable_nics.ts";
import { gtPerSecOf } from "../../catalog/pcie.ts";
import { computeGpus } from "../../model/devices.ts";
import { busIdOf } from "../json/report.ts";
import { element, type Markup } from "../markup.ts";

/** NCCL's limit on XML elements. Those that NCCL adds at run time count towards it too. */
const MAX_ELEMENTS = 256;

/** NCCL treats an unknown link speed as Gen3, so newer generations are written as this one. */
const NEWEST_GENERATION = 6;

export function ncclXmlExport(topology: Topology): string {
  const { machine } = topology;
  const gpus = computeGpus(machine);
  if (gpus.length === 0) throw new NoAnswer("this machine has no GPU to describe");
  const devices = [...gpus, ...usableNics(topology)];
  for (const { name, busId, numaNode, root, numaSource } of devices) {
    if (busId === null) throw new NoAnswer(`the bus id of ${name} is unknown`);
    if (numaNode === null) throw new NoAnswer(`the NUMA node of ${name} is unknown`);
    if (root === null && numaSource !== "tree") {
      throw new NoAnswer(`the place of ${name} in the PCIe tree is unknown`);
    }
  }
  const cpus = byNumaNode(switchTree(topology, devices)).map(([numaid, branches]) => {
    const localCpus = machine.numaNodes.find(({ id }) => id === numaid)?.cpus;
    return element(
      "cpu",
      { numaid, affinity: localCpus?.length ? formatCpuMask(localCpus) : null },
      branches.map(pci),
    );
  });
  const { xml } = element("system", { version: 1 }, cpus);
  const elements = xml.match(/<\w/g)?.length ?? 0;
  if (elements > MAX_ELEMENTS) {
    throw new NoAnswer(
      `this machine needs ${elements} elements, and NCCL reads at most ${MAX_ELEMENTS}`,
    );
  }
  return `${xml}\n`;
}

function pci(branch: Branch): Markup {
  const { device, lower } = branch.link;
  const pciFunction = device ?? lower;
  const id = (value: number | null) => value === null ? null : `0x${hex(value, 4)}`;
  const { maxGeneration, maxWidth } = ratedLink(branch) ?? {};
  const speed = maxGeneration && gtPerSecOf(Math.min(maxGeneration, NEWEST_GENERATION));
  return element("pci", {
    busid: busIdOf(pciFunction),
    class: `${id(pciFunction.classCode ?? defaultClass(device))}00`,
    vendor: id(pciFunction.vendorId),
    device: id(pciFunction.deviceId),
    subsystem_vendor: id(pciFunction.subVendorId),
    subsystem_device: id(pciFunction.subDeviceId),
    link_speed: speed ? `${speed.toFixed(1)} GT/s PCIe` : null,
    link_width: maxWidth,
  }, branch.children.map(pci));
}

/** The PCI class for an input that gives none. `null` stands for a switch. */
function defaultClass(device: Link["device"]): number {
  if (!device) return CLASS.bridge;
  return device.gpu ? CLASS.threeD : CLASS.infiniband;
}

/** An emulated switch reports a made-up speed, so the fastest link below it is used instead. */
function ratedLink({ link, children }: Branch): Link | undefined {
  if (link.nature === "c2c") return undefined;
  if (link.nature !== "emulated") return link;
  return minBy(children.map(ratedLink), (it) => [-(it?.maxGbytesPerSec ?? 0)]);
}
