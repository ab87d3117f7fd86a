import type { FileType } from "../../ffi/libc.ts";
import { type Failure, isFailure } from "./tree.ts";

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
