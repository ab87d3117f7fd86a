import type { Failure } from "../../ffi/libc.ts";
import { hex } from "../base/bus_id.ts";
import type { ReadBytes } from "../snapshot/folder.ts";

export type { Failure };

/** A folder that holds `sys` and `proc`, on disk or simulated. Paths are relative to it. */
export interface Tree {
  text(path: string, limit: number): string | Failure;

  /** Reads until no more data is available, for a file such as `/dev/kmsg` that has no end. */
  stream(path: string, limit: number): string | Failure;
  /** The last `limit` bytes of a plain file. */
  tail(path: string, limit: number): string | Failure;
  link(path: string): string | Failure;
  list(path: string): string[] | Failure;
  /** Calls `use` with a reader for a binary file. A read past the end returns fewer bytes. */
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

/** A tree that holds `tree` at the path `at`, and nothing else. */
export function mounted(tree: Tree, at: string): Tree {
  const inside = <T>(path: string, use: (path: string) => T): T | Failure =>
    `${path}/`.startsWith(`${at}/`) ? use(path.slice(at.length + 1)) : { error: "ENOENT" };
  return {
    text: (path, limit) => inside(path, (inner) => tree.text(inner, limit)),
    stream: (path, limit) => inside(path, (inner) => tree.stream(inner, limit)),
    tail: (path, limit) => inside(path, (inner) => tree.tail(inner, limit)),
    link: (path) => inside(path, (inner) => tree.link(inner)),
    list: (path) => inside(path, (inner) => tree.list(inner)),
    open: (path, use) => inside(path, (inner) => tree.open(inner, use)),
  };
}
