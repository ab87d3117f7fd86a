import type { Entries, Snapshot } from "./snapshot.ts";

/** Reads `length` bytes at `offset` as hexadecimal, or gives `null` when they are not all there. */
export type ReadBytes = (offset: number, length: number) => string | null;

const NO_ENTRIES: Entries = {};

export function entriesAt({ files }: Snapshot, path: string): Entries {
  return Object.hasOwn(files, path) ? files[path] ?? NO_ENTRIES : NO_ENTRIES;
}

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

  /** The last part of a link's target: the driver's name for `driver`, a bus id for `physfn`. */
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

  /** Whether permission to read the file was denied. */
  isDenied(name: string): boolean {
    return this.error(name) === "EPERM" || this.error(name) === "EACCES";
  }

  /** A reader for a binary file. It can repeat only the reads that the capture made. */
  bytes(name: string): ReadBytes {
    const entry = this.#entries[name];
    const pieces = typeof entry === "object" && "hex" in entry ? entry.hex : {};
    return (offset, length) => {
      const piece = pieces[offset];
      return piece === undefined || piece.length < length * 2 ? null : piece;
    };
  }
}
