/** The entry point. It imports on demand, so that topo's own child processes start quickly. */
import { PROBE_COMMAND, SURVEY_COMMAND } from "../base/child_commands.ts";

/** Returns the exit code. */
export async function main(args: readonly string[]): Promise<number> {
  if (args[0] === PROBE_COMMAND) {
    const { runProbe } = await import("../capture/probe/child.ts");
    await runProbe(JSON.parse(args[1] ?? "{}"));
    return 0;
  }
  if (args[0] === SURVEY_COMMAND) {
    const { serveSurvey } = await import("./survey_worker.ts");
    await serveSurvey();
    return 0;
  }
  const { run } = await import("./run.ts");
  return run(args);
}
