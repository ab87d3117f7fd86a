/**
 * Groups a fleet's nodes by their profiles, and merges their findings. The result does not depend
 * on the nodes' names or order.
 */
import { compareKeys, present, sortBy, sum, unique } from "../../base/lists.ts";
import { sortNames } from "../../base/words.ts";
import type { Health } from "../checks/run.ts";
import { type Finding, mergeAlike, worstFirst } from "../finding.ts";
import { type Change, diffProfiles } from "./diff.ts";
import { type Product, productsOf } from "./products.ts";
import type { Profile, Variant } from "./profile.ts";

export interface Group {
  readonly hosts: readonly string[];
  /** How it differs from the largest group of its product. */
  readonly changes: readonly Change[];
}

export interface ComparedProduct extends Omit<Product, "variants"> {
  readonly hosts: readonly string[];
  /** The first is the standard, and the others differ from it. */
  readonly groups: readonly Group[];
}

/** Variants that differ only in facts that some of them lack. The best known is first. */
interface VariantGroup {
  readonly variants: [Variant, ...Variant[]];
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
export function compareFleet(variants: readonly Variant[]): ComparedProduct[] {
  return productsOf(variants).map(({ variants, ...product }) => (
    {
      ...product,
      hosts: sortNames(variants.flatMap(({ hosts }) => hosts)),
      groups: groupAlike(variants),
    }
  ));
}

/** The hosts that differ from the standard of their product. */
export const differingHosts = (products: readonly ComparedProduct[]): string[] =>
  products.flatMap(({ groups }) => groups.slice(1).flatMap(({ hosts }) => hosts));

/** The largest group is first. A node with unknown facts joins the largest group that it fits. */
export function groupAlike(variants: readonly Variant[]): Group[] {
  const singles = variants.map((variant): VariantGroup => (
    { variants: [variant], linkScore: linkScore(variant.profile), size: variant.hosts.length }
  ));
  const bestKnownFirst = sortBy(
    singles.sort(largestFirst),
    ({ variants: [it] }) => [-countKnownFacts(it.profile)],
  );
  const groups: VariantGroup[] = [];
  const byValues = new Map<string, VariantGroup>();
  let largest: VariantGroup[] = [];
  for (const next of bestKnownFirst) {
    const key = exactValues(next.variants[0].profile);
    const fitting = unique(present([...largest, byValues.get(key)]))
      .find((group) => changesBetween(group, next).length === 0);
    if (fitting) {
      fitting.variants.push(next.variants[0]);
      fitting.size += next.size;
    } else groups.push(next);
    byValues.set(key, fitting ?? next);
    largest = unique([...largest, fitting ?? next]).sort(largestFirst).slice(0, MAX_COMPARED);
  }
  const [standard] = groups.sort(largestFirst);
  if (!standard) return [];
  return groups.map((group) => ({
    hosts: sortNames(group.variants.flatMap(({ hosts }) => hosts)),
    changes: group === standard ? [] : changesBetween(standard, group),
  }));
}

/** The changes between the first pair of variants, one from each group, that differ. */
function changesBetween(first: VariantGroup, second: VariantGroup): Change[] {
  for (const a of first.variants.slice(0, MAX_COMPARED)) {
    for (const b of second.variants.slice(0, MAX_COMPARED)) {
      const changes = diffProfiles(a.profile, b.profile);
      if (changes.length > 0) return changes;
    }
  }
  return [];
}

function largestFirst(a: VariantGroup, b: VariantGroup): number {
  return compareKeys([b.size, b.linkScore], [a.size, a.linkScore]) ||
    (a.variants[0].signature < b.variants[0].signature ? -1 : 1);
}

const traitsOf = (profile: Profile) => profile.flatMap(({ traits }) => traits);
const countKnownFacts = (profile: Profile) =>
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
  const findingsByHost = nodes.flatMap(({ name, health }) =>
    health.findings.map((it) => ({ ...it, hosts: [name] }))
  );
  // Findings that were silenced for different reasons stay apart, so that each shows its own.
  const bySilence = Map.groupBy(findingsByHost, ({ silenced }) => JSON.stringify(silenced));
  return worstFirst(
    sortBy([...bySilence.values()].flatMap(mergeAlike), ({ hosts = [] }) => [-hosts.length]),
  );
}
