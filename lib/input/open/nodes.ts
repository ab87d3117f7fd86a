/** Loads many machines, one at a time. */
import { basename } from "node:path";
import type { Topology } from "../../analysis/topology.ts";
import { InputError } from "../../base/errors.ts";
import { groupByHost, topologyOf, UnreadableInput } from "../part.ts";
import type { OnUnreadable } from "./list_files.ts";
import { openPath } from "./open_path.ts";

export interface Node {
  readonly path: string;
  /** Its own name, or else that of its file. */
  readonly name: string;
  readonly isNamed: boolean;
  /** When the file was last written, in milliseconds since 1970. */
  readonly savedAt: number | null;
  readonly topology: Topology;
}

/** The hosts in one file. A damaged section is reported, and costs only its own facts. */
export async function nodesIn(path: string, onUnreadable: OnUnreadable): Promise<Node[]> {
  const report = (place: string, error: unknown): never[] => {
    if (!(error instanceof InputError)) throw error;
    onUnreadable(place, error instanceof UnreadableInput ? error.reason : error.message);
    return [];
  };
  const groups = await openPath(path).then(groupByHost, (error) => report(path, error));
  const stem = basename(path).replace(/(\.(json|txt|xml|log))?(\.gz)?$/, "");
  return groups.flatMap(({ host, parts }) => {
    const place = groups.length > 1 ? `${path} (${host})` : path;
    try {
      const topology = topologyOf(parts);
      for (const { failure } of parts) if (failure) onUnreadable(place, `a part of it: ${failure}`);
      const savedAt = path === "-" ? null : Deno.statSync(path).mtime?.getTime() ?? null;
      return [{ path, name: host ?? stem, isNamed: host !== null, savedAt, topology }];
    } catch (error) {
      return report(place, error);
    }
  });
}
