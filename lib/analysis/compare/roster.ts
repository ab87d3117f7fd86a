/** Works out which node each capture is of, and finds duplicate, stale and missing captures. */
import { fullNames, isSameHost } from "../../base/host_list.ts";
import { present, sortBy } from "../../base/lists.ts";
import { compareNames, listed } from "../../base/words.ts";
import type { Capture } from "./capture_identity.ts";

export interface Roster<T extends Capture> {
  /** The newest capture of each node, by name. Where two nodes share a name, one goes by its path. */
  readonly nodes: readonly T[];
  readonly duplicates: readonly Duplicate[];
  /** Taken long before the newest. */
  readonly stale: readonly { host: string; takenAt: number; secondsBehind: number }[];
  readonly newest: number | null;
}

/** The paths of the captures of one node. */
interface Duplicate {
  readonly host: string;
  readonly kept: string;
  readonly ignored: string[];
}

export const describeDuplicate = ({ host, kept, ignored }: Duplicate): string =>
  `${host}: ${kept} counts, not ${listed(ignored, "or")}`;

export const STALE_SECONDS = 24 * 3600;

/**
 * A capture is compared with at most this many nodes of its name. Many may be called `localhost`.
 */
const MAX_COMPARED = 64;

/** Between captures of one age, the one with the highest `severity` is kept. */
export function rosterOf<T extends Capture>(
  captures: readonly T[],
  severity: (capture: T) => number = () => 0,
): Roster<T> {
  const byPath = captures.toSorted((a, b) => compareNames(a.path, b.path));
  const newestFirst = sortBy(byPath, (it) => [-(it.takenAt ?? it.savedAt ?? 0), -severity(it)]);
  const capturesByNode = groupByName(newestFirst).flatMap(splitIntoNodes);

  const usedNames = new Set<string>();
  const named = capturesByNode.sort(([a], [b]) => compareNames(a.path, b.path)).map(
    ([kept, ...ignored]) => {
      const name = usedNames.has(kept.name) ? kept.path : kept.name;
      usedNames.add(name);
      return { node: { ...kept, name }, ignored: ignored.map(({ path }) => path) };
    },
  ).sort((a, b) => compareNames(a.node.name, b.node.name));
  const nodes = named.map(({ node }) => node);
  const newest = present(nodes.map(({ takenAt }) => takenAt)).reduce((a, b) => Math.max(a, b), 0);
  return {
    nodes,
    duplicates: named.filter(({ ignored }) => ignored.length > 0)
      .map(({ node, ignored }) => ({ host: node.name, kept: node.path, ignored })),
    stale: nodes.flatMap(({ name: host, takenAt }) => {
      const secondsBehind = (newest - (takenAt ?? newest)) / 1000;
      return takenAt && secondsBehind > STALE_SECONDS ? [{ host, takenAt, secondsBehind }] : [];
    }),
    newest: newest || null,
  };
}

/**
 * Groups captures by host. `n1` joins whichever of `n1.rack1` and `n1.rack2` has the same parts.
 */
function groupByName<T extends Capture>(captures: readonly T[]): T[][] {
  const fullName = fullNames(captures.map(({ name }) => name));
  const longestNameByIdentity = new Map(
    sortBy(captures, ({ name }) => [name.length])
      .flatMap(({ name, identities }) => identities.map((identity) => [identity, name])),
  );
  const nameOf = ({ name, identities }: Capture) =>
    identities.map((it) => longestNameByIdentity.get(it)).find((it) =>
      it && isSameHost(it, name)
    ) ?? name;
  return [...Map.groupBy(captures, (it) => fullName(nameOf(it))).values()];
}

/** Splits captures that have the same name into one list for each node, keeping their order. */
function splitIntoNodes<T extends Capture>(namesakes: readonly T[]): [T, ...T[]][] {
  const nodes: [T, ...T[]][] = [];
  for (const capture of namesakes) {
    const node = nodes.slice(-MAX_COMPARED).find(([first]) => isSameNode(first, capture));
    if (node) node.push(capture);
    else nodes.push([capture]);
  }
  return nodes;
}

/** Whether two captures that have the same name are of the same node. */
function isSameNode(a: Capture, b: Capture): boolean {
  if (a.identities.length > 0 && b.identities.length > 0) {
    return a.identities.some((identity) => b.identities.includes(identity));
  }
  return a.isNamed && b.isNamed;
}

export function missingHosts(nodes: readonly Capture[], wanted: readonly string[]): string[] {
  const names = nodes.map(({ name }) => name);
  const fullName = fullNames([...names, ...wanted]);
  const captured = new Set(names.map(fullName));
  return wanted.filter((name) => !captured.has(fullName(name)));
}
