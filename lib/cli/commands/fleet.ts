import { InputError } from "../../base/errors.ts";
import { Fleet } from "../../analysis/compare/fleet.ts";
import { profileOf } from "../../analysis/compare/profile.ts";
import { fleetText } from "../../report/text/compare.ts";
import type { Answer } from "../../schema/answers.ts";

import type { Arguments } from "../arguments.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { showProgress } from "../streams.ts";
import { listFiles } from "../../input/open/list_files.ts";
import { nodesIn } from "../../input/open/nodes.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const unreadable: Answer<"fleet">["unreadable"] = [];
  const note = (path: string, reason: string) => unreadable.push({ path, reason });
  const paths = listFiles(args.operands, note);
  const fleet = new Fleet();
  const hosts = new Set<string>();
  for (const [done, path] of paths.entries()) {
    showProgress(`reading ${done + 1} of ${paths.length}`);
    for (const { name, topology } of await nodesIn(path, note)) {
      const host = hosts.has(name) ? path : name;
      hosts.add(host);
      fleet.add(host, profileOf(topology));
    }
  }
  showProgress("");
  if (hosts.size === 0) {
    const [{ path = args.operands[0], reason = "there are no files in it" } = {}] = unreadable;
    throw new InputError(`no node could be read: ${path}: ${reason}`);
  }

  const groups = fleet.groups();
  const json = (): Answer<"fleet"> => ({
    nodes: hosts.size,
    groups: groups.map(({ hosts, changes }) => ({
      count: hosts.length,
      hosts: [...hosts],
      changes: [...changes],
    })),
    unreadable,
  });
  return {
    output: jsonOr(args, json, (width) => fleetText(groups, unreadable, width)),
    exitCode: groups.length > 1 ? 1 : 0,
  };
}
