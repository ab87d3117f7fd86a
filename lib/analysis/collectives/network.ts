/** The ceiling between the nodes of a job: NVLink within a rack, and the NICs beyond it. */
import { cardOf } from "../../base/bus_id.ts";
import { NoAnswer } from "../../base/errors.ts";
import { leastKnown, present, sum, unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import type { Collective } from "../../catalog/collectives.ts";
import { pcieGbytesPerSec } from "../../catalog/pcie.ts";
import { cardKey, namesOf, productKey, showsNvswitches } from "../../model/devices.ts";
import type { GpuDevice, NicDevice } from "../../model/machine.ts";
import { gbitsPerSecOf } from "../nic_state.ts";
import { computeNics, ownLink, type Topology } from "../topology.ts";
import { nicsOfGpus } from "../usable_nics.ts";
import type { Ceiling } from "./ceiling.ts";

export const TRAYS_PER_RACK = 18;

/** The GPUs of one node that take part, and how many such nodes there are. */
export interface JobShape {
  readonly gpus: readonly GpuDevice[];
  readonly nodes: number;
  /** The GPUs of the other groups that run at the same time, and may share a NIC. */
  readonly neighbours?: readonly GpuDevice[];
}

/** Whether the NVSwitches of these GPUs are in a rack, where other trays share them. */
export function isRackTray({ machine }: Topology, gpus: readonly GpuDevice[]): boolean {
  return !showsNvswitches(machine) &&
    gpus.every(({ gpu: { nvlink, nvlinkDomain, product, c2c } }) =>
      (product?.isRackTray || (c2c && nvlinkDomain)) &&
      (nvlink === null || (nvlink.active > 0 && nvlink.direct.length === 0))
    );
}

/** Each NVLink domain has `nodesPerDomain` nodes, and traffic leaves it through all their NICs. */
export function overNetwork(
  topology: Topology,
  { gpus, nodes, neighbours = [] }: JobShape,
  collective: Collective,
  nodesPerDomain: number,
): Ceiling {
  const nicsOf = nicsOfGpus(topology);
  const nics = unique(gpus.flatMap(nicsOf));
  if (nics.length === 0) {
    throw new NoAnswer("these GPUs have no RDMA NIC that is up to join nodes with");
  }
  const shareOf = (nic: NicDevice) => {
    const users = (group: readonly GpuDevice[]) => group.filter((it) => nicsOf(it).includes(nic));
    return users(gpus).length / (users(gpus).length + users(neighbours).length);
  };
  const rateOf = (used: readonly NicDevice[], senders: readonly GpuDevice[]) =>
    Math.min(
      gbytesPerSecOf(topology, used, shareOf),
      sum(senders.map((it) => it.gpu.c2c ? Infinity : ownLink(topology, it).ceiling ?? Infinity)),
    );

  const ranks = gpus.length * nodes;
  const ranksPerDomain = gpus.length * nodesPerDomain;
  let rank = rateOf(nics, gpus) * nodesPerDomain;
  // All-to-all and sendrecv data differs for each receiver, so all of it crosses the network.
  if (collective.traffic === "all-pairs") {
    rank = rank / ranksPerDomain * (ranks - 1) / (ranks - ranksPerDomain);
  } else if (collective.name === "sendrecv") {
    rank = Math.max(...gpus.map((gpu) => rateOf(nicsOf(gpu), [gpu])));
  }
  // A job may also use the NICs that are paired with none of its GPUs.
  const allNics = computeNics(topology);
  const unrated = nics.filter((nic) => gbitsPerSecOf(nic) === null);
  return {
    gbytesPerSec: rank,
    rank,
    medium: "network",
    bottleneck: `the network: ${counted(nics.length, "paired NIC")} on each node`,
    parallelFactor:
      (collective.name === "sendrecv" ? allNics.length : allNics.length / nics.length) /
      Math.min(...nics.map(shareOf)),
    isLinkLimited: unrated.length === 0 && nodesPerDomain === 1,
    assumption: unrated.length > 0
      ? `the port rate of ${namesOf(unrated)} is unknown, so only the PCIe link counts`
      : null,
  };
}

/** The ports of one card share its PCIe link, and the two functions of one port share its wire. */
function gbytesPerSecOf(
  topology: Topology,
  nics: readonly NicDevice[],
  shareOf: (nic: NicDevice) => number,
): number {
  const halves = Map.groupBy(nics.filter(isHalfOfPort), portKey);
  const wireOf = (nic: NicDevice) =>
    (gbitsPerSecOf(nic) ?? 0) / 8 / ((halves.get(portKey(nic))?.length ?? 0) > 1 ? 2 : 1);
  const rates = [...Map.groupBy(nics, cardKey).values()].map((ports) => {
    const bus = ports.map((nic) => ownLink(topology, nic).ceiling).filter(Number.isFinite);
    const rate = leastKnown([sum(ports.map(wireOf)) || null, ...bus]);
    return rate && rate * Math.max(...ports.map(shareOf));
  });
  if (rates.includes(null)) {
    throw new NoAnswer("the NICs' rates are unknown; run on the node itself");
  }
  return sum(present(rates));
}

/**
 * Whether the NIC is one of two PCI functions of the same port, as with Socket Direct. The sign is
 * a PCIe link that is far too slow for the port.
 */
function isHalfOfPort(nic: NicDevice): boolean {
  const best = pcieGbytesPerSec(nic.link.maxGeneration, nic.link.maxWidth);
  return best !== null && best < (gbitsPerSecOf(nic) ?? 0) / 8 * 2 / 3;
}

/** The key shared by the two PCI functions of one physical port. */
function portKey(nic: NicDevice): string {
  return `${productKey(nic)} ${nic.busId === null ? nic.name : nic.busId - cardOf(nic.busId)}`;
}
