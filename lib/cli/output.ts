/** Everything that leaves the program: results on stdout or in a file, and remarks on stderr. */
import { InputError } from "../base/errors.ts";
import { parseCount } from "../base/units.ts";
import { formatJson } from "../report/json/format.ts";
import { printable } from "../report/printable.ts";
import type { Line } from "../report/text/lines.ts";
import { SCHEMA_VERSION } from "../schema/version.ts";
import type { Arguments } from "./arguments.ts";
import { causeOf } from "./system_errors.ts";

/** Text for people is laid out only when the width is known. */
export type Output = string | ((width: number) => readonly Line[]);

export interface Outcome {
  readonly output: Output;
  readonly exitCode?: number;
}

const DEFAULT_WIDTH = 100;
const MIN_WIDTH = 40;
const encoder = new TextEncoder();

/** The document with `--json`, and otherwise the text. */
export function jsonOr(args: Arguments, json: () => object, text: Output): Output {
  return args.has("json") ? formatJson({ schema_version: SCHEMA_VERSION, ...json() }) : text;
}

export async function deliver(output: Output, path: string | null): Promise<void> {
  const toStdout = path === null || path === "-";
  const isTerminal = toStdout && Deno.stdout.isTerminal();
  const colour = isTerminal && !Deno.env.get("NO_COLOR") && Deno.env.get("TERM") !== "dumb";
  const content = typeof output === "function"
    ? (await import("../report/text/lines.ts")).render(output(widthOf(isTerminal)), colour)
    : output;
  const bytes = encoder.encode(content);
  if (!toStdout) return (await import("./save.ts")).save(path, bytes);
  try {
    writeAll(Deno.stdout, bytes);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return;
    throw new InputError(`cannot write the output: ${causeOf(error)}`);
  }
}

function widthOf(isTerminal: boolean): number {
  const columns = parseCount(Deno.env.get("COLUMNS")) || (isTerminal && Deno.consoleSize().columns);
  return Math.max(columns || DEFAULT_WIDTH, MIN_WIDTH);
}

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
}

export function writeStderr(text: string): void {
  try {
    writeAll(Deno.stderr, encoder.encode(text));
  } catch {
    // There is nowhere left to say it.
  }
}

export function remark(text: string): void {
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
