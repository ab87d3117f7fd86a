/** `topo check`: the health of one node. */
import { baselineOf } from "../../analysis/checks/baseline.ts";
import { runChecks } from "../../analysis/checks/run.ts";
import { within } from "../../base/errors.ts";
import { findGpus } from "../../model/lookup.ts";
import { healthJson, healthText } from "../../report/health.ts";
import { healthJunit, MONITORS } from "../../report/monitors.ts";
import type { Arguments } from "../arguments.ts";
import { checkOptionsOf } from "../check_options.ts";
import { EXIT, EXIT_CODE_OF } from "../exit_codes.ts";
import { loadAndRemark, loadFile, saveIfAsked, sourceOf } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";

export async function run(args: Arguments): Promise<Outcome> {
  args.refuseTogether("json", "format");
  const options = await checkOptionsOf(args);
  const baselinePath = args.text("baseline");
  const earlier = baselinePath === null
    ? null
    : await within("--baseline", () => loadFile(baselinePath));
  const format = args.text("format") ?? "text";
  const monitor = MONITORS[format];
  // Serials are slow to read, and a monitor shows none.
  const depth = monitor && !args.has("save") ? "health" : "all";
  const loaded = await loadAndRemark(sourceOf(args, { depth }));
  const { topology } = loaded;
  const { machine } = topology;
  const baseline = earlier && baselineOf(machine, earlier.machine);
  if (earlier && !baseline) remark("the node has rebooted since --baseline, so the totals count");
  if (args.has("since") && machine.kernelLog?.events.some((it) => it.ageSeconds === null)) {
    remark("the input does not say how old its events are, so --since passes over none");
  }
  const jobGpus = args.parsed("gpus", "a list of GPUs", (list) => findGpus(machine, list)) ??
    undefined;
  const health = runChecks(topology, { ...options, baseline, jobGpus });
  const isSaved = await saveIfAsked(args, loaded, options);

  if (monitor) {
    return { output: monitor.write(health), exitCode: monitor.exitCodes[health.verdict] };
  }
  const { host } = machine;
  const verdictCode = EXIT_CODE_OF[health.verdict];
  // The exit code of a bad verdict outranks that of a snapshot that could not be saved.
  const exitCode = verdictCode === EXIT.done && !isSaved ? EXIT.badInput : verdictCode;
  if (format === "ticket") {
    const { ticketMarkdown } = await import("../../report/ticket.ts");
    return { output: ticketMarkdown(topology, health, earlier?.machine), exitCode };
  }
  if (format === "junit") return { output: healthJunit(host, health), exitCode };
  const text = (width: number) => healthText(host, health, width);
  return { output: jsonOr(args, () => healthJson(host, health), text), exitCode };
}
