/** Splits the GPUs into groups, so that the worst group is as good as it can be. */
import { compareKeys, memoize, range } from "../../base/lists.ts";

export interface Candidate {
  /** A bit for each GPU. */
  readonly members: number;
  /** Compared in order; less is better. */
  readonly cost: readonly number[];
}

/** Up to this many GPUs, trying every split is fast enough. */
export const MAX_GPUS_TO_GROUP = 16;

/**
 * Chooses `count` disjoint sets. `sorted` must hold every set of one size, the best first, and
 * there must be enough GPUs.
 */
export function bestGroups<T extends Candidate>(
  sorted: readonly T[],
  gpus: number,
  count: number,
): T[] {
  const allGpus = 2 ** gpus - 1;
  const setsUpTo = (worst: number) =>
    sorted.filter(({ cost }) => compareKeys(cost, sorted[worst]?.cost ?? []) <= 0);
  // A binary search for the shortest start of `sorted` that still holds `count` disjoint sets.
  let low = 0;
  let high = sorted.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (groupCounter(setsUpTo(middle))(allGpus) >= count) high = middle;
    else low = middle + 1;
  }

  // Of the sets that are good enough, each group takes the best that leaves room for the rest.
  const allowed = setsUpTo(low);
  const maxGroups = groupCounter(allowed);
  let free = allGpus;
  return range(count).flatMap((done) => {
    const next = allowed.find(({ members }) =>
      (members & free) === members && maxGroups(free & ~members) >= count - done - 1
    );
    free &= ~(next?.members ?? 0);
    return next ? [next] : [];
  });
}

/** Returns a function that counts how many disjoint `sets` fit into a bit mask of free GPUs. */
function groupCounter(sets: readonly Candidate[]): (free: number) => number {
  const lowestBit = (bits: number) => bits & -bits;
  const byLowest = Map.groupBy(sets, ({ members }) => lowestBit(members));
  const maxGroups: (free: number) => number = memoize((free: number) => {
    if (free === 0) return 0;
    // The lowest GPU is either left out, or is the lowest of its group.
    let best = maxGroups(free & ~lowestBit(free));
    for (const { members } of byLowest.get(lowestBit(free)) ?? []) {
      if ((members & free) === members) best = Math.max(best, 1 + maxGroups(free & ~members));
    }
    return best;
  });
  return maxGroups;
}
