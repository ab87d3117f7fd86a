/** A machine together with what follows from its wiring. Every command starts from this. */
import { flatten, pairs } from "../base/lists.ts";
import { cardKey, computeGpus, gpusOf, isIntegratedDisplay, nicsOf } from "../model/devices.ts";
import type { Device, Machine, NicDevice } from "../model/machine.ts";
import { isKnownPhysicalLink, type Link, pathsToRoot, type PathToRoot } from "./links.ts";
import { type Pairing, pairNics } from "./pairing.ts";
import { type Route, routeBetween } from "./route.ts";

export type NicRole = "compute" | "nvswitch-management" | "other";

export interface Topology {
  readonly machine: Machine;
  readonly pairing: Pairing;
  readonly pathToRoot: (device: Device) => PathToRoot;
  readonly route: (a: Device, b: Device) => Route;
  /** The links above the `jobDevices`. Several checks need them, so they are found once. */
  readonly hops: () => readonly Hop[];
}

/** A PCIe link that matters to a job, with the devices behind it. */
export interface Hop {
  readonly link: Link;
  readonly devices: readonly Device[];
}

export function analyse(machine: Machine): Topology {
  const pathToRoot = pathsToRoot(machine);
  const route = (a: Device, b: Device) => routeBetween(machine, pathToRoot, a, b);
  const gpus = gpusOf(machine).filter((gpu) => !isIntegratedDisplay(gpu));
  const candidates = nicsOf(machine).filter(({ nic }) => nic.rdma && !nic.managesSwitch);
  const pairing = pairNics(machine, gpus, candidates, route);
  let hops: readonly Hop[] | undefined;
  const topology: Topology = {
    machine,
    pathToRoot,
    route,
    pairing,
    hops: () => hops ??= findHops(topology),
  };
  return topology;
}

export function ownLink({ pathToRoot }: Topology, device: Device): Link {
  return pathToRoot(device).links[0];
}

/** Pairs each device with every physical PCIe link on its path to the root. */
export function physicalLinksAbove(
  { pathToRoot }: Topology,
  devices: readonly Device[],
): { link: Link; device: Device }[] {
  return flatten(
    devices.map((device) =>
      pathToRoot(device).links.filter(({ nature }) => nature === "wire").map((link) => ({
        link,
        device,
      }))
    ),
  );
}

export function computeNics({ machine, pairing }: Topology): NicDevice[] {
  return nicsOf(machine).filter((nic) => pairing.compute.has(nic));
}

export function roleOf({ pairing }: Topology, device: NicDevice): NicRole {
  if (pairing.compute.has(device)) return "compute";
  return device.nic.managesSwitch ? "nvswitch-management" : "other";
}

/** Each GPU–GPU, GPU–NIC, GPU–NVMe and NIC–NIC pair, once. */
export function reportedPairs({ devices }: Machine): [Device, Device][] {
  const ends = devices.filter(({ kind }) => kind !== "nvswitch");
  return pairs(ends).filter(([a, b]) => a.gpu !== null || (a.nic !== null && b.nic !== null));
}

/** The GPUs, the compute NICs and the disks. */
export function jobDevices(topology: Topology): Device[] {
  const disks = topology.machine.devices.filter(({ kind }) => kind === "nvme");
  return [...computeGpus(topology.machine), ...computeNics(topology), ...disks];
}

/** The ports of one card count as one link. */
function findHops(topology: Topology): readonly Hop[] {
  const { machine } = topology;
  const uses = physicalLinksAbove(topology, jobDevices(topology));
  const byLink = Map.groupBy(uses, ({ link }) => link.device ? cardKey(link.device) : link);
  return [...byLink.values()].flatMap((group) => {
    const link = group[0]?.link;
    // A hypervisor's own disks and NICs have no link at all.
    if (!link || (machine.host.virtualized && !isKnownPhysicalLink(link) && !link.device?.gpu)) {
      return [];
    }
    return [{ link, devices: group.map(({ device }) => device) }];
  });
}
