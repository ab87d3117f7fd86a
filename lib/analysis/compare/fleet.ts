import { compareNames } from "../../base/words.ts";
import { type Change, diffProfiles } from "./diff.ts";
import type { Profile } from "./profile.ts";

export interface Group {
  readonly hosts: readonly string[];
  /** Against the largest group. */
  readonly changes: readonly Change[];
}

/** Groups nodes as they arrive, and keeps one profile for each group. */
export class Fleet {
  readonly #kinds = new Map<string, { profile: Profile; hosts: string[] }>();

  add(host: string, profile: Profile): void {
    const signature = JSON.stringify(profile, (key, value) => key === "name" ? undefined : value);
    const kind = this.#kinds.get(signature) ?? { profile, hosts: [] };
    this.#kinds.set(signature, kind);
    kind.hosts.push(host);
  }

  /** The largest first. Nodes that differ only in what one of them does not say are alike. */
  groups(): Group[] {
    const merged: { profile: Profile; hosts: string[] }[] = [];
    for (const { profile, hosts } of largestFirst([...this.#kinds.values()])) {
      const alike = merged.find((group) => diffProfiles(group.profile, profile).length === 0);
      if (alike) alike.hosts = alike.hosts.concat(hosts);
      else merged.push({ profile, hosts });
    }
    return largestFirst(merged).map(({ profile, hosts }, _, [largest]) => (
      { hosts, changes: diffProfiles(largest?.profile ?? profile, profile) }
    ));
  }
}

function largestFirst<T extends { hosts: string[] }>(groups: readonly T[]): T[] {
  return groups.map((group) => ({ ...group, hosts: group.hosts.toSorted(compareNames) }))
    .sort((a, b) =>
      b.hosts.length - a.hosts.length || compareNames(a.hosts[0] ?? "", b.hosts[0] ?? "")
    );
}
