/** NVLink domains: the trays whose GPUs agree in their cluster UUID and clique. */
import { minBy, present, unique } from "../../base/lists.ts";
import { compareNames, counted, sortNames } from "../../base/words.ts";
import type { Finding } from "../finding.ts";
import type { ClusterNode } from "./attachment.ts";

export interface NvlinkDomain {
  readonly id: string;
  readonly hosts: readonly string[];
  readonly gpus: number;
}

export function domainsOf(nodes: readonly ClusterNode[]): NvlinkDomain[] {
  const gpus = nodes.flatMap(({ name, attachments }) =>
    present(attachments.domains).map((id) => ({ id, name }))
  );
  return [...Map.groupBy(gpus, ({ id }) => id)]
    .map(([id, members]) => ({
      id,
      hosts: sortNames(unique(members.map(({ name }) => name))),
      gpus: members.length,
    }))
    .sort((a, b) => compareNames(a.hosts[0] ?? "", b.hosts[0] ?? ""));
}

/** The node's NVLink domain; `null` unless all its GPUs are in the same one. */
export function domainOf({ attachments }: ClusterNode): string | null {
  const [only = null, ...others] = unique(attachments.domains);
  return others.length === 0 ? only : null;
}

/** Whether it is in an NVLink domain, or is meant to be. */
export const isTray = ({ attachments }: ClusterNode): boolean =>
  attachments.isRackTray || attachments.domains.some(Boolean);

/** Why `domainOf` is `null` for a node; `null` when the node has a domain. */
export function whyNoDomain(node: ClusterNode): string | null {
  if (domainOf(node)) return null;
  if (!isTray(node)) return "not a tray of an NVLink rack";
  return node.attachments.domains.some(Boolean)
    ? "GPUs not all in one NVLink domain"
    : "in no NVLink domain";
}

/** `others` are the other trays of the node's chassis that are in a domain. */
function domainProblem(
  node: ClusterNode,
  others: readonly ClusterNode[],
  isAloneInDomain: boolean,
): string | null {
  const { name, attachments } = node;
  if (unique(attachments.domains).length > 1) {
    return `the GPUs of ${name} are not all in one NVLink domain`;
  }
  const [mainDomain] = minBy(Map.groupBy(others, domainOf), ([, { length }]) => [-length]) ?? [];
  if (!mainDomain) return null;
  const although = `although its chassis has ${
    counted(others.length, "other tray")
  }, in ${mainDomain}`;
  if (domainOf(node) === null) return `${name} is in no NVLink domain, ${although}`;
  return isAloneInDomain ? `${name} is alone in its clique, ${although}` : null;
}

export function judgeDomains(nodes: readonly ClusterNode[]): Finding[] {
  // Old drivers give no chassis, but a rack has one cluster UUID however it is partitioned.
  const chassisOf = ({ attachments }: ClusterNode) =>
    attachments.chassis ?? present(attachments.domains)[0]?.split(".")[0];
  const racks = Map.groupBy(nodes.filter(chassisOf), chassisOf);
  const members = Map.groupBy(nodes, domainOf);
  return nodes.flatMap((node): Finding[] => {
    const { name } = node;
    const others = racks.get(chassisOf(node))?.filter((it) => it !== node && domainOf(it)) ?? [];
    const problem = domainProblem(node, others, members.get(domainOf(node))?.length === 1);
    if (!problem) return [];
    return [{
      check: "nvlink-domain",
      status: "warn",
      hosts: [name],
      subject: name,
      affects: [],
      parts: [],
      message: problem,
      fix:
        "unless it is meant to be apart, check its partition on the switch trays, and run `topo check` on it",
      action: "configure",
    }];
  });
}
