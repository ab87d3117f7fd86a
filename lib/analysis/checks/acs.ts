/** Whether PCIe Access Control Services (ACS) send peer-to-peer traffic through the CPU. */
import { formatBusId } from "../../base/bus_id.ts";
import { pairs, sortBy, unique } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { counted, listed } from "../../base/words.ts";
import { findNicProduct } from "../../catalog/nics.ts";
import { computeGpus, namesOf } from "../../model/devices.ts";
import type { Bridge, Device, Host } from "../../model/machine.ts";
import { countSharedBridges } from "../path_class.ts";
import { pcieClassBetween } from "../route.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { howToSupply, type Observation, observe, observeAll, RUN_AS_ROOT } from "./observation.ts";

/** A switch's downstream port that a device's peer-to-peer traffic passes through. */
interface Crossing {
  readonly port: Bridge;
  readonly device: Device;
}

export function checkAcs(topology: Topology): Observation[] {
  const { machine } = topology;
  // A guest's ports are emulated, and its host needs ACS to isolate it.
  if (machine.host.virtualized) return [];
  if (machine.host.acsPorts && machine.bridges.every(({ acsRedirects }) => acsRedirects === null)) {
    return [reportUnplacedPorts(machine.host)];
  }
  const neighbours = pairsBelowOneSwitch(topology);
  const rootPortWarnings = judgeAmdRootPorts(topology);
  if (neighbours.length === 0 || rootPortWarnings.length > 0) return rootPortWarnings;
  if (hasDataDirect(topology)) {
    const message = "on Grace with ConnectX-8, ACS is on by design";
    return [observe("info", [], message, "to verify its settings, run `rdma_topo check`")];
  }

  const crossings = neighbours.flatMap(([a, b]) => crossingsBetween(topology, a, b));
  const redirected = crossings.filter(({ port }) => port.acsRedirects);
  if (redirected.length > 0) return [reportRedirection(topology, redirected)];
  if (crossings.length === 0 || crossings.some(({ port }) => port.acsRedirects === null)) {
    const fix = howToSupply(machine, "sudo lspci -vvv") ?? RUN_AS_ROOT;
    return [observe("unknown", [], "the switch ports' ACS setting cannot be read", fix)];
  }
  return [
    observe("pass", [], `no redirection on ${counted(portsOf(crossings).length, "switch port")}`),
  ];
}

/** The pairs of two GPUs, or of a GPU and its NIC, whose traffic need not reach the CPU. */
function pairsBelowOneSwitch({ machine, pairing, pathToRoot }: Topology): [Device, Device][] {
  const gpus: Device[] = drivenGpus(machine);
  const gpusWithNics = [...pairing.nicOf].filter(([gpu]) => gpus.includes(gpu));
  return [...pairs(gpus), ...gpusWithNics].filter(([a, b]) => {
    const pcieClass = pcieClassBetween(machine, pathToRoot, a, b);
    return pcieClass === "PIX" || pcieClass === "PXB";
  });
}

function crossingsBetween({ pathToRoot }: Topology, a: Device, b: Device): Crossing[] {
  const sharedCount = countSharedBridges(pathToRoot(a).bridges, pathToRoot(b).bridges);
  return [a, b].flatMap((device) =>
    pathToRoot(device).bridges.slice(sharedCount)
      .filter(({ port }) => port === "downstream")
      .map((port) => ({ port, device }))
  );
}

const portsOf = (crossings: readonly Crossing[]): Bridge[] =>
  sortBy(unique(crossings.map(({ port }) => port)), ({ busId }) => [busId]);

function reportRedirection({ machine }: Topology, redirected: readonly Crossing[]): Observation {
  const ports = portsOf(redirected);
  const addresses = ports.map(({ busId }) => formatBusId(busId));
  const devices = machine.devices.filter((it) => redirected.some(({ device }) => device === it));
  const message = `ACS at ${listed(addresses)} sends the peer-to-peer traffic of ` +
    `${namesOf(devices)} through the CPU`;
  const command = `setpci -s ${addresses[0]} ECAP_ACS+0x6.w=0`;
  const fix = `turn ACS off in the BIOS, or until the next boot with \`${command}\`` +
    (ports.length > 1 ? " for each port" : "");
  return observe("warn", devices, message, fix, ports[0]);
}

function reportUnplacedPorts({ acsPorts, acsRedirectingPorts }: Host): Observation {
  return observe(
    "unknown",
    [],
    `ACS redirects on ${acsRedirectingPorts} of ${counted(acsPorts ?? 0, "port")}, ` +
      "but the input does not say which ports are above a GPU",
    "add the whole output of `sudo lspci -vvv`",
  );
}

/** With Data Direct, the NIC reaches the GPU through a separate PCI function, which needs ACS on. */
function hasDataDirect({ machine }: Topology): boolean {
  return computeGpus(machine).some(({ gpu }) => gpu.c2c) &&
    machine.devices.some((it) => it.nic && findNicProduct(it)?.name === "ConnectX-8");
}

/**
 * The kernel turns ACS on by default at AMD's root ports. That is known to hang copies between GPUs
 * only when the IOMMU translates too.
 */
function judgeAmdRootPorts({ machine, pathToRoot }: Topology): Observation[] {
  const gpus = drivenGpus(machine).filter((device) => {
    const { nvlink, xgmi, peerAccess, product } = device.gpu;
    const [rootPort, switchPort] = pathToRoot(device).bridges;
    const hasPeerAccess = peerAccess ? peerAccess.length > 0 : !product?.noPeerAccess;
    const copiesOverPcie = hasPeerAccess && !nvlink?.active && !xgmi?.length;
    return rootPort?.vendorId === VENDOR.amdCpu && rootPort.acsRedirects && !switchPort &&
      device.iommu === "translated" && copiesOverPcie;
  });
  return observeAll(
    "warn",
    gpus.length > 1 ? gpus : [],
    (names) =>
      `ACS at the AMD root ports of ${names}, with a translating IOMMU, can hang their copies`,
    "boot with iommu=pt, or turn ACS off in the BIOS; NCCL_P2P_DISABLE=1 avoids such copies",
  );
}
