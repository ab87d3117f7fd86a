/** Running the programs that a build needs. */
import { fileURLToPath } from "node:url";
import { messageOf } from "../../lib/base/errors.ts";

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
  const lines = stderr.trim().split("\n");
  throw new Error(
    lines.find((line) => /error|critical/i.test(line)) ?? lines.at(-1) ?? `${program} failed`,
  );
}

export function exists(path: string): boolean {
  try {
    return Boolean(Deno.statSync(path));
  } catch {
    return false;
  }
}
