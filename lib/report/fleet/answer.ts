/** What every format of `topo fleet` is made from. */
import {
  type ComparedProduct,
  differingHosts,
  type NodeHealth,
} from "../../analysis/compare/fleet.ts";
import type { Roster } from "../../analysis/compare/roster.ts";
import type { Inventory } from "../../analysis/compare/inventory.ts";
import type { Capture } from "../../analysis/compare/capture_identity.ts";
import { type Finding, type Verdict, worstOf } from "../../analysis/finding.ts";
import { formatAge } from "../../base/units.ts";
import { foldNames } from "../../base/words.ts";

export interface FleetNode extends Capture, NodeHealth {
  /** The host name from the input. When two nodes share one, `name` is the file's path instead. */
  readonly ownName: string;
  readonly inventory?: Inventory;
  /** As SVG. */
  readonly picture?: string;
}

export interface FleetAnswer extends Roster<FleetNode> {
  readonly products: readonly ComparedProduct[];
  readonly missing: readonly string[];
  readonly unreadable: readonly { path: string; reason: string }[];
}

/** A fleet fails when a node fails, differs, is missing or cannot be read. */
export function fleetVerdict({ products, nodes, missing, unreadable }: FleetAnswer): Verdict {
  if (differingHosts(products).length + missing.length + unreadable.length > 0) return "fail";
  return worstOf(nodes.map(({ health }) => health.verdict));
}

/** Findings with the status `info` appear only in the JSON, unless they are silenced faults. */
export const isShown = ({ status, silenced }: Finding): boolean =>
  status !== "info" || silenced !== undefined;

export function describeStale(stale: FleetAnswer["stale"]): string[] {
  const byAge = Map.groupBy(stale, ({ secondsBehind }) => formatAge(secondsBehind));
  return [...byAge].map(([age, nodes]) =>
    `${foldNames(nodes.map(({ host }) => host))}: captured ${age} before the newest`
  );
}
