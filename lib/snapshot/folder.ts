import type { Entries, Snapshot } from "./snapshot.ts";

/** Reads `length` bytes at `offset` as hexadecimal, or gives `null` when they are not all there. */
export type ReadBytes = (offset: number, length: number) => string | null;

const NO_ENTRIES: Entries = {};

export const entriesAt = ({ files }: Snapshot, path: string) =>
  Object.hasOwn(files, path) && files[path] || NO_ENTRIES;

export function folderIn(snapshot: Snapshot, path: string): Folder {
  return new Folder(entriesAt(snapshot, path));
}

/** One folder of a snapshot. A name is a path below it; the folder itself is `.`. */
export class Folder {
  readonly #entries: Entries;

  constructor(entries: Entries) {
    this.#entries = entries;
  }

  get names(): readonly string[] {
    return Object.keys(this.#entries);
  }

  has(name: string): boolean {
    return this.#entries[name] !== undefined;
  }

  /** Trimmed; `null` when the file is missing or could not be read. */
  text(name: string): string | null {
    const entry = this.#entries[name];
    return typeof entry === "string" ? entry.trim() : null;
  }

  link(name: string): string | null {
    const entry = this.#entries[name];
    return typeof entry === "object" && "link" in entry ? entry.link : null;
  }

  /** The last part of a link's target, which is what `driver` and `physfn` are read for. */
  linkName(name: string): string | null {
    return this.link(name)?.split("/").at(-1) || null;
  }

  list(name = "."): readonly string[] {
    const entry = this.#entries[name];
    return typeof entry === "object" && "list" in entry ? entry.list : [];
  }

  error(name: string): string | null {
    const entry = this.#entries[name];
    return typeof entry === "object" && "error" in entry ? entry.error : null;
  }

  /** Whether the file could not be read for want of permission. */
  isDenied(name: string): boolean {
    return this.error(name) === "EPERM" || this.error(name) === "EACCES";
  }

  /** Gives back the same reads that the capture made. */
  bytes(name: string): ReadBytes {
    const entry = this.#entries[name];
    const pieces = typeof entry === "object" && "hex" in entry ? entry.hex : {};
    return (offset, length) => {
      const piece = pieces[offset];
      return piece === undefined || piece.length < length * 2 ? null : piece;
    };
  }
}
