/** A copy of a machine's own files: its `sys` and `proc`, a sosreport, or AMD's KFD topology. */
import { captureDump } from "../../capture/capture.ts";
import { isFailure, mounted, type Tree } from "../../capture/tree.ts";
import { KFD_NODES } from "../../snapshot/snapshot.ts";
import { type Part, snapshotPart } from "../part.ts";
import { SOS_COMMANDS, sosSystemPart } from "./sosreport.ts";

/** Splits a path into the folder that holds a copy, and the path below that folder. */
const IN_A_COPY =
  /^(|.*?\/)((?:sys\/(?:bus|class|devices|hypervisor|kernel|module)|proc|nodes\/\d+|sos_commands)(?:\/.*)?)$/;

/** sos names the folder of a report like this. */
const IN_A_SOSREPORT = /^((?:.*\/)?sosreport-[^/]*\/)(?!.*sosreport-)(.+)$/;

export function placeInCopy(path: string): { top: string; below: string } | null {
  const [, top, below] = IN_A_SOSREPORT.exec(path) ?? IN_A_COPY.exec(path) ?? [];
  return top === undefined || below === undefined ? null : { top, below };
}

/**
 * `null` for a folder that is not such a copy. A sosreport's command outputs are read separately.
 */
export function systemCopyPart(name: string, tree: Tree): Part | null {
  const has = (path: string) => !isFailure(tree.list(path));
  if (has(SOS_COMMANDS)) return sosSystemPart(name, tree);
  if (has("sys")) return snapshotPart(name, captureDump(tree));
  if (isFailure(tree.text("nodes/0/properties", 1))) return null;
  return snapshotPart(name, captureDump(mounted(tree, KFD_NODES.replace("/nodes", ""))));
}
