/** How much of a collective's data crosses each PCIe link, and which link is the bottleneck. */
import { components, minBy, range, sum } from "../../base/lists.ts";
import type { Traffic } from "../../catalog/collectives.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { Link } from "../links.ts";
import type { Route } from "../route.ts";
import { weakestNeededEdge } from "./graph.ts";

export interface LoadedLink {
  readonly link: Link;
  /** The bytes that cross it one way, for each byte of busbw. */
  readonly load: number;
}

export type RouteOf = (a: GpuDevice, b: GpuDevice) => Route;

/** NVLink and xGMI carry nothing without peer access. */
export const avoidsPcie = ({ gpuLink, staged }: Route): boolean => gpuLink !== null && !staged;

/** The link whose rate, divided by its load, is the least. `null` when a rate is unknown. */
export function busiestLink(
  gpus: readonly GpuDevice[],
  route: RouteOf,
  traffic: Traffic,
): LoadedLink | null {
  const routes = gpus.map((a) => gpus.map((b) => a === b ? null : route(a, b)));
  const rates = routes.map((row) => row.map(rateUnlessBypassed));
  const [a, b] = weakestNeededEdge(rates);
  const needed = routes[a]?.[b]?.narrowest;
  if (!needed) return null;
  const loads = traffic === "all-pairs"
    ? allPairsLoads(routes)
    : [{ link: needed, load: 1 }, ...traffic === "star" ? [] : stagedLoads(routes, traffic)];
  const busiest = minBy(loads, ({ link, load }) => [(link.ceiling ?? 0) / load]);
  return busiest?.link.ceiling ? busiest : null;
}

/** A route that bypasses PCIe is never the PCIe bottleneck. */
function rateUnlessBypassed(route: Route | null): number {
  if (!route) return 0;
  return avoidsPcie(route) ? Infinity : route.pcieGbytesPerSec ?? 0;
}

type Routes = readonly (readonly (Route | null)[])[];

/** busbw counts what a GPU sends to all the others, so each pair carries an equal part of it. */
function allPairsLoads(routes: Routes): LoadedLink[] {
  const crossings = routes.flat().flatMap((it) => it && !avoidsPcie(it) ? it.fromA : []);
  return [...Map.groupBy(crossings, (link) => link)]
    .map(([link, { length }]) => ({ link, load: length / (routes.length - 1) }));
}

/**
 * The loads of copies that go through host memory. GPUs with peer access to each other form an
 * island, which a ring visits in one stretch. It leaves each island through host memory, over the
 * links that are above all of the island's GPUs.
 */
function stagedLoads(routes: Routes, traffic: Traffic): LoadedLink[] {
  const all = range(routes.length);
  const islands = components(all, (a) => all.filter((b) => routes[a]?.[b]?.staged === false));
  if (islands.length < 2) return [];
  const linksUp = (gpu: number) => routes[gpu]?.find((it) => it?.staged)?.fromA ?? [];
  const crossings = islands.flatMap(([first = 0, ...rest]) =>
    linksUp(first).filter((link) => rest.every((gpu) => linksUp(gpu).includes(link)))
  );
  // The last GPU of a chain sends nothing, and the first receives nothing.
  const maxLoad = islands.length - (traffic === "chain" ? 1 : 0);
  return [...Map.groupBy(crossings, (link) => link)]
    .map(([link, { length }]) => ({ link, load: Math.min(length, maxLoad) }));
}

/** How many parallel routes the worst-placed GPU has: PCIe, and one for each NVLink peer. */
export function countParallelRoutes(gpus: readonly GpuDevice[], route: RouteOf): number {
  return Math.min(
    ...gpus.map((a) => 1 + sum(gpus.map((b) => Number(a !== b && avoidsPcie(route(a, b)))))),
  );
}
