/** Writing to open files, and the remarks and progress on stderr. */
import { parseCount } from "../base/units.ts";
import { variable } from "../capture/environment.ts";
import { printable } from "../report/printable.ts";
import { render, wrap } from "../report/text/lines.ts";

const DEFAULT_WIDTH = 100;
const MIN_WIDTH = 40;

/** The number of columns for text: `COLUMNS` if it is set, and otherwise the terminal's. */
export function textWidth(isTerminal: boolean): number {
  const terminalColumns = isTerminal ? Deno.consoleSize().columns : 0;
  return Math.max(parseCount(variable("COLUMNS")) || terminalColumns || DEFAULT_WIDTH, MIN_WIDTH);
}

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
}

export function writeStderr(text: string): void {
  try {
    writeAll(Deno.stderr, new TextEncoder().encode(text));
  } catch {
    // An error on stderr cannot be reported anywhere.
  }
}

/** Writes a message to stderr. It is wrapped on a terminal, and stays one line in a log. */
export function remark(text: string): void {
  showProgress("");
  if (Deno.stderr.isTerminal()) writeStderr(render(wrap(text, textWidth(true), "topo: "), false));
  else writeStderr(`topo: ${printable(text)}\n`);
}

let progress = "";

/** Rewrites one line of a terminal; an empty text clears it. */
export function showProgress(text: string): void {
  if (text === progress || !Deno.stderr.isTerminal()) return;
  progress = text;
  const columns = Deno.consoleSize().columns || DEFAULT_WIDTH;
  writeStderr(`\r\x1b[K${printable(text).slice(0, columns - 1)}`);
}
