/** Tells a link that trained low from one that is low by design. */
import { gpusOf, isSameProduct } from "../model/devices.ts";
import type { Link } from "./links.ts";
import { ownLink, type Topology } from "./topology.ts";

/** The highest current width or generation among GPUs of the same model; 0 for any other link. */
export function bestAmongSiblings(
  topology: Topology,
  { device }: Link,
  measure: "width" | "generation",
): number {
  if (!device?.gpu) return 0;
  const siblings = gpusOf(topology.machine).filter((it) => isSameProduct(it, device));
  return Math.max(0, ...siblings.map((sibling) => ownLink(topology, sibling)[measure] ?? 0));
}

/** Whether the link is that of a GPU module on a baseboard, where all slots are wired the same. */
export const isBoardModule = ({ device }: Link): boolean =>
  device?.gpu?.product?.nvlink?.by === "board";

/**
 * Whether the link runs below what both its ends support; `null` when the slot's limit is unknown.
 * A guest cannot see its slots, and clouds run many GPUs at x8, so in a guest a link is compared
 * only with those of the other GPUs.
 */
export function hasTrainedLow(topology: Topology, link: Link): boolean | null {
  const isGuest = topology.machine.host.virtualized === true;
  const judge = (measure: "width" | "generation", slotBest: number | null | undefined) => {
    if (slotBest) return true;
    const isBelowSiblings = (link[measure] ?? 0) < bestAmongSiblings(topology, link, measure);
    if (isGuest) return isBelowSiblings;
    return isBoardModule(link) && isBelowSiblings ? true : null;
  };
  const answers = [
    link.isNarrow && judge("width", link.port?.link.maxWidth),
    link.isSlow && judge("generation", link.port?.link.maxGeneration),
  ];
  if (answers.includes(true)) return true;
  return answers.includes(null) ? null : false;
}
