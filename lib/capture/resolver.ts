import type { FileType } from "../../ffi/libc.ts";
import { type Failure, isFailure } from "./tree.ts";

export interface Resolved {
  /** Contains no links. The top of the tree is the empty path. */
  readonly path: string;
  readonly type: FileType;
}

const MAX_LINKS = 40;

/** Resolves symbolic links one part at a time, so that none can lead out of the tree. */
export class Resolver {
  readonly #folders = new Map<string, Resolved | Failure>([["", { path: "", type: "folder" }]]);
  readonly #typeOf: (path: string) => FileType | Failure;
  readonly #targetOf: (path: string) => string | Failure;
  #linksLeft = 0;

  /** Both functions are called only with paths whose parent folders are already resolved. */
  constructor(
    typeOf: (path: string) => FileType | Failure,
    target: (path: string) => string | Failure,
  ) {
    this.#typeOf = typeOf;
    this.#targetOf = target;
  }

  resolve(path: string): Resolved | Failure {
    const inParent = this.resolveParent(path);
    return isFailure(inParent) ? inParent : this.#follow(inParent);
  }

  /** Resolves all but the last part of a path, so that a link itself can be read. */
  resolveParent(path: string): string | Failure {
    this.#linksLeft = MAX_LINKS;
    const cut = path.lastIndexOf("/");
    const folder = this.#resolveFolder(path.slice(0, Math.max(cut, 0)));
    return isFailure(folder) ? folder : join(folder.path, path.slice(cut + 1));
  }

  #resolveFolder(path: string): Resolved | Failure {
    let folder = this.#folders.get(path);
    if (!folder) {
      const cut = path.lastIndexOf("/");
      folder = this.#step(
        this.#resolveFolder(path.slice(0, Math.max(cut, 0))),
        path.slice(cut + 1),
      );
      this.#folders.set(path, folder);
    }
    return folder;
  }

  #step(from: Resolved | Failure, name: string): Resolved | Failure {
    if (isFailure(from)) return from;
    if (from.type !== "folder") return { error: "ENOTDIR" };
    if (name === "" || name === ".") return from;
    if (name !== "..") return this.#follow(join(from.path, name));
    return from.path === "" ? { error: "outside the folder" } : parentFolder(from.path);
  }

  #follow(path: string): Resolved | Failure {
    const known = this.#folders.get(path);
    if (known) return known;
    const type = this.#typeOf(path);
    if (isFailure(type)) return type;
    if (type === "folder") this.#folders.set(path, { path, type });
    if (type !== "link") return { path, type };
    const target = this.#linksLeft-- > 0 ? this.#targetOf(path) : { error: "ELOOP" };
    if (isFailure(target)) return target;
    // An absolute target starts at the top of the tree, as it would after chroot.
    const start: Resolved | Failure = parentFolder(target.startsWith("/") ? "" : path);
    return target.split("/").reduce<Resolved | Failure>((at, name) => this.#step(at, name), start);
  }
}

function join(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

function parentFolder(path: string): Resolved {
  return { path: path.slice(0, Math.max(path.lastIndexOf("/"), 0)), type: "folder" };
}
