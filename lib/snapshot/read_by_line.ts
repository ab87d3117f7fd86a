/**
 * Reads a snapshot that is still as `formatSnapshot` wrote it, with one folder or call on each line.
 * Nodes of one kind agree on most lines, so those are read once, and the snapshots share the result.
 */
import * as v from "valibot";
import { flatten } from "../base/lists.ts";
import { callSchema, entrySchema, snapshotSchema } from "./read.ts";
import type { Entries, Entry, Snapshot } from "./snapshot.ts";

/** What stands between the head, the folders, NVML's outcome, its calls and the rest. */
const SEPARATORS = [',\n"files":{\n', '},\n"nvml":', ',"calls":[', ']},\n"cudart":'];

/** `null` for any other text, or a damaged one. Reading it whole then finds what is wrong. */
export function readByLine(text: string): Snapshot | null {
  const [head, folders = "", nvml, calls = "", rest] = cutAt(text, SEPARATORS);
  if (rest === undefined) return null;
  try {
    const emptied = `${head},"files":{},"nvml":${nvml},"calls":[]},"cudart":${rest}`;
    const frame = v.parse(snapshotSchema, JSON.parse(emptied));
    const files: Record<string, Entries> = {};
    for (const [path, entries] of flatten(readFolders(folders))) files[path] = entries;
    return { ...frame, files, nvml: { ...frame.nvml, calls: readCalls(calls) } };
  } catch (error) {
    if (error instanceof SyntaxError || v.isValiError(error)) return null;
    throw error;
  }
}

const readFolders = lineReader((line) =>
  Object.entries(JSON.parse(`{${line}}`)).map(([path, it]) => [path, readEntries(it)] as const)
);
const readCalls = lineReader((line) => v.parse(callSchema, JSON.parse(line)));

/** Most entries are plain text, which needs no schema. */
function readEntries(folder: unknown): Entries {
  if (folder?.constructor !== Object) throw new SyntaxError("a folder is not an object");
  const entries = folder as Record<string, Entry>;
  for (const name in entries) {
    if (typeof entries[name] !== "string") entries[name] = v.parse(entrySchema, entries[name]);
  }
  return entries;
}

/** Reads the items of a list, except those that the last list had in the same place. */
function lineReader<T>(read: (line: string) => T): (list: string) => T[] {
  let last: { lines: string[]; items: T[] } = { lines: [], items: [] };
  return (list) => {
    const lines = list === "" ? [] : list.split(",\n");
    const items = lines.map((line, at) => line === last.lines[at] && last.items[at] || read(line));
    last = { lines, items };
    return items;
  };
}

/** The pieces around the separators, as far as those are found. */
function cutAt(text: string, [separator, ...more]: readonly string[]): string[] {
  if (separator === undefined) return [text];
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), ...cutAt(text.slice(at + separator.length), more)];
}
