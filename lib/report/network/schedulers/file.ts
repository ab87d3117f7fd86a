/** Helpers for the schedulers' files. No file is written when a node's place is unknown. */
import type { ClusterNode } from "../../../analysis/network/attachment.ts";
import type { LeafGroup } from "../../../analysis/network/cluster.ts";
import { isTray } from "../../../analysis/network/domains.ts";
import type { Network } from "../../../analysis/network/network.ts";
import { NoAnswer, quote } from "../../../base/errors.ts";
import { isHostName } from "../../../base/host_list.ts";
import { foldNames } from "../../../base/words.ts";

export interface SchedulerFile {
  readonly content: string;
  /** For stderr. */
  readonly remarks: readonly string[];
}

export const ADD_A_MAP = "add the output of `sudo ibnetdiscover`, or of `lldpctl` on each host";

export function checkedName(host: string): string {
  if (isHostName(host)) return host;
  throw new NoAnswer(`${quote(host)} cannot be the name of a node`);
}

export const foldNodes = (nodes: readonly ClusterNode[]): string =>
  foldNames(nodes.map(({ name }) => name));

function refuseUnknown(nodes: readonly ClusterNode[], what: string, fix: string): void {
  if (nodes.length > 0) throw new NoAnswer(`the ${what} of ${foldNodes(nodes)} is unknown; ${fix}`);
}

/** Redaction removes a tray's NVLink domain, so a redacted tray would wrongly seem to have none. */
export function refuseRedactedTrays(nodes: readonly ClusterNode[]): void {
  const redacted = nodes.filter((node) => isTray(node) && node.attachments.isRedacted);
  refuseUnknown(redacted, "NVLink domain", "capture it without --redact");
}

/** The groups of leaves that have hosts. Throws unless every captured node is in one of them. */
export function placedGroups({ groups, nodes, hasMap }: Network): LeafGroup[] {
  if (!hasMap) throw new NoAnswer(`the leaves are unknown; ${ADD_A_MAP}`);
  const placed = new Set(groups.flatMap(({ hosts }) => hosts));
  refuseUnknown(
    nodes.filter(({ name }) => !placed.has(name)),
    "leaf",
    "the map of the fabric has none of its compute NICs",
  );
  if (placed.size === 0) {
    throw new NoAnswer(
      "the map of the fabric names no host on a leaf; add a `topo capture` of each",
    );
  }
  return groups.filter(({ hosts }) => hosts.length > 0);
}

/**
 * A line for each reason that some nodes have, such as `left out (in no NVLink domain): t[3-4]`.
 */
export function remarksByReason(
  lead: string,
  nodes: readonly ClusterNode[],
  reasonOf: (node: ClusterNode) => string | null,
): string[] {
  return [...Map.groupBy(nodes, reasonOf)]
    .flatMap(([reason, group]) => reason ? `${lead} (${reason}): ${foldNodes(group)}` : []);
}
