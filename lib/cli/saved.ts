/** Loads what was saved from another machine: a file of any known kind, or a copy of its sysfs. */
import { join } from "node:path";
import { InputError, within } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";
import { compareNames } from "../base/words.ts";
import type { Topology } from "../analysis/topology.ts";
import { captureDump } from "../capture/capture.ts";
import { confinedTree } from "../capture/confined_tree.ts";
import { isFailure, mounted, type Tree } from "../capture/tree.ts";
import { type Decoded, decodeInput } from "../decode/input.ts";
import { KFD_NODES } from "../snapshot/snapshot.ts";
import { type Loaded, topologyOf } from "./interpret.ts";
import { readInput } from "./read.ts";
import { orInputError } from "./system_errors.ts";

export const nameOfPath = (path: string): string => path === "-" ? "stdin" : path;

function isFolder(path: string): boolean {
  return path !== "-" && orInputError("cannot read it", () => Deno.statSync(path)).isDirectory;
}

export async function loadSaved(paths: readonly string[]): Promise<Loaded[]> {
  const inputs: Loaded[] = [];
  for (const path of paths) {
    const name = nameOfPath(path);
    inputs.push({ name, ...await within(name, () => decodePath(path)) });
  }
  return inputs;
}

/** One machine from one path. Its errors do not name the path. */
export async function savedTopology(path: string): Promise<Topology> {
  return topologyOf([{ name: nameOfPath(path), ...await decodePath(path) }]);
}

async function decodePath(path: string): Promise<Decoded> {
  return isFolder(path)
    ? { snapshot: captureDump(dumpIn(path)) }
    : decodeInput(await readInput(path));
}

/** An unpacked archive often has its files one folder down, and AMD's dumps hold only KFD's. */
function dumpIn(folder: string, mayDescend = true): Tree {
  const tree = confinedTree(folder);
  const names = tree.list("");
  if (isFailure(names)) throw new InputError(`cannot list it: ${names.error}`);
  if (names.includes("sys")) return tree;
  if (names.includes("nodes")) return mounted(tree, KFD_NODES.replace("/nodes", ""));
  const [only, another] = names;
  if (mayDescend && only && !another && Deno.lstatSync(`${folder}/${only}`).isDirectory) {
    return dumpIn(`${folder}/${only}`, false);
  }
  throw new InputError("this folder holds no sys; for a folder of snapshots, use `topo fleet`");
}

/**
 * The files at or below some paths, one for each node, sorted. A folder that holds `sys` is one
 * node. Links are followed, and what several of them lead to counts once.
 */
export function nodesIn(
  paths: readonly string[],
  onUnreadable: (path: string, reason: string) => void,
): string[] {
  const seen = new Set<string>();
  const visit = (path: string, depth: number): string[] => {
    try {
      if (path === "-") return [path];
      const { dev, ino, isFile, isDirectory } = orInputError(
        "cannot read it",
        () => Deno.statSync(path),
      );
      const key = isDirectory ? `${dev}:${ino}` : path;
      if (seen.has(key)) return [];
      seen.add(key);
      if (!isDirectory) {
        if (depth === 0 || isFile) return [path];
        throw new InputError("not a plain file");
      }
      enforce("levels of nesting", depth);
      const names = orInputError("cannot list it", () => [...Deno.readDirSync(path)])
        .map(({ name }) => name);
      if (names.includes("sys")) return [path];
      return names.filter((name) => !name.startsWith(".")).sort(compareNames)
        .flatMap((name) => visit(join(path, name), depth + 1));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      onUnreadable(path, error.message);
      return [];
    }
  };
  return paths.toSorted(compareNames).flatMap((path) => visit(path, 0));
}
