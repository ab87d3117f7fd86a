import type { FileType } from "../../ffi/libc.ts";
import { diskTree, libcFiles } from "./disk.ts";
import { Resolver } from "./resolver.ts";
import { isFailure, type Tree } from "./tree.ts";

/** Reads an untrusted folder. Only plain files and folders inside it are ever opened. */
export function confinedTree(folder: string): Tree {
  const files = libcFiles();
  const root = Deno.realPathSync(folder).replace(/\/$/, "");
  const resolver = new Resolver(
    (path) => files.typeOf(`${root}/${path}`),
    (path) => {
      const target = files.readLink(`${root}/${path}`);
      return !isFailure(target) && target.startsWith(`${root}/`)
        ? target.slice(root.length)
        : target;
    },
  );
  const locate = (path: string, type: FileType) => {
    const resolved = resolver.resolve(path);
    if (isFailure(resolved)) return resolved;
    return resolved.type === type ? `${root}/${resolved.path}` : { error: `not a plain ${type}` };
  };
  const locateLink = (path: string) => {
    const link = resolver.resolveParent(path);
    return isFailure(link) ? link : `${root}/${link}`;
  };
  return diskTree(files, locate, locateLink);
}
