/** A command's result, on stdout or in a file. */
import { InputError } from "../base/errors.ts";
import { parseCount } from "../base/units.ts";
import { variable } from "../capture/environment.ts";
import { formatJson } from "../report/json/format.ts";

import type { Line } from "../report/text/lines.ts";
import { SCHEMA_VERSION } from "../schema/version.ts";
import type { Arguments } from "./arguments.ts";
import { DEFAULT_WIDTH, writeAll } from "./streams.ts";
import { causeOf } from "../base/system_errors.ts";

/** Text for people is laid out only when the width is known. */
export type Output = string | Uint8Array | ((width: number) => readonly Line[]);

export interface Outcome {
  readonly output: Output;
  readonly exitCode?: number;
}

const MIN_WIDTH = 40;
const encoder = new TextEncoder();

/** The document with `--json`, and otherwise the text. */
export function jsonOr(args: Arguments, json: () => object, text: Output): Output {
  return args.has("json") ? formatJson({ schema_version: SCHEMA_VERSION, ...json() }) : text;
}

export async function deliver(output: Output, path: string | null): Promise<void> {
  const toStdout = path === null || path === "-";
  const isTerminal = toStdout && Deno.stdout.isTerminal();
  const colour = isTerminal && !variable("NO_COLOR") && variable("TERM") !== "dumb";
  const content = typeof output === "function"
    ? (await import("../report/text/lines.ts")).render(output(widthOf(isTerminal)), colour)
    : output;
  const bytes = typeof content === "string" ? encoder.encode(content) : content;
  if (!toStdout) return (await import("./write_file.ts")).writeFile(path, bytes);
  try {
    writeAll(Deno.stdout, bytes);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return;
    throw new InputError(`cannot write the output: ${causeOf(error)}`);
  }
}

/** Whether `deliver` would write to a terminal. A path that cannot be opened fails there. */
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

function widthOf(isTerminal: boolean): number {
  const columns = parseCount(variable("COLUMNS")) || (isTerminal && Deno.consoleSize().columns);
  return Math.max(columns || DEFAULT_WIDTH, MIN_WIDTH);
}
