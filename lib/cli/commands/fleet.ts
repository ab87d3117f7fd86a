import { basename, join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { unique } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { Fleet } from "../../analysis/compare/fleet.ts";
import { profileOf } from "../../analysis/compare/profile.ts";
import { fleetText } from "../../report/text/compare.ts";
import type { Answer } from "../../schema/answers.ts";
import { REDACTED_HOST } from "../../snapshot/redact.ts";
import type { Arguments } from "../arguments.ts";
import { jsonOr, type Outcome, showProgress } from "../output.ts";
import { isFolder, savedTopology } from "../saved.ts";
import { orInputError } from "../system_errors.ts";

type Unreadable = Answer<"fleet">["unreadable"];

export async function run(args: Arguments): Promise<Outcome> {
  const unreadable: Unreadable = [];
  const paths = unique(args.operands.flatMap((path) => nodesIn(path, unreadable)));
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
      noteUnreadable(unreadable, path, error);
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

function noteUnreadable(unreadable: Unreadable, path: string, error: unknown): void {
  if (!(error instanceof InputError)) throw error;
  unreadable.push({ path, reason: error.message });
}

/** The files below a folder. A folder that holds `sys` is one node, and links to folders are not followed. */
function nodesIn(path: string, unreadable: Unreadable, depth = 0): string[] {
  try {
    if (!isFolder(path)) {
      if (depth === 0 || Deno.statSync(path).isFile) return [path];
      throw new InputError("not a plain file");
    }
    if (depth > 0 && Deno.lstatSync(path).isSymlink) return [];
    enforce("levels of nesting", depth);
    const names = orInputError("cannot list it", () => [...Deno.readDirSync(path)]).map((
      { name },
    ) => name);
    if (names.includes("sys")) return [path];
    return names.filter((name) => !name.startsWith(".")).sort(compareNames)
      .flatMap((name) => nodesIn(join(path, name), unreadable, depth + 1));
  } catch (error) {
    noteUnreadable(unreadable, path, error);
    return [];
  }
}
