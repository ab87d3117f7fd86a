/** The syntax of Slurm's topology.conf. */
import { needsWholeNames, slurmHostList } from "../../../base/host_list.ts";
import { printable } from "../../printable.ts";
import { checkedName, type SchedulerFile } from "./file.ts";

/** A backslash at the end of a line would join the next line to it. */
export const comment = (text: string): string => `# ${printable(text).replaceAll("\\", "/")}`;

/** `cluster` has every host that is known, so that all lines name their nodes in one way. */
export function nodeLists(cluster: readonly string[]): (hosts: readonly string[]) => string {
  const list = slurmHostList(cluster);
  return (hosts) => `Nodes=${list(hosts.map(checkedName))}`;
}

/** The remarks stand in the file too. */
export function topologyFile(
  plugin: string,
  cluster: readonly string[],
  lines: readonly string[],
  ownRemarks: readonly string[],
): SchedulerFile {
  const remarks = needsWholeNames(cluster)
    ? [
      ...ownRemarks,
      "some hosts differ only in their domains, so each NodeName must be a whole name",
    ]
    : ownRemarks;
  const all = [`# For TopologyPlugin=topology/${plugin}`, ...remarks.map(comment), ...lines];
  return { content: `${all.join("\n")}\n`, remarks };
}
