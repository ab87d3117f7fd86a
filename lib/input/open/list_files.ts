import { statSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { orInputError } from "../../base/system_errors.ts";
import { sortNames } from "../../base/words.ts";

export type OnUnreadable = (path: string, reason: string) => void;

/** An `OnUnreadable` that throws, for a command that needs every one of its files. */
export function refuse(path: string, reason: string): never {
  throw new InputError(`${path}: ${reason}`);
}

/**
 * The files at or below some paths, sorted. A copy of sysfs or a sosreport counts as a file. Links are
 * followed, and a folder that several of them lead to counts once.
 */
export function listFiles(paths: readonly string[], onUnreadable: OnUnreadable): string[] {
  const visited = new Set<string>();
  const visit = (path: string, depth: number): string[] => {
    try {
      if (path === "-") return [path];
      const { dev, ino, isFile, isDirectory } = orInputError(
        "cannot read it",
        () => Deno.statSync(path),
      );
      const key = isDirectory ? `${dev}:${ino}` : path;
      if (visited.has(key)) return [];
      visited.add(key);
      if (!isDirectory) {
        if (depth === 0 || isFile) return [path];
        throw new InputError("not a plain file");
      }
      enforce("levels of nesting", depth);
      if (isSystemCopy(path)) return [path];
      return sortNames(namesIn(path).filter((name) => !name.startsWith(".")))
        .flatMap((name) => visit(join(path, name), depth + 1));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      onUnreadable(
        path,
        path.includes("\ufffd") ? "its name is not UTF-8; rename it" : error.message,
      );
      return [];
    }
  };
  return sortNames(paths).flatMap((path) => visit(path, 0));
}

/** Whether a folder holds a copy of sysfs, a sosreport or AMD's KFD topology. */
export function isSystemCopy(folder: string): boolean {
  const names = namesIn(folder);
  return names.includes("sys") || names.includes("sos_commands") ||
    (names.includes("nodes") &&
      statSync(`${folder}/nodes/0/properties`, { throwIfNoEntry: false }) !== undefined);
}

function namesIn(folder: string): string[] {
  const entries = orInputError("cannot list it", () => [...Deno.readDirSync(folder)]);
  return entries.map(({ name }) => name);
}
