/** Small list operations that the language lacks. */

/** Drops `null`, `undefined` and `false`. Unlike `filter(Boolean)`, it keeps 0 and "". */
export function present<T>(items: readonly (T | null | undefined | false)[]): T[] {
  return items.filter((item): item is T => item !== null && item !== undefined && item !== false);
}

/** The same as `lists.flat()`, but several times faster. */
export function flatten<T>(lists: readonly (readonly T[])[]): T[] {
  const items: T[] = [];
  for (const list of lists) for (const item of list) items.push(item);
  return items;
}

export function isSameList<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((item, at) => item === b[at]);
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function range(count: number, first = 0): number[] {
  const numbers = [];
  for (let index = 0; index < count; index++) numbers.push(first + index);
  return numbers;
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Each unordered pair once, in the order of the list. */
export function pairs<T>(items: readonly T[]): [T, T][] {
  const result: [T, T][] = [];
  items.forEach((a, index) => items.slice(index + 1).forEach((b) => result.push([a, b])));
  return result;
}

/** Compares lists of numbers in lexicographic order. */
export function compareKeys(a: readonly number[], b: readonly number[]): number {
  for (let index = 0; index < a.length; index++) {
    const left = a[index] ?? 0;
    const right = b[index] ?? 0;
    if (left !== right) return left < right ? -1 : 1;
  }
  return 0;
}

/** A stable sort by a key of numbers, the most significant first. */
export function sortBy<T>(items: Iterable<T>, key: (item: T) => readonly number[]): T[] {
  return [...items].map((item) => ({ item, key: key(item) }))
    .sort((a, b) => compareKeys(a.key, b.key))
    .map(({ item }) => item);
}

/** The first item with the least key. */
export function minBy<T>(items: Iterable<T>, key: (item: T) => readonly number[]): T | undefined {
  let best: { item: T; key: readonly number[] } | undefined;
  for (const item of items) {
    const candidate = { item, key: key(item) };
    if (!best || compareKeys(candidate.key, best.key) < 0) best = candidate;
  }
  return best?.item;
}

/** The least of the numbers that are known, or `null` when none is. */
export function leastKnown(numbers: readonly (number | null | undefined)[]): number | null {
  let least: number | null = null;
  for (const number of numbers) {
    if (typeof number === "number" && number < (least ?? Infinity)) least = number;
  }
  return least;
}

/** The number that occurs most often. In a tie, the highest wins. */
export function commonest(numbers: readonly number[]): number | null {
  const groups = Map.groupBy(numbers, (number) => number);
  return minBy(groups, ([number, group]) => [-group.length, -number])?.[0] ?? null;
}

export function median(numbers: readonly number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/**
 * The connected components of the undirected graph whose edges `linked` gives. Each keeps the order
 * of `items`.
 */
export function components<T>(items: readonly T[], linked: (item: T) => readonly T[]): T[][] {
  const setOf = new Map(items.map((item) => [item, [item]]));
  for (const item of items) {
    for (const other of linked(item)) {
      const itemSet = setOf.get(item);
      const otherSet = setOf.get(other);
      if (!itemSet || !otherSet || itemSet === otherSet) continue;
      const [small, large] = itemSet.length < otherSet.length
        ? [itemSet, otherSet]
        : [otherSet, itemSet];
      for (const member of small) {
        large.push(member);
        setOf.set(member, large);
      }
    }
  }
  return [...Map.groupBy(items, (item) => setOf.get(item)).values()];
}

/** Caches a function of one argument for as long as the returned function lives. */
export function memoize<K, V>(compute: (key: K) => V): (key: K) => V {
  const cache = new Map<K, V>();
  return (key) => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, value = compute(key));
    return value;
  };
}

/** Caches a function's result for as long as its argument stays the same. */
export function memoizeLast<K, V>(compute: (key: K) => V): (key: K) => V {
  let last: { key: K; value: V } | undefined;
  return (key) => {
    if (!last || last.key !== key) last = { key, value: compute(key) };
    return last.value;
  };
}
