/** Questions about a network, given as a symmetric matrix of capacities. */
import { range, sum } from "../../base/lists.ts";

export type Capacities = readonly (readonly number[])[];

export interface Cut {
  readonly capacity: number;
  /** The nodes on one side. */
  readonly side: readonly number[];
  /** What crosses it for each byte that a node sends; 1 unless it is given. */
  readonly load?: number;
}

/** The split that is the first to fill when each node sends to all the others. It tries them all. */
export function busiestCut(capacities: Capacities): Cut {
  const nodes = range(capacities.length);
  const cuts = range(2 ** (nodes.length - 1) - 1, 1).map((mask) => {
    const isInside = (node: number) => (mask >> node & 1) === 1;
    const side = nodes.filter(isInside);
    const across = side.map((a) => sum(capacities[a]?.filter((_, b) => !isInside(b)) ?? []));
    const load = side.length * (nodes.length - side.length) / (nodes.length - 1);
    return { capacity: sum(across), side, load };
  });
  return cuts.reduce((a, b) => b.capacity / b.load < a.capacity / a.load - 1e-9 ? b : a);
}

/** The split with the least capacity across it (Stoer and Wagner). */
export function narrowestCut(capacities: Capacities): Cut {
  const weights = capacities.map((row) => [...row]);
  const between = (a: number, b: number) => weights[a]?.[b] ?? 0;
  const members = weights.map((_, node) => [node]);
  let nodes = range(weights.length);
  let best = { capacity: Infinity, side: [] as number[] };
  while (nodes.length > 1) {
    const [kept = 0, last = 0] = tightestFirst(nodes, between, (a, b) => a + b).slice(-2);
    nodes = nodes.filter((node) => node !== last);
    const capacity = sum(nodes.map((node) => between(last, node)));
    if (capacity < best.capacity) best = { capacity, side: [...members[last] ?? []] };
    members[kept]?.push(...members[last] ?? []);
    for (const node of nodes.filter((node) => node !== kept)) {
      const merged = between(kept, node) + between(last, node);
      weights[kept]?.splice(node, 1, merged);
      weights[node]?.splice(kept, 1, merged);
    }
  }
  return best;
}

/** The weakest edge of the strongest tree that joins all the nodes (Prim). */
export function weakestNeededEdge(capacities: Capacities): [number, number] {
  const between = (a: number, b: number) => capacities[a]?.[b] ?? 0;
  const order = tightestFirst(range(capacities.length), between, Math.max);
  const edges = order.slice(1).map((node, at): [number, number] => [
    order.slice(0, at + 1).reduce((a, b) => between(b, node) > between(a, node) ? b : a),
    node,
  ]);
  return edges.reduce((a, b) => between(...b) < between(...a) ? b : a);
}

/** Orders the nodes so that each is the most tightly tied to those before it. */
function tightestFirst(
  nodes: readonly number[],
  between: (a: number, b: number) => number,
  combine: (a: number, b: number) => number,
): number[] {
  const waiting = nodes.map((node) => ({ node, tie: 0 }));
  return nodes.map(() => {
    const next = waiting.reduce((a, b) => b.tie > a.tie ? b : a);
    waiting.splice(waiting.indexOf(next), 1);
    for (const other of waiting) other.tie = combine(other.tie, between(next.node, other.node));
    return next.node;
  });
}
