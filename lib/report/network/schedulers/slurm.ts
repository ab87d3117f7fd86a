/** The syntax of Slurm's topology.conf. */
import { needsDomainNames, slurmHostList } from "../../../base/host_list.ts";
import { printable } from "../../printable.ts";
import { checkedName, type SchedulerFile } from "./file.ts";

/** A backslash at the end of a line would join the next line to it. */
export const comment = (text: string): string => `# ${printable(text).replaceAll("\\", "/")}`;

/** `cluster` has every host that is known, so that all lines name their nodes in one way. */
export function nodeLists(cluster: readonly string[]): (hosts: readonly string[]) => string {
  const list = slurmHostList(cluster);
  return (hosts) => `Nodes=${list(hosts.map(checkedName))}`;
}

/** The remarks are also written into the file, as comments. */
export function topologyFile(
  plugin: string,
  cluster: readonly string[],
  lines: readonly string[],
  pluginRemarks: readonly string[],
): SchedulerFile {
  const remarks = needsDomainNames(cluster)
    ? [
      ...pluginRemarks,
      "some hosts differ only in their domains, so each NodeName must be a whole name",
    ]
    : pluginRemarks;
  const fileLines = [`# For TopologyPlugin=topology/${plugin}`, ...remarks.map(comment), ...lines];
  return { content: `${fileLines.join("\n")}\n`, remarks };
}
