import { diskTree, openFiles } from "./disk.ts";
import { Resolver } from "./resolver.ts";
import { isFailure, type Tree } from "./tree.ts";

/** A folder from anyone. Only its own plain files and folders are ever opened. */
export function confinedTree(folder: string): Tree {
  const files = openFiles();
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
  return diskTree(files, (path, type) => {
    const found = resolver.resolve(path);
    if (isFailure(found)) return found;
    return found.type === type ? `${root}/${found.path}` : { error: `not a plain ${type}` };
  }, (path) => {
    const place = resolver.placeOf(path);
    return isFailure(place) ? place : `${root}/${place}`;
  });
}
