import type { Failure, FileType } from "../../ffi/libc.ts";
import type { ReadBytes } from "../snapshot/folder.ts";

export type { Failure };

/** A folder that holds `sys` and `proc`, on disk or simulated. Paths are relative to it. */
export interface Tree {
  text(path: string, limit: number): string | Failure;
  link(path: string): string | Failure;
  list(path: string): string[] | Failure;
  /** Lends `use` a reader for a binary file. */
  open(path: string, use: (read: ReadBytes) => void): Failure | void;
}

export function isFailure(result: unknown): result is Failure {
  return typeof result === "object" && result !== null && "error" in result;
}

export interface Resolved {
  /** With no link in it. The top of the tree is the empty path. */
  readonly path: string;
  readonly type: FileType;
}

const MAX_LINKS = 40;

/** Follows links by hand, so that none can lead out of the tree. */
export class Resolver {
  readonly #folders = new Map<string, Resolved | Failure>([["", { path: "", type: "folder" }]]);
  readonly #typeOf: (path: string) => FileType | Failure;
  readonly #target: (path: string) => string | Failure;
  #linksLeft = 0;

  /** Both functions are given only paths whose folders are real. */
  constructor(
    typeOf: (path: string) => FileType | Failure,
    target: (path: string) => string | Failure,
  ) {
    this.#typeOf = typeOf;
    this.#target = target;
  }

  resolve(path: string): Resolved | Failure {
    const place = this.placeOf(path);
    return isFailure(place) ? place : this.#follow(place);
  }

  /** Resolves all but the last part, which is how a link itself is found. */
  placeOf(path: string): string | Failure {
    this.#linksLeft = MAX_LINKS;
    const cut = path.lastIndexOf("/");
    const folder = this.#folder(path.slice(0, Math.max(cut, 0)));
    return isFailure(folder) ? folder : join(folder.path, path.slice(cut + 1));
  }

  #folder(path: string): Resolved | Failure {
    let folder = this.#folders.get(path);
    if (!folder) {
      const cut = path.lastIndexOf("/");
      folder = this.#step(this.#folder(path.slice(0, Math.max(cut, 0))), path.slice(cut + 1));
      this.#folders.set(path, folder);
    }
    return folder;
  }

  #step(from: Resolved | Failure, name: string): Resolved | Failure {
    if (isFailure(from)) return from;
    if (from.type !== "folder") return { error: "ENOTDIR" };
    if (name === "" || name === ".") return from;
    if (name !== "..") return this.#follow(join(from.path, name));
    return from.path === "" ? { error: "outside the folder" } : folderOf(from.path);
  }

  #follow(path: string): Resolved | Failure {
    const known = this.#folders.get(path);
    if (known) return known;
    const type = this.#typeOf(path);
    if (isFailure(type)) return type;
    if (type === "folder") this.#folders.set(path, { path, type });
    if (type !== "link") return { path, type };
    const target = this.#linksLeft-- > 0 ? this.#target(path) : { error: "ELOOP" };
    if (isFailure(target)) return target;
    // An absolute target starts at the top of the tree, as it would after chroot.
    const start: Resolved | Failure = folderOf(target.startsWith("/") ? "" : path);
    return target.split("/").reduce<Resolved | Failure>((at, name) => this.#step(at, name), start);
  }
}

function join(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

function folderOf(path: string): Resolved {
  return { path: path.slice(0, Math.max(path.lastIndexOf("/"), 0)), type: "folder" };
}

/** Shows `tree` at the path `at`, with nothing else around it. */
export function mounted(tree: Tree, at: string): Tree {
  const inside = <T>(path: string, use: (path: string) => T): T | Failure =>
    `${path}/`.startsWith(`${at}/`) ? use(path.slice(at.length + 1)) : { error: "ENOENT" };
  return {
    text: (path, limit) => inside(path, (path) => tree.text(path, limit)),
    link: (path) => inside(path, (path) => tree.link(path)),
    list: (path) => inside(path, (path) => tree.list(path)),
    open: (path, use) => inside(path, (path) => tree.open(path, use)),
  };
}
