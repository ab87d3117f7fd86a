/** The PCIe links that matter to a job, each with the devices behind it. */
import { present } from "../../base/lists.ts";
import { cardKey, computeGpus, isLost, namesOf } from "../../model/devices.ts";
import type { Device } from "../../model/machine.ts";
import { isKnownPhysicalLink, type Link, lowerEndOf } from "../links.ts";
import { computeNics, physicalLinksAbove, type Topology } from "../topology.ts";

export interface Hop {
  readonly link: Link;
  readonly devices: readonly Device[];
}

/** The GPUs, the compute NICs and the disks. */
export function jobDevices(topology: Topology): Device[] {
  const disks = topology.machine.devices.filter(({ kind }) => kind === "nvme");
  return [...computeGpus(topology.machine), ...computeNics(topology), ...disks];
}

/** The links above the `jobDevices`. The ports of one card count as one link. */
export function hopsOf(topology: Topology): readonly Hop[] {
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

/** A lost GPU's registers read as all ones, so the width and speed of its link mean nothing. */
export const isOfLostGpu = ({ link }: Hop): boolean => link.device !== null && isLost(link.device);

/** `the link of GPU3 (slot 24)`, or `the uplink of switch 0000:16:00.0 (above GPU0,mlx5_0)`. */
export function describeHop({ link, devices }: Hop): string {
  const notes = present([
    link.lower.slot !== null && `slot ${link.lower.slot}`,
    !link.device && `above ${namesOf(devices)}`,
  ]);
  const name = link.device
    ? `the link of ${namesOf(devices)}`
    : `the uplink of ${lowerEndOf(link)}`;
  return notes.length > 0 ? `${name} (${notes.join(", ")})` : name;
}
