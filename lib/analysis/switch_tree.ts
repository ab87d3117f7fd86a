/** The PCIe tree as people think of it: switches and devices, with one link above each. */
import { sortBy } from "../base/lists.ts";
import type { Device } from "../model/machine.ts";
import type { Link } from "./links.ts";
import type { Topology } from "./topology.ts";

export interface Branch {
  /** Its `device` is `null` for a switch. */
  readonly link: Link;
  readonly children: readonly Branch[];
  /** Every device at or below this branch, in bus order. */
  readonly devices: readonly Device[];
}

/** The branches at the top. `keep` can leave out a switch, whose children then move up. */
export function switchTree(
  { pathToRoot }: Topology,
  devices: readonly Device[],
  keep: (link: Link) => boolean = () => true,
): Branch[] {
  const paths = sortBy(devices, ({ busId }) => [busId ?? Infinity]).map((device) => ({
    device,
    links: pathToRoot(device).links.filter((link) => link.device || keep(link)).reverse(),
  }));
  const branchesOf = (group: typeof paths, depth: number): Branch[] =>
    [...Map.groupBy(group, ({ links }) => links[depth])].flatMap(([link, below]) =>
      link
        ? [{ link, children: branchesOf(below, depth + 1), devices: below.map((it) => it.device) }]
        : []
    );
  return branchesOf(paths, 0);
}

/** In the order of the nodes; the branches whose node is unknown come last. */
export function byNumaNode(branches: readonly Branch[]): [id: number | null, branches: Branch[]][] {
  return sortBy(
    Map.groupBy(branches, ({ devices }) => devices[0]?.numaNode ?? null),
    ([id]) => [id ?? Infinity],
  );
}
