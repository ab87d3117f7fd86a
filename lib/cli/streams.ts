/** Writing to open files, and the remarks and progress on stderr. */
import { printable } from "../report/printable.ts";

export const DEFAULT_WIDTH = 100;

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
}

export function writeStderr(text: string): void {
  try {
    writeAll(Deno.stderr, new TextEncoder().encode(text));
  } catch {
    // There is nowhere left to say it.
  }
}

export function remark(text: string): void {
  showProgress("");
  writeStderr(`topo: ${printable(text)}\n`);
}

let progress = "";

/** Rewrites one line of a terminal; an empty text clears it. */
export function showProgress(text: string): void {
  if (text === progress || !Deno.stderr.isTerminal()) return;
  progress = text;
  const columns = Deno.consoleSize().columns || DEFAULT_WIDTH;
  writeStderr(`\r\x1b[K${printable(text).slice(0, columns - 1)}`);
}
