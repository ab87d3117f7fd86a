/** Slurm's topology.conf for topology/tree. */
import type { Network } from "../../../analysis/network/network.ts";
import { present, unique } from "../../../base/lists.ts";
import { foldNames } from "../../../base/words.ts";
import { placedGroups, type SchedulerFile } from "./file.ts";
import { comment, nodeLists, topologyFile } from "./slurm.ts";

const UNKNOWN_LAYERS =
  "the layers above the leaves are unknown; the switch top only lets a job span several leaves";

/** A group of rail leaves becomes one switch, because each of its hosts is cabled to every leaf. */
export function slurmTree(network: Network): SchedulerFile {
  const groups = placedGroups(network);
  const nodeList = nodeLists(network.hosts);
  const names = new Map(groups.map((group, at) => [group, `leaf${at}`]));
  const lines = groups.flatMap((group) => [
    comment(group.leaves.map(({ name }) => name).join(", ")),
    `SwitchName=${names.get(group)} ${nodeList(group.hosts)}`,
  ]);
  // Slurm runs no job across switches that have no common ancestor.
  const parents = network.seesSpines
    ? [
      ...network.pods.map((members, at) => ({ name: `spine${at}`, members })),
      ...network.islands.map((members, at) => ({ name: `core${at}`, members })),
    ]
    : [{ name: "top", members: groups }];
  for (const { name, members } of parents) {
    const children = unique(present(members.map((group) => names.get(group))));
    if (children.length < 2) continue;
    lines.push(`SwitchName=${name} Switches=${foldNames(children)}`);
    for (const group of members) names.set(group, name);
  }
  const remarks = !network.seesSpines && groups.length > 1 ? [UNKNOWN_LAYERS] : [];
  return topologyFile("tree", network.hosts, lines, remarks);
}
