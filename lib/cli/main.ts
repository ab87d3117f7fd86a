import { PROBE_COMMAND } from "../capture/probe/protocol.ts";

/** Returns the exit code. The probe process loads none of the command line's code. */
export async function main(args: readonly string[]): Promise<number> {
  if (args[0] !== PROBE_COMMAND) return (await import("./run.ts")).run(args);
  await (await import("../capture/probe/child.ts")).runProbe(JSON.parse(args[1] ?? "{}"));
  return 0;
}
