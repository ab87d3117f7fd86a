/** The only loader. Every command reads its files, folders and archives through `load`, once. */
import { relative } from "node:path";
import { DamagedFile, InputError } from "../../base/errors.ts";
import { enforce, enforceSize, MAX_BUNDLE_BYTES, MAX_INPUT_BYTES } from "../../base/limits.ts";
import { orInputError } from "../../base/system_errors.ts";
import { confinedTree } from "../../capture/confined_tree.ts";
import { memoryTree } from "../../capture/memory_tree.ts";
import { isFailure, type Tree } from "../../capture/tree.ts";
import type { Contents } from "../contents.ts";
import { UnreadableInput } from "../part.ts";
import { UNKNOWN_SENDER } from "../section.ts";
import { Bundle } from "./bundle.ts";
import { isSystemCopy, listFiles } from "./list_files.ts";
import { type Packing, packingOf } from "./packing.ts";
import { joinPieces, nameOfPath, type Pieces, piecesOf, withStart } from "./read_file.ts";
import { readText, type Request, type TextFile } from "./read_text.ts";
import { sosCommandAt, sosCommandFiles } from "./sosreport.ts";
import { placeInCopy, systemCopyPart } from "./system_copy.ts";
import type { Member } from "./unpack.ts";

/** No file of `sys` or `proc` that topo reads is larger. */
const MAX_SYSTEM_FILE_BYTES = 2 ** 20;

/** `-` is stdin. Throws when the input holds nothing that is wanted. */
export async function load(path: string, request: Request): Promise<Contents> {
  const file = { ...UNKNOWN_SENDER, origin: nameOfPath(path), path: nameOfPath(path), command: "" };
  try {
    return await loadPath(path, file, request);
  } catch (error) {
    throw error instanceof InputError ? new UnreadableInput(file.origin, error.message) : error;
  }
}

function loadPath(path: string, file: TextFile, request: Request): Promise<Contents> {
  const isFolder = path !== "-" &&
    orInputError("cannot read it", () => Deno.statSync(path)).isDirectory;
  if (!isFolder) return loadPieces(file, piecesOf(path), request);
  return isSystemCopy(path)
    ? loadSystemCopy(file, confinedTree(path), request)
    : loadFolder(path, file, request);
}

/** `outer` lists the compressions and archives that have been opened to reach these bytes. */
function loadPieces(
  file: TextFile,
  given: Pieces,
  request: Request,
  outer: readonly Packing[] = [],
): Promise<Contents> {
  return withStart(given, (start, pieces) => {
    const packing = packingOf(start);
    return packing
      ? loadPacked(file, packing, pieces, request, outer)
      : readText(file, start, pieces, request);
  });
}

async function loadPacked(
  file: TextFile,
  packing: Packing,
  pieces: Pieces,
  request: Request,
  outer: readonly Packing[],
): Promise<Contents> {
  const inner = [...outer, packing];
  enforce("layers of packing", inner.length);
  const { gunzip, untar, unxz, unzip } = await import("./unpack.ts");
  switch (packing) {
    case "gzip":
      return loadPieces(file, gunzip(pieces), request, inner);
    case "xz":
      // The library unpacks one stream at a time.
      if (outer.includes("xz")) throw new InputError("this is xz inside xz; unpack the outer file");
      return loadPieces(file, unxz(pieces), request, inner);
    case "tar":
      return loadArchive(file, untar(pieces), request, inner);
    case "zip":
      return loadArchive(file, unzip(pieces), request, inner);
    default:
      throw new InputError(`this is compressed with ${packing}; unpack it with \`${packing} -d\``);
  }
}

async function loadFolder(folder: string, file: TextFile, request: Request): Promise<Contents> {
  const bundle = new Bundle(file, request);
  const fileAt = (path: string) => ({ ...bundle.fileAt(relative(folder, path)), origin: path });
  const unlisted: [string, string][] = [];
  for (const path of listFiles([folder], (path, reason) => unlisted.push([path, reason]))) {
    await bundle.add(fileAt(path), () => loadPath(path, fileAt(path), bundle.request));
  }
  for (const [path, reason] of unlisted) {
    await bundle.add(fileAt(path), () => Promise.reject(new InputError(reason)));
  }
  return bundle.finish();
}

async function loadSystemCopy(file: TextFile, tree: Tree, request: Request): Promise<Contents> {
  const bundle = new Bundle(file, request);
  const part = systemCopyPart(file.origin, tree);
  if (part) bundle.addPart({ ...part, sender: file });
  for (const path of sosCommandFiles(tree)) {
    const text = tree.stream(path, 4 * MAX_INPUT_BYTES);
    if (isFailure(text)) continue;
    const command = bundle.fileAt(path, "");
    await bundle.add(command, () => loadPieces(command, new Blob([text]).stream(), bundle.request));
  }
  return bundle.finish();
}

type SystemFiles = Map<string, string | Uint8Array | { link: string }>;

async function loadArchive(
  file: TextFile,
  members: AsyncIterable<Member>,
  request: Request,
  outer: readonly Packing[],
): Promise<Contents> {
  const bundle = new Bundle(file, request);
  const copies = new Map<string, SystemFiles>();
  let systemBytes = 0;
  try {
    for await (const member of members) {
      const inCopy = placeInCopy(member.path);
      if (inCopy) {
        const files: SystemFiles = copies.get(inCopy.top) ?? new Map();
        copies.set(inCopy.top, files);
        systemBytes += await keepSystemFile(files, inCopy.below, member);
        enforceSize(systemBytes, MAX_BUNDLE_BYTES, "the copies of sys and proc in one archive");
      }
      const isHidden = /(?:^|\/)(?:\.|__MACOSX)/.test(member.path);
      if (member.type !== "file" || isHidden) continue;
      // In a system copy, only the outputs of a sosreport's commands are read as text.
      if (inCopy && !sosCommandAt(inCopy.below)) continue;
      const inner = bundle.fileAt(member.path, inCopy?.top);
      await bundle.add(inner, () => loadPieces(inner, member.pieces, bundle.request, outer));
    }
  } catch (error) {
    if (!(error instanceof DamagedFile)) throw error;
    bundle.addDamage(error);
  }
  for (const [top, files] of copies) {
    const sender = bundle.fileAt(top.slice(0, -1), top);
    const part = systemCopyPart(sender.origin, memoryTree(files));
    if (part) bundle.addPart({ ...part, sender });
  }
  return bundle.finish();
}

/** Adds an archive member to a system copy, and returns the number of bytes that it kept. */
async function keepSystemFile(files: SystemFiles, path: string, member: Member): Promise<number> {
  if (!/^(?:sys|proc|nodes)\//.test(path)) {
    // Of other paths only the top folder matters, since `sos_commands` marks a sosreport.
    files.set(`${path.split("/")[0]}/`, "");
  } else if (member.type === "folder") {
    files.set(`${path}/`, "");
  } else if (member.type === "link") {
    files.set(path, { link: member.target });
  } else if (member.size <= MAX_SYSTEM_FILE_BYTES) {
    const bytes = joinPieces(await Array.fromAsync(member.pieces));
    const isBinary = /\/(?:config|vpd)$/.test(path);
    files.set(path, isBinary ? bytes : new TextDecoder().decode(bytes));
    return bytes.length;
  }
  return 0;
}
