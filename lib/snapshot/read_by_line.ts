/**
 * A fast reader for a snapshot in the layout of `formatSnapshot`, with one folder or call on each
 * line. Nodes of one kind have mostly equal lines, which are parsed once and then shared.
 */
import * as v from "valibot";
import { flatten } from "../base/lists.ts";
import type { SnapshotCache } from "./cache.ts";
import { callSchema, entrySchema, snapshotSchema } from "./validate_snapshot.ts";
import type { Entries, Entry, Snapshot } from "./snapshot.ts";

/** The text between the header fields, the folders, NVML's outcome, NVML's calls and `cudart`. */
const SEPARATORS = [',\n"files":{\n', '},\n"nvml":', ',"calls":[', ']},\n"cudart":'];

/**
 * `null` for any other layout or a damaged text. The ordinary JSON reader then reports the error.
 */
export function readByLine(text: string, cache: SnapshotCache): Snapshot | null {
  const [head, folders = "", nvml, calls = "", cudart] = splitAtEach(text, SEPARATORS);
  if (cudart === undefined) return null;
  try {
    const skeletonText = `${head},"files":{},"nvml":${nvml},"calls":[]},"cudart":${cudart}`;
    const skeleton = v.parse(snapshotSchema, JSON.parse(skeletonText));
    const files: Record<string, Entries> = {};
    for (const [path, entries] of flatten(cache.parseLines(linesIn(folders), parseFolders))) {
      files[path] = entries;
    }
    const parsedCalls = cache.parseLines(linesIn(calls), parseCall);
    return { ...skeleton, files, nvml: { ...skeleton.nvml, calls: parsedCalls } };
  } catch (error) {
    if (error instanceof SyntaxError || v.isValiError(error)) return null;
    throw error;
  }
}

const linesIn = (list: string) => list === "" ? [] : list.split(",\n");
const parseFolders = (line: string) =>
  Object.entries(JSON.parse(`{${line}}`)).map(([path, it]) => [path, readEntries(it)] as const);
const parseCall = (line: string) => v.parse(callSchema, JSON.parse(line));

/** Most entries are plain text, which needs no schema. */
function readEntries(folder: unknown): Entries {
  if (folder?.constructor !== Object) throw new SyntaxError("a folder is not an object");
  const entries = folder as Record<string, Entry>;
  for (const name in entries) {
    if (typeof entries[name] !== "string") entries[name] = v.parse(entrySchema, entries[name]);
  }
  return entries;
}

/** Splits at each separator in turn, and stops at the first one that is not found. */
function splitAtEach(text: string, [separator, ...more]: readonly string[]): string[] {
  if (separator === undefined) return [text];
  const at = text.indexOf(separator);
  return at < 0
    ? [text]
    : [text.slice(0, at), ...splitAtEach(text.slice(at + separator.length), more)];
}
