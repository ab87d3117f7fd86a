/** Groups the nodes that are alike, and the findings. Neither names nor order decide anything. */
import { compareKeys, present, sortBy, sum, unique } from "../../base/lists.ts";
import { sortNames } from "../../base/words.ts";
import type { Health } from "../checks/run.ts";
import { type Finding, mergeAlike, worstFirst } from "../finding.ts";
import { type Change, diffProfiles } from "./diff.ts";
import { type Product, productsOf } from "./products.ts";
import type { Kind, Profile } from "./profile.ts";

export interface Group {
  readonly hosts: readonly string[];
  /** Against the largest group of its product. */
  readonly changes: readonly Change[];
}

export interface ComparedProduct extends Omit<Product, "kinds"> {
  readonly hosts: readonly string[];
  /** The first is the standard, and the others differ from it. */
  readonly groups: readonly Group[];
}

/** Kinds that differ only in what some of them do not say. The best known is first. */
interface Alike {
  readonly kinds: [Kind, ...Kind[]];
  readonly linkScore: number;
  size: number;
}

/** Compare with at most this many groups, and this many members of each, so that cost stays linear. */
const MAX_COMPARED = 6;

/** Equal for profiles that are the same in all but their names. */
export function signatureOf(profile: Profile): string {
  return JSON.stringify(
    profile.map(({ kind, busId, model, behind, isLost, listedKinds, hardware, traits }) => [
      [kind, busId, model, behind, isLost, listedKinds, hardware?.server],
      traits.map(({ value }) => value),
    ]),
  );
}

/** Compares each node only with those of its own product. The largest product is first. */
export function compareFleet(kinds: readonly Kind[]): ComparedProduct[] {
  return productsOf(kinds).map(({ kinds, ...product }) => (
    { ...product, hosts: sortNames(kinds.flatMap(({ hosts }) => hosts)), groups: groupAlike(kinds) }
  ));
}

/** The hosts that differ from the standard of their product. */
export const differingHosts = (products: readonly ComparedProduct[]): string[] =>
  products.flatMap(({ groups }) => groups.slice(1).flatMap(({ hosts }) => hosts));

/** The largest first. A node that says too little to tell goes with the largest that it fits. */
export function groupAlike(kinds: readonly Kind[]): Group[] {
  const alone = kinds.map((kind): Alike => (
    { kinds: [kind], linkScore: linkScore(kind.profile), size: kind.hosts.length }
  ));
  const bestKnownFirst = sortBy(
    alone.sort(largestFirst),
    ({ kinds: [it] }) => [-knownFacts(it.profile)],
  );
  const groups: Alike[] = [];
  const byValues = new Map<string, Alike>();
  let largest: Alike[] = [];
  for (const next of bestKnownFirst) {
    const key = exactValues(next.kinds[0].profile);
    const fitting = unique(present([...largest, byValues.get(key)]))
      .find((group) => changesBetween(group, next).length === 0);
    if (fitting) {
      fitting.kinds.push(next.kinds[0]);
      fitting.size += next.size;
    } else groups.push(next);
    byValues.set(key, fitting ?? next);
    largest = unique([...largest, fitting ?? next]).sort(largestFirst).slice(0, MAX_COMPARED);
  }
  return groups.sort(largestFirst).map((group, _, [standard = group]) => ({
    hosts: sortNames(group.kinds.flatMap(({ hosts }) => hosts)),
    changes: group === standard ? [] : changesBetween(standard, group),
  }));
}

/** Those of the first two kinds that differ. */
function changesBetween(first: Alike, second: Alike): Change[] {
  for (const a of first.kinds.slice(0, MAX_COMPARED)) {
    for (const b of second.kinds.slice(0, MAX_COMPARED)) {
      const changes = diffProfiles(a.profile, b.profile);
      if (changes.length > 0) return changes;
    }
  }
  return [];
}

function largestFirst(a: Alike, b: Alike): number {
  return compareKeys([b.size, b.linkScore], [a.size, a.linkScore]) ||
    (a.kinds[0].signature < b.kinds[0].signature ? -1 : 1);
}

const traitsOf = (profile: Profile) => profile.flatMap(({ traits }) => traits);
const knownFacts = (profile: Profile) =>
  present(traitsOf(profile).map(({ value }) => value)).length;
const exactValues = (profile: Profile) =>
  traitsOf(profile).map(({ value, tolerance }) => tolerance ? "" : value).join();

/** Of two groups of one size, the one with more lanes, links and ports up is the standard. */
function linkScore(profile: Profile): number {
  const links = traitsOf(profile).filter(({ kind }) => kind === "link");
  return sum(links.map(({ value }) => Number(/\d+/.exec(value ?? "")?.[0] ?? 0)));
}

export interface NodeHealth {
  readonly name: string;
  readonly health: Health;
}

/** One finding for all the nodes that have it: the worst first, then the most widespread. */
export function sharedFindings(nodes: readonly NodeHealth[]): Finding[] {
  const all = nodes.flatMap(({ name, health }) =>
    health.findings.map((it) => ({ ...it, hosts: [name] }))
  );
  // Findings that were silenced for different reasons stay apart, so that each shows its own.
  const bySilence = Map.groupBy(all, ({ silenced }) => JSON.stringify(silenced));
  return worstFirst(
    sortBy([...bySilence.values()].flatMap(mergeAlike), ({ hosts = [] }) => [-hosts.length]),
  );
}
