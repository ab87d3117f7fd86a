import type { Failure } from "../../ffi/libc.ts";
import { hex } from "../base/bus_id.ts";
import type { ReadBytes } from "../snapshot/folder.ts";

export type { Failure };

/** A folder that holds `sys` and `proc`, on disk or simulated. Paths are relative to it. */
export interface Tree {
  text(path: string, limit: number): string | Failure;

  /** For a file that gives one record to each read, and has no end to wait for. */
  stream(path: string, limit: number): string | Failure;
  /** The last `limit` bytes of a plain file. */
  tail(path: string, limit: number): string | Failure;
  link(path: string): string | Failure;
  list(path: string): string[] | Failure;
  /** Lends `use` a reader for a binary file. At the end of the file, it gives fewer bytes. */
  open(path: string, use: (read: ReadBytes) => void): Failure | void;
}

export function isFailure(result: unknown): result is Failure {
  return typeof result === "object" && result !== null && "error" in result;
}

export function toHex(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at++) text += hex(bytes[at] ?? 0, 2);
  return text;
}

/** Shows `tree` at the path `at`, with nothing else around it. */
export function mounted(tree: Tree, at: string): Tree {
  const inside = <T>(path: string, use: (path: string) => T): T | Failure =>
    `${path}/`.startsWith(`${at}/`) ? use(path.slice(at.length + 1)) : { error: "ENOENT" };
  return {
    text: (path, limit) => inside(path, (path) => tree.text(path, limit)),
    stream: (path, limit) => inside(path, (path) => tree.stream(path, limit)),
    tail: (path, limit) => inside(path, (path) => tree.tail(path, limit)),
    link: (path) => inside(path, (path) => tree.link(path)),
    list: (path) => inside(path, (path) => tree.list(path)),
    open: (path, use) => inside(path, (path) => tree.open(path, use)),
  };
}
