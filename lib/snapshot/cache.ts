import { isSameList } from "../base/lists.ts";
import { entriesAt, Folder } from "./folder.ts";
import type { Call, Entries, Snapshot } from "./snapshot.ts";

/**
 * Saves work when many snapshots are read. Nodes of one kind have mostly equal lines, so they share
 * what is parsed and decoded from those lines. Each method returns what a direct call of its
 * callback would return. The callback must depend only on its argument, and its result must not be
 * modified.
 */
export class SnapshotCache {
  /** Each of these maps is keyed by the callback whose results it holds. */
  readonly #lastLines = new Map<unknown, { lines: readonly string[]; items: readonly unknown[] }>();
  readonly #lastCalls = new Map<unknown, { calls: readonly Call[]; result: unknown }>();
  readonly #lastFolders = new Map<unknown, Map<string, { entries: Entries; result: unknown }>>();

  /** Parses each line, unless the previous snapshot had the same line in the same place. */
  parseLines<T>(lines: readonly string[], parse: (line: string) => T): readonly T[] {
    const last = this.#lastLines.get(parse);
    const items = lines.map((line, at) =>
      line === last?.lines[at] ? last.items[at] as T : parse(line)
    );
    this.#lastLines.set(parse, { lines, items });
    return items;
  }

  /** Decodes a folder, unless the previous snapshot had the same line for it. */
  decodeFolder<T>(snapshot: Snapshot, path: string, decode: (folder: Folder) => T): T {
    const entries = entriesAt(snapshot, path);
    let byPath = this.#lastFolders.get(decode);
    if (!byPath) this.#lastFolders.set(decode, byPath = new Map());
    const last = byPath.get(path);
    if (last?.entries === entries) return last.result as T;
    const result = decode(new Folder(entries));
    byPath.set(path, { entries, result });
    return result;
  }

  /** Decodes the calls, unless they are the ones that the previous snapshot had. */
  decodeCalls<T>(calls: readonly Call[], decode: (calls: readonly Call[]) => T): T {
    const last = this.#lastCalls.get(decode);
    if (last && isSameList(last.calls, calls)) return last.result as T;
    const result = decode(calls);
    this.#lastCalls.set(decode, { calls, result });
    return result;
  }
}
