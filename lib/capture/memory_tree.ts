import { Resolver } from "./resolver.ts";
import { type Failure, isFailure, toHex, type Tree } from "./tree.ts";

/**
 * Files, links and unreadable files by path. Folders follow from the paths; an empty one is a path
 * that ends in `/`.
 */
export type FileMap = ReadonlyMap<
  string,
  string | Uint8Array | { readonly link: string } | Failure
>;

const MISSING: Failure = { error: "ENOENT" };

/** A tree in memory, so that the capture can read a simulated machine or an archive. */
export function memoryTree(files: FileMap): Tree {
  const folders = new Map<string, Set<string>>();
  const addToFolder = (path: string): void => {
    const cut = path.lastIndexOf("/");
    const folder = path.slice(0, Math.max(cut, 0));
    if (!folders.has(folder) && folder !== "") addToFolder(folder);
    folders.set(folder, (folders.get(folder) ?? new Set<string>()).add(path.slice(cut + 1)));
  };
  for (const path of files.keys()) addToFolder(path);

  const targetOf = (path: string) => {
    const file = files.get(path);
    return typeof file === "object" && "link" in file ? file.link : MISSING;
  };
  const resolver = new Resolver((path) => {
    if (folders.has(path)) return "folder";
    if (!files.has(path)) return MISSING;
    return isFailure(targetOf(path)) ? "file" : "link";
  }, targetOf);
  const lookUp = <T>(table: ReadonlyMap<string, T>, path: string) => {
    const resolved = resolver.resolve(path);
    return isFailure(resolved) ? undefined : table.get(resolved.path);
  };

  const text = (path: string, limit: number) => {
    const file = lookUp(files, path);
    if (typeof file === "string") return file.slice(0, limit);
    return isFailure(file) ? file : MISSING;
  };

  return {
    text,
    stream: text,
    tail(path, limit) {
      const whole = text(path, Infinity);
      return isFailure(whole) ? whole : whole.slice(-limit);
    },
    link(path) {
      const link = resolver.resolveParent(path);
      return isFailure(link) ? link : targetOf(link);
    },
    list(path) {
      const names = lookUp(folders, path);
      return names ? [...names].filter(Boolean) : MISSING;
    },
    open(path, use) {
      const file = lookUp(files, path);
      const bytes = typeof file === "string" ? new TextEncoder().encode(file) : file;
      if (!(bytes instanceof Uint8Array)) return isFailure(bytes) ? bytes : MISSING;
      use((offset, length) => toHex(bytes.subarray(offset, offset + length)));
    },
  };
}
