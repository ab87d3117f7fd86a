import { join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { orInputError } from "../../base/system_errors.ts";
import { compareNames } from "../../base/words.ts";

export type OnUnreadable = (path: string, reason: string) => void;

/**
 * The files at or below some paths, sorted. A copy of sysfs or a sosreport counts as a file. Links are
 * followed, and a folder that several of them lead to counts once.
 */
export function listFiles(paths: readonly string[], onUnreadable: OnUnreadable): string[] {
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
      if (names.includes("sys") || names.includes("sos_commands")) return [path];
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
