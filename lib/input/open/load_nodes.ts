/** The machines in one input, for the commands that take many. */
import { basename } from "node:path";
import type { Topology } from "../../analysis/topology.ts";
import { InputError } from "../../base/errors.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import { type Contents, NO_CONTENTS, type Wanted } from "../contents.ts";
import { groupByHost } from "../hosts.ts";
import { type Part, topologyOf, UnreadableInput } from "../part.ts";
import type { OnUnreadable } from "./list_files.ts";
import { load } from "./load.ts";

export interface Node {
  readonly path: string;
  /** The host's name, or else the name of its file. */
  readonly name: string;
  readonly isNamed: boolean;
  readonly topology: Topology;
}

function reportInputError(onUnreadable: OnUnreadable, place: string, error: unknown): void {
  if (!(error instanceof InputError)) throw error;
  onUnreadable(place, error instanceof UnreadableInput ? error.reason : error.message);
}

export function loadOrReport(
  path: string,
  wanted: Wanted,
  onUnreadable: OnUnreadable,
  cache?: SnapshotCache,
): Promise<Contents> {
  return load(path, { wanted, cache }).catch((error) => {
    reportInputError(onUnreadable, path, error);
    return NO_CONTENTS;
  });
}

/**
 * The machines in the parts of the input at `path`. A damaged part is reported, and the other parts
 * are still used.
 */
export function nodesOf(path: string, parts: readonly Part[], onUnreadable: OnUnreadable): Node[] {
  const groups = parts.length > 0 ? groupByHost(parts) : [];
  const stem = basename(path).replace(/(\.(json|txt|xml|log|tar|zip|tgz))?(\.[gx]z)?$/, "");
  return groups.flatMap(({ host, parts, label }) => {
    const place = groups.length > 1 ? `${path} (${host})` : path;
    try {
      const topology = topologyOf(parts, label);
      for (const { failure } of parts) if (failure) onUnreadable(place, `a part of it: ${failure}`);
      return [{ path, name: host ?? stem, isNamed: host !== null, topology }];
    } catch (error) {
      reportInputError(onUnreadable, place, error);
      return [];
    }
  });
}
