import { basename } from "node:path";
import { InputError } from "../../base/errors.ts";
import { Fleet } from "../../analysis/compare/fleet.ts";
import { profileOf } from "../../analysis/compare/profile.ts";
import { fleetText } from "../../report/text/compare.ts";
import type { Answer } from "../../schema/answers.ts";
import { REDACTED_HOST } from "../../snapshot/redact.ts";
import type { Arguments } from "../arguments.ts";
import { jsonOr, type Outcome, showProgress } from "../output.ts";
import { nodesIn, savedTopology } from "../saved.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const unreadable: Answer<"fleet">["unreadable"] = [];
  const note = (path: string, reason: string) => unreadable.push({ path, reason });
  const paths = nodesIn(args.operands, note);
  const fleet = new Fleet();
  const hosts = new Set<string>();
  for (const [done, path] of paths.entries()) {
    showProgress(`reading ${done + 1} of ${paths.length}`);
    try {
      const topology = await savedTopology(path);
      const { name } = topology.machine.host;
      const stem = basename(path).replace(/(\.(json|txt|xml))?(\.gz)?$/, "");
      // Where the host's own name does not tell the nodes apart, the file's does.
      const host = [name, stem].find((it) => it && it !== REDACTED_HOST && !hosts.has(it)) ?? path;
      hosts.add(host);
      fleet.add(host, profileOf(topology));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      note(path, error.message);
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
