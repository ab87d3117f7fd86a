/** Writes a command's result to stdout or to a file. */
import { InputError } from "../base/errors.ts";
import { variable } from "../capture/environment.ts";
import { formatJson } from "../report/json/format.ts";
import { type Line, render } from "../report/text/lines.ts";
import { SCHEMA_VERSION } from "../schema/version.ts";
import type { Arguments } from "./arguments.ts";
import { textWidth, writeAll } from "./streams.ts";
import { causeOf } from "../base/system_errors.ts";

/**
 * Text for people, which is laid out once the width is known. `commandWidth` is for shell commands
 * and variables. It is infinite in a pipe or a file, where a script may read them line by line.
 */
export type Text = (width: number, commandWidth: number) => readonly Line[];

export type Output = string | Uint8Array | Text;

export interface Outcome {
  readonly output: Output;
  readonly exitCode?: number;
}

const encoder = new TextEncoder();

/** Returns the JSON document if `--json` was given, and otherwise `text`. */
export function jsonOr(args: Arguments, json: () => object, text: Output): Output {
  return args.has("json") ? formatJson({ schema_version: SCHEMA_VERSION, ...json() }) : text;
}

export async function deliver(output: Output, path: string | null): Promise<void> {
  const toStdout = path === null || path === "-";
  const isTerminal = toStdout && Deno.stdout.isTerminal();
  const content = typeof output === "function" ? layOut(output, isTerminal) : output;
  const bytes = typeof content === "string" ? encoder.encode(content) : content;
  if (!toStdout) return (await import("./write_file.ts")).writeFile(path, bytes);
  try {
    writeAll(Deno.stdout, bytes);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return;
    throw new InputError(`cannot write the output: ${causeOf(error)}`);
  }
}

/** Whether `deliver` would write to a terminal. It is left to `deliver` to report a bad path. */
export function goesToTerminal(path: string | null): boolean {
  if (path === null || path === "-") return Deno.stdout.isTerminal();
  try {
    if (!Deno.statSync(path).isCharDevice) return false;
    const file = Deno.openSync(path, { write: true });
    const isTerminal = file.isTerminal();
    file.close();
    return isTerminal;
  } catch {
    return false;
  }
}

function layOut(text: Text, isTerminal: boolean): string {
  const width = textWidth(isTerminal);
  const hasColour = isTerminal && !variable("NO_COLOR") && variable("TERM") !== "dumb";
  return render(text(width, isTerminal ? width : Infinity), hasColour);
}
