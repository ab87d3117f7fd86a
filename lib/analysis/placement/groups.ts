/** Splits the GPUs into groups, so that the worst group is as good as it can be. */
import { compareKeys, memoize, range } from "../../base/lists.ts";

export interface Candidate {
  /** A bit for each GPU. */
  readonly members: number;
  /** Less is better. */
  readonly merits: readonly number[];
}

/** Every way to split this many GPUs can be tried. */
export const MAX_GPUS_TO_GROUP = 16;

/** `sorted` has every set of one size, the best first, and there are enough GPUs for `count`. */
export function bestGroups<T extends Candidate>(
  sorted: readonly T[],
  gpus: number,
  count: number,
): T[] {
  const all = 2 ** gpus - 1;
  const upTo = (worst: number) =>
    sorted.filter(({ merits }) => compareKeys(merits, sorted[worst]?.merits ?? []) <= 0);
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (mostGroups(upTo(middle))(all) >= count) high = middle;
    else low = middle + 1;
  }

  // Of the sets that are good enough, each group takes the best that leaves room for the rest.
  const allowed = upTo(low);
  const fit = mostGroups(allowed);
  let free = all;
  return range(count).flatMap((done) => {
    const next = allowed.find(({ members }) =>
      (members & free) === members && fit(free & ~members) >= count - done - 1
    );
    free &= ~(next?.members ?? 0);
    return next ? [next] : [];
  });
}

/** The function gives the most groups that can be made of some free GPUs. */
function mostGroups(sets: readonly Candidate[]): (free: number) => number {
  const lowestBit = (bits: number) => bits & -bits;
  const byLowest = Map.groupBy(sets, ({ members }) => lowestBit(members));
  const most: (free: number) => number = memoize((free: number) => {
    if (free === 0) return 0;
    // The lowest GPU is either left out, or is the lowest of its group.
    let best = most(free & ~lowestBit(free));
    for (const { members } of byLowest.get(lowestBit(free)) ?? []) {
      if ((members & free) === members) best = Math.max(best, 1 + most(free & ~members));
    }
    return best;
  });
  return most;
}
