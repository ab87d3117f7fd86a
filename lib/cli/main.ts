import { PROBE_COMMAND, SURVEY_COMMAND } from "../base/own_commands.ts";

/** Returns the exit code. The processes that topo starts for itself load only what they need. */
export async function main(args: readonly string[]): Promise<number> {
  if (args[0] === PROBE_COMMAND) {
    await (await import("../capture/probe/child.ts")).runProbe(JSON.parse(args[1] ?? "{}"));
  } else if (args[0] === SURVEY_COMMAND) await (await import("./survey_worker.ts")).serve();
  else return (await import("./run.ts")).run(args);
  return 0;
}
