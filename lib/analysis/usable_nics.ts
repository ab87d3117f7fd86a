/** The NICs that jobs use. The checks, the exports and the speed limits all start from these. */
import { minBy, present, unique } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { cardKey } from "../model/devices.ts";
import { type Device, type NicDevice, PCIE_CLASSES } from "../model/machine.ts";
import { isUp, wentDown } from "./nic_state.ts";
import { computeNics, type Topology } from "./topology.ts";

const isUsable = (nic: NicDevice) => isUp(nic) !== false;
const countCards = (nics: readonly NicDevice[]) => unique(nics.map(cardKey)).length;

/**
 * Whether the NIC is an AWS EFA; by its name where the input has no PCI ids. `NCCL_IB_HCA` is read
 * only by NCCL's InfiniBand transport, which skips EFA ports; NCCL reaches those through the plugin
 * aws-ofi-nccl. UCX does accept an EFA port by name. Sources: NCCL's net_ib/init.cc and UCX's
 * contrib/test_efa.sh.
 */
export const isEfa = ({ vendorId, name }: NicDevice): boolean =>
  vendorId === null ? /^(?:rdmap|efa_)\d/.test(name) : vendorId === VENDOR.amazon;

/**
 * The compute NICs that carry the GPUs' traffic by design. These are the paired ones and, on a
 * server that uses several cards for each GPU, the unpaired ones too. When there are only a few
 * unpaired cards, they are taken to be for storage.
 */
export function railNics(topology: Topology): NicDevice[] {
  const paired = unique([...topology.pairing.nicOf.values()]);
  const pairedCards = new Set(paired.map(cardKey));
  const compute = computeNics(topology);
  const unpaired = compute.filter((nic) => !pairedCards.has(cardKey(nic)));
  const hasSeveralPerGpu = countCards(unpaired) > pairedCards.size / 2 &&
    unpaired.some((nic) => isUp(nic) || wentDown(nic));
  return compute.filter((nic) =>
    paired.includes(nic) || (hasSeveralPerGpu && unpaired.includes(nic))
  );
}

/** The compute NICs that jobs use, or would use if they worked. The others are spare ports. */
export function jobNics(topology: Topology): NicDevice[] {
  const compute = computeNics(topology);
  const rails = railNics(topology);
  // Many sites cable one port of a dual-port card, and it need not be the first.
  const cabledCards = new Set(compute.filter(isUsable).map(cardKey));
  return compute.filter((nic) =>
    isUsable(nic) || (!cabledCards.has(cardKey(nic)) && (rails.includes(nic) || wentDown(nic)))
  );
}

/** The jobs' NICs that are not known to be down. */
export const usableNics = (topology: Topology): NicDevice[] => jobNics(topology).filter(isUsable);

/** The jobs' NICs that are down. */
export const deadNics = (topology: Topology): NicDevice[] =>
  jobNics(topology).filter((nic) => !isUsable(nic));

/** The NIC that a job on this GPU should use: its own or, when that is down, the nearest one up. */
export function usableNic(topology: Topology, gpu: Device): NicDevice | null {
  const pairedNic = topology.pairing.nicOf.get(gpu);
  if (!pairedNic || isUsable(pairedNic)) return pairedNic ?? null;
  const paired = new Set(topology.pairing.nicOf.values());
  return minBy(usableNics(topology), (nic) => [
    PCIE_CLASSES.indexOf(topology.route(gpu, nic).pcieClass ?? "SYS"),
    nic.numaNode === gpu.numaNode ? 0 : 1,
    paired.has(nic) ? 1 : 0,
  ]) ?? null;
}

/**
 * Returns a function that lists all the NICs of a GPU: its `usableNic`, and its share of the
 * unpaired compute NICs that are just as near.
 */
export function nicsOfGpus(topology: Topology): (gpu: Device) => NicDevice[] {
  const { pairing, route } = topology;
  const nicsByGpu = new Map(
    [...pairing.nicOf.keys()].map((it) => [it, present([usableNic(topology, it)])]),
  );
  const taken = new Set([...nicsByGpu.values()].flat());
  for (const nic of usableNics(topology).filter((it) => !taken.has(it))) {
    const equallyNear = [...nicsByGpu].filter(([gpu, [first]]) =>
      first && first.numaNode === nic.numaNode &&
      route(gpu, first).pcieClass === route(gpu, nic).pcieClass
    );
    minBy(equallyNear, ([, nics]) => [nics.length])?.[1].push(nic);
  }
  return (gpu) => nicsByGpu.get(gpu) ?? [];
}
