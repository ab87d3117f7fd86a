/** Slurm's topology.conf for topology/block. */
import type { ClusterNode } from "../../../analysis/network/attachment.ts";
import {
  domainOf,
  domainsOf,
  isTray,
  type NvlinkDomain,
  whyNoDomain,
} from "../../../analysis/network/domains.ts";
import type { Network } from "../../../analysis/network/network.ts";
import { NoAnswer } from "../../../base/errors.ts";
import { sum } from "../../../base/lists.ts";
import { counted, foldNames } from "../../../base/words.ts";
import { foldNodes, refuseRedactedTrays, remarksByReason, type SchedulerFile } from "./file.ts";
import { comment, nodeLists, topologyFile } from "./slurm.ts";

/** From this many trays on, a clique is assumed to be a deliberate partition. */
const MIN_PARTITION_TRAYS = 4;

const sizeOf = ({ hosts }: NvlinkDomain) => hosts.length;

/**
 * Slurm 24.11 accepts no block that is smaller than `BlockSizes`, and no segment that is larger.
 * One tiny block would limit the segment size in every rack, so its trays are left out.
 */
export function slurmBlock({ nodes, hosts, domains }: Network): SchedulerFile {
  if (domains.length === 0) {
    throw new NoAnswer(
      "no node is in an NVLink domain; give a `topo capture` of each tray, without --redact",
    );
  }
  refuseRedactedTrays(nodes);
  const trays = nodes.filter(isTray);
  const members = nodes.filter(domainOf);
  if (members.length < trays.length / 2) {
    const others = foldNodes(trays.filter((it) => !domainOf(it)));
    throw new NoAnswer(`most trays are not in one NVLink domain (${others}); see \`topo network\``);
  }

  const cliques = domainsOf(members);
  const strays = strayCliques(cliques);
  const blocks = cliques.filter(({ id }) => !strays.has(id));
  const whyLeftOut = (node: ClusterNode) => {
    const trays = strays.get(domainOf(node) ?? "");
    if (trays === undefined) return whyNoDomain(node);
    return trays === 1 ? "alone in its clique" : `in a clique of only ${trays} trays`;
  };
  const remarks = remarksByReason("left out", nodes, whyLeftOut);
  const size = Math.min(...blocks.map(sizeOf));
  if (blocks.some((it) => sizeOf(it) > size)) {
    const smallest = blocks.filter((it) => sizeOf(it) === size).flatMap(({ hosts }) => hosts);
    remarks.push(
      `--segment can be at most ${counted(size, "node")}, the size of the smallest block: ` +
        foldNames(smallest),
    );
  }
  const nodeList = nodeLists(hosts);
  const lines = blocks.flatMap((block, at) => [
    comment(block.id),
    `BlockName=block${at} ${nodeList(block.hosts)}`,
  ]);
  return topologyFile("block", hosts, [...lines, `BlockSizes=${size}`], remarks);
}

/**
 * The size of each stray clique, by its id. A lone tray is stray beside any larger clique. Two or
 * three trays are stray beside a clique three times as large, unless such cliques hold more than a
 * quarter of the trays, which shows that the racks are divided on purpose.
 */
function strayCliques(cliques: readonly NvlinkDomain[]): Map<string, number> {
  const largest = Math.max(...cliques.map(sizeOf));
  const lone = cliques.filter((it) => sizeOf(it) === 1 && largest > 1);
  const tiny = cliques.filter((it) =>
    sizeOf(it) > 1 && sizeOf(it) < MIN_PARTITION_TRAYS && sizeOf(it) * 3 <= largest
  );
  const areFew = sum(tiny.map(sizeOf)) * 4 <= sum(cliques.map(sizeOf));
  return new Map([...lone, ...areFew ? tiny : []].map((it) => [it.id, sizeOf(it)]));
}
