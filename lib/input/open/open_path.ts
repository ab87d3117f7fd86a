/** Opens what was saved from another machine: a file of any known kind, a sosreport, or its sysfs. */
import { InputError } from "../../base/errors.ts";
import { orInputError } from "../../base/system_errors.ts";
import { captureDump } from "../../capture/capture.ts";
import { confinedTree } from "../../capture/confined_tree.ts";
import { isFailure, mounted } from "../../capture/tree.ts";
import { KFD_NODES } from "../../snapshot/snapshot.ts";
import { decodeFile } from "../decode_text.ts";
import { type Part, snapshotPart, UnreadableInput } from "../part.ts";
import { openSosreport, SOS_COMMANDS } from "./sosreport.ts";
import { nameOfPath, readInput } from "./read_file.ts";

export async function openPath(path: string): Promise<Part[]> {
  const name = nameOfPath(path);
  try {
    const isFolder = path !== "-" &&
      orInputError("cannot read it", () => Deno.statSync(path)).isDirectory;
    return isFolder ? openFolder(name, path) : decodeFile(name, await readInput(path));
  } catch (error) {
    throw error instanceof InputError ? new UnreadableInput(name, error.message) : error;
  }
}

/** An unpacked archive often has its files one folder down, and AMD's dumps hold only KFD's. */
function openFolder(name: string, folder: string, mayDescend = true): Part[] {
  const tree = confinedTree(folder);
  const names = tree.list("");
  if (isFailure(names)) throw new InputError(`cannot list it: ${names.error}`);
  if (names.includes(SOS_COMMANDS)) return openSosreport(name, tree);
  if (names.includes("sys")) return [snapshotPart(name, captureDump(tree))];
  if (names.includes("nodes")) {
    return [snapshotPart(name, captureDump(mounted(tree, KFD_NODES.replace("/nodes", ""))))];
  }
  const [only, another] = names;
  if (mayDescend && only && !another && Deno.lstatSync(`${folder}/${only}`).isDirectory) {
    return openFolder(name, `${folder}/${only}`, false);
  }
  throw new InputError("this folder holds no sys; for a folder of snapshots, use `topo fleet`");
}
