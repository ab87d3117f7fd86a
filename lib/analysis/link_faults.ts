/** Tells a link that trained low from one that is low by design. */
import { gpusOf, isOneProduct } from "../model/devices.ts";
import { isDegraded, type Link } from "./links.ts";
import { ownLink, type Topology } from "./topology.ts";

/** The best that a GPU of the same model has now; 0 for a link that is not a GPU's. */
export function bestAmongSiblings(
  topology: Topology,
  { device }: Link,
  measure: "width" | "generation",
): number {
  if (!device?.gpu) return 0;
  const siblings = gpusOf(topology.machine).filter((it) => isOneProduct(it, device));
  return Math.max(0, ...siblings.map((sibling) => ownLink(topology, sibling)[measure] ?? 0));
}

/** A guest cannot see its slots, and clouds run many GPUs at x8, so there only siblings tell. */
export function hasTrainedLow(topology: Topology, link: Link): boolean {
  if (!topology.machine.host.virtualized) return isDegraded(link);
  const isBelowSiblings = (measure: "width" | "generation") =>
    (link[measure] ?? 0) < bestAmongSiblings(topology, link, measure);
  return (link.isNarrow && isBelowSiblings("width")) ||
    (link.isSlow && isBelowSiblings("generation"));
}
