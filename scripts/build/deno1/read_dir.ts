import { libcFiles } from "../../../lib/capture/disk.ts";

/** Deno 1 leaves out the names that are not UTF-8. This adds them from libc, as Deno 2 spells them. */
export function readDirSync(folder: string): Pick<Deno.DirEntry, "name" | "isFile">[] {
  // Written in full, the name would be replaced by this very function.
  const { readDirSync: builtIn } = Deno;
  const entries = [...builtIn(folder)];
  const all = libcFiles().list(folder, Infinity);
  const leftOut = Array.isArray(all) && all.length > entries.length
    ? all.filter((name) => name.includes("\ufffd"))
    : [];
  return [...entries, ...leftOut.map((name) => ({ name, isFile: false }))];
}
