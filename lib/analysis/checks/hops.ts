/** How the PCIe checks treat and name a link. */
import { present } from "../../base/lists.ts";
import { isLost, namesOf } from "../../model/devices.ts";
import { lowerEndOf } from "../links.ts";
import type { Hop } from "../topology.ts";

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
