import type { ReadBytes } from "../snapshot/folder.ts";
import { type Entry, TOP } from "../snapshot/snapshot.ts";
import { type Failure, isFailure, type Tree } from "./tree.ts";

/** The most that sysfs returns for one attribute. */
const PAGE_BYTES = 4096;

/** Reads a tree, and keeps every answer in the form of a snapshot's `files`. */
export class Recorder {
  readonly files: Record<string, Record<string, Entry>> = {};
  readonly tree: Tree;

  constructor(tree: Tree) {
    this.tree = tree;
  }

  folder(path: string): RecordedFolder {
    return new RecordedFolder(this, path);
  }
}

/** Every read is saved in the snapshot, so callers often read a file and ignore the result. */
export class RecordedFolder {
  readonly #recorder: Recorder;
  readonly path: string;

  #entries: Record<string, Entry> | undefined;

  constructor(recorder: Recorder, path: string) {
    this.#recorder = recorder;
    this.path = path;
  }

  text(name: string, limit = PAGE_BYTES): string | null {
    const text = this.#recorder.tree.text(this.#locate(name), limit);
    this.keep(name, text);
    return typeof text === "string" ? text : null;
  }

  /** For a file that is longer than a page, which is the most that sysfs gives in one read. */
  longText(name: string, limit: number): void {
    this.keep(name, this.#recorder.tree.stream(this.#locate(name), limit));
  }

  texts(...names: string[]): void {
    for (const name of names) this.text(name);
  }

  link(name: string): string | null {
    const link = this.#recorder.tree.link(this.#locate(name));
    if (isFailure(link)) return null;
    this.keep(name, { link });
    return link;
  }

  /**
   * The names that match `wanted`, sorted so that the snapshot does not depend on the disk's order.
   */
  list(name = ".", wanted?: RegExp): readonly string[] {
    const names = this.#recorder.tree.list(this.#locate(name));
    const list = isFailure(names) ? [] : names.filter((it) => wanted?.test(it) ?? true).sort();
    this.keep(name, isFailure(names) ? names : { list });
    return list;
  }

  /** Opens a binary file without recording anything. */
  open(name: string, use: (read: ReadBytes) => void): Failure | void {
    return this.#recorder.tree.open(this.#locate(name), use);
  }

  /** Records only the byte ranges that `use` reads. Returns `null` if the file cannot be opened. */
  bytes<T>(name: string, use: (read: ReadBytes) => T): T | null {
    const pieces: Record<number, string> = {};
    let result: T | null = null;
    const failure = this.open(name, (read) => {
      result = use((offset, length) => {
        const piece = read(offset, length);
        if (piece === null || piece.length < length * 2) return null;
        if (piece.length > (pieces[offset]?.length ?? 0)) pieces[offset] = piece;
        return piece;
      });
    });
    this.keep(name, failure ?? { hex: pieces });
    return result;
  }

  /** Whether an earlier read through this object recorded an entry of this name. */
  has(name: string): boolean {
    return this.#entries?.[name] !== undefined;
  }

  /** Records an entry. A missing file leaves none. */
  keep(name: string, entry: Entry | Failure): void {
    if (isFailure(entry) && (entry.error === "ENOENT" || entry.error === "ENOTDIR")) return;
    this.#entries ??= this.#recorder.files[this.path] ??= {};
    this.#entries[name] = entry;
  }

  #locate(name: string): string {
    if (name === ".") return this.path;
    return this.path === TOP ? name : `${this.path}/${name}`;
  }
}
