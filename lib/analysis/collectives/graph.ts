/** Cuts and spanning trees of a graph that is given as a symmetric matrix of capacities. */
import { range, sum } from "../../base/lists.ts";

export type Capacities = readonly (readonly number[])[];

/** Keeps a rounding error from deciding between two equal cuts. */
const EPSILON = 1e-9;

export interface Cut {
  readonly capacity: number;
  /** The nodes on one side. */
  readonly side: readonly number[];
  /** The bytes that cross the cut for each byte that a node sends; 1 by default. */
  readonly load?: number;
}

/** The cut that saturates first when each node sends to all the others. Every cut is tried. */
export function busiestCut(capacities: Capacities): Cut {
  const nodes = range(capacities.length);
  const cuts = range(2 ** (nodes.length - 1) - 1, 1).map((mask) => {
    const isInside = (node: number) => (mask >> node & 1) === 1;
    const side = nodes.filter(isInside);
    const across = side.map((a) => sum(capacities[a]?.filter((_, b) => !isInside(b)) ?? []));
    const load = side.length * (nodes.length - side.length) / (nodes.length - 1);
    return { capacity: sum(across), side, load };
  });
  return cuts.reduce((a, b) => b.capacity / b.load < a.capacity / a.load - EPSILON ? b : a);
}

/** The minimum cut, by the algorithm of Stoer and Wagner. */
export function narrowestCut(capacities: Capacities): Cut {
  const weights = capacities.map((row) => [...row]);
  const between = (a: number, b: number) => weights[a]?.[b] ?? 0;
  const members = weights.map((_, node) => [node]);
  let nodes = range(weights.length);
  let best = { capacity: Infinity, side: [] as number[] };
  while (nodes.length > 1) {
    const [kept = 0, last = 0] = adjacencyOrder(nodes, between, (a, b) => a + b).slice(-2);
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

/** The weakest edge of the maximum spanning tree, by Prim's algorithm. */
export function weakestNeededEdge(capacities: Capacities): [number, number] {
  const between = (a: number, b: number) => capacities[a]?.[b] ?? 0;
  const order = adjacencyOrder(range(capacities.length), between, Math.max);
  const edges = order.slice(1).map((node, at): [number, number] => [
    order.slice(0, at + 1).reduce((a, b) => between(b, node) > between(a, node) ? b : a),
    node,
  ]);
  return edges.reduce((a, b) => between(...b) < between(...a) ? b : a);
}

/** Maximum adjacency order: each node is the one most strongly connected to those before it. */
function adjacencyOrder(
  nodes: readonly number[],
  between: (a: number, b: number) => number,
  combine: (a: number, b: number) => number,
): number[] {
  const waiting = nodes.map((node) => ({ node, strength: 0 }));
  return nodes.map(() => {
    const next = waiting.reduce((a, b) => b.strength > a.strength ? b : a);
    waiting.splice(waiting.indexOf(next), 1);
    for (const other of waiting) {
      other.strength = combine(other.strength, between(next.node, other.node));
    }
    return next.node;
  });
}
