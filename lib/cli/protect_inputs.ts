/** Keeps `-o` from overwriting what the same command reads. */
import { dirname } from "node:path";
import { InputError } from "../base/errors.ts";
import { orInputError } from "../base/system_errors.ts";
import { listFiles } from "../input/open/list_files.ts";
import type { Arguments } from "./arguments.ts";
import { followLink, isSameFile, statOf } from "./file_identity.ts";
import { remark } from "./streams.ts";

/** The paths that topo reads below `--root`. Output may be written anywhere else below it. */
const READ_BELOW_ROOT = ["sys", "proc", "dev/kmsg", "etc/hostname"];

/** Throws when `output` is an input file, or an existing file in an input folder. */
export function protectInputs(args: Arguments, output: string): void {
  const namedInputs = args.inputPaths.map((path) => path === "-" ? "/dev/stdin" : path);
  const belowRoot = args.all("root").flatMap((root) =>
    READ_BELOW_ROOT.map((name) => `${root}/${name}`)
  );
  const existing = orInputError(`cannot write ${output}`, () => statOf(output));
  if (!existing) {
    const folder = findPathTo(namedInputs, foldersAbove(output));
    if (folder) remark(`${output} is in the input ${folder}, so a second run will not replace it`);
    return;
  }
  // A terminal or a pipe can be both the input and the output, since writing destroys nothing.
  if (!existing.isFile) return;

  // The listing follows the links in a folder, which may lead out of it.
  const inputs = [...namedInputs, ...belowRoot, ...listFiles(namedInputs, () => {})];
  const refuse = (reason: string) =>
    new InputError(`cannot write ${output}: ${reason}, which this command reads; write elsewhere`);
  const file = findPathTo(inputs, [existing]);
  if (file) throw refuse(`it would overwrite ${file}`);
  const target = orInputError(`cannot write ${output}`, () => followLink(output));
  const folder = findPathTo(inputs, foldersAbove(target));
  if (folder) throw refuse(`it is a file of ${folder}`);
}

function findPathTo(paths: readonly string[], files: readonly Deno.FileInfo[]): string | undefined {
  return paths.find((path) => {
    const info = statIfReachable(path);
    return files.some((file) => isSameFile(file, info));
  });
}

/** Appends `..` and lets the kernel resolve it, which finds the real parents behind any symlink. */
function foldersAbove(path: string): Deno.FileInfo[] {
  const folders: Deno.FileInfo[] = [];
  for (let folder = dirname(path);; folder += "/..") {
    const info = statIfReachable(folder);
    if (!info || isSameFile(info, folders.at(-1) ?? null)) return folders;
    folders.push(info);
  }
}

/** A path that cannot be reached is reported by the code that reads or writes it. */
function statIfReachable(path: string): Deno.FileInfo | null {
  try {
    return Deno.statSync(path);
  } catch {
    return null;
  }
}
