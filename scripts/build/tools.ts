/** Running the programs that a build needs. */
import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../lib/base/errors.ts";

export type Architecture = typeof Deno.build.arch;

export const ROOT = fileURLToPath(new URL("../..", import.meta.url)).replace(/\/$/, "");

/** Returns stdout. Throws, with the program's own complaint, when it fails. */
export function run(program: string, args: string[], options: Deno.CommandOptions = {}): string {
  let result: Deno.CommandOutput;
  try {
    const env = { NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", ...options.env };
    result = new Deno.Command(program, { cwd: ROOT, ...options, args, env }).outputSync();
  } catch (error) {
    throw new Error(`cannot start ${program}: ${messageOf(error)}`);
  }
  const [stdout = "", stderr = ""] = [result.stdout, result.stderr].map((it) =>
    new TextDecoder().decode(it)
  );
  if (result.success) return stdout;
  const [complaint = ""] = (stderr.trim() || stdout.trim()).split("Stack backtrace");
  const lines = complaint.trim().split("\n").map((line) => line.trim().replace(/^\d+: /, ""));
  throw new Error(lines.findLast((line) => /error|fail|not /i.test(line)) ?? `${program} failed`);
}

export function exists(path: string): boolean {
  try {
    return Boolean(Deno.statSync(path));
  } catch {
    return false;
  }
}

export function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
