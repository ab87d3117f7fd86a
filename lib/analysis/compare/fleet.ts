/** Groups the nodes that are alike. Neither their names nor their order decides anything. */
import { compareKeys, present, sum } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { type Change, diffProfiles } from "./diff.ts";
import type { Profile } from "./profile.ts";

export interface Group {
  readonly hosts: readonly string[];
  /** Against the largest group. */
  readonly changes: readonly Change[];
}

/** The nodes whose profiles are the same in everything. */
interface Kind {
  readonly signature: string;
  readonly profile: Profile;
  readonly hosts: string[];
}

/** Kinds that differ only in what some of them do not say. The best known is first. */
type Alike = Kind[];

/** Takes nodes as they arrive, and keeps one profile for each kind. */
export class Fleet {
  readonly #kinds = new Map<string, Kind>();

  add(host: string, profile: Profile): void {
    const signature = JSON.stringify(profile, (key, value) => key === "name" ? undefined : value);
    const kind = this.#kinds.get(signature) ?? { signature, profile, hosts: [] };
    this.#kinds.set(signature, kind);
    kind.hosts.push(host);
  }

  /** The largest first. A node that says too little to tell goes with the largest that it fits. */
  groups(): Group[] {
    const groups: Alike[] = [];
    const bestKnownFirst = sortKinds(
      [...this.#kinds.values()].map((kind) => [kind]),
      (it) => [-knownFacts(it), -hostCount(it), -wholeness(it)],
    );
    const largestFirst = (list: Alike[]) =>
      sortKinds(list, (it) => [-hostCount(it), -wholeness(it)]);
    for (const kind of bestKnownFirst.flat()) {
      const [fitting] = largestFirst(
        groups.filter((it) => changesBetween(it, [kind]).length === 0),
      );
      if (fitting) fitting.push(kind);
      else groups.push([kind]);
    }
    return largestFirst(groups).map((group, _, [largest = group]) => ({
      hosts: group.flatMap(({ hosts }) => hosts).sort(compareNames),
      changes: group === largest ? [] : changesBetween(largest, group),
    }));
  }
}

/** Those of the first two kinds that differ. */
function changesBetween(first: Alike, second: Alike): Change[] {
  for (const a of first) {
    for (const b of second) {
      const changes = diffProfiles(a.profile, b.profile);
      if (changes.length > 0) return changes;
    }
  }
  return [];
}

function sortKinds(groups: readonly Alike[], key: (group: Alike) => number[]): Alike[] {
  return groups.map((group) => ({ group, key: key(group), signature: group[0]?.signature ?? "" }))
    .sort((a, b) => compareKeys(a.key, b.key) || (a.signature < b.signature ? -1 : 1))
    .map(({ group }) => group);
}

const hostCount = (group: Alike) => sum(group.map(({ hosts }) => hosts.length));
const traitsOf = ([first]: Alike) => first?.profile.flatMap(({ traits }) => traits) ?? [];
const knownFacts = (group: Alike) => present(traitsOf(group).map(({ value }) => value)).length;

/** Of two groups of one size, the one with more lanes, links and ports up is the standard. */
function wholeness(group: Alike): number {
  const links = traitsOf(group).filter(({ kind }) => kind === "link");
  return sum(links.map(({ value }) => Number(/\d+/.exec(value ?? "")?.[0] ?? 0)));
}
