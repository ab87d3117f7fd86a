/** `topo explain`: why a job died or is slow, from its logs. */
import { explain } from "../../analysis/explain/explain.ts";
import type { NamedMachine } from "../../analysis/explain/job.ts";
import type { Topology } from "../../analysis/topology.ts";
import { InputError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import { JobLogReader } from "../../decode/job_log.ts";
import { groupByHost } from "../../input/hosts.ts";
import { listFiles, refuse } from "../../input/open/list_files.ts";
import { load } from "../../input/open/load.ts";
import { machineOf } from "../../input/open/load_machine.ts";
import { loadOrReport, nodesOf } from "../../input/open/load_nodes.ts";
import { PasteBuffer } from "../../input/paste_buffer.ts";
import { gpusOf } from "../../model/devices.ts";
import type { JobLog } from "../../model/job_log.ts";
import { explainHosts, explainJson, explainText } from "../../report/explain.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT_CODE_OF } from "../exit_codes.ts";
import { loadTopology, remarkOnInputs, sourceOf } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark, showProgress } from "../streams.ts";

/** The progress line is updated each time this much more has been read. */
const PROGRESS_BYTES = 2 ** 24;

export async function run(args: Arguments): Promise<Outcome> {
  args.refuseTogether("json", "format");
  const pastes = new PasteBuffer();
  const log = await readLogs(args.operands, pastes);
  if (log.lineCounts.size === 0) throw new InputError("the log is empty");
  const pasted = args.isLive ? machinesIn(pastes) : [];
  const explanation = explain(log, [...pasted, ...await loadWiring(args)]);
  return {
    output: args.text("format") === "hosts"
      ? explainHosts(explanation)
      : jsonOr(args, () => explainJson(explanation), (width) => explainText(explanation, width)),
    exitCode: EXIT_CODE_OF[explanation.verdict],
  };
}

/** The machines that the logs themselves describe, as with a pasted `nvidia-smi topo -m`. */
function machinesIn(pastes: PasteBuffer): NamedMachine[] {
  return pastes.partsByFile().flatMap(({ path, parts }) => nodesOf(path, parts, () => {}))
    .flatMap(({ topology }) => machineIfItHasGpus(topology, true));
}

async function readLogs(paths: readonly string[], pastes: PasteBuffer): Promise<JobLog> {
  const reader = new JobLogReader();
  const add = (file: string, number: number, line: string) => {
    reader.add(file, number, line);
    pastes.add(file, line);
  };
  let total = 0;
  const onRead = (bytes: number) => {
    total += bytes;
    const shown = Math.floor(total / PROGRESS_BYTES) * PROGRESS_BYTES;
    if (shown > 0) showProgress(`read ${formatSize(shown)} of logs`);
  };
  for (const path of paths) await load(path, { wanted: [], jobLog: { add }, onRead });
  showProgress("");
  return reader;
}

/** Loads the machines that the job ran on. Files that name at most one host are merged into one. */
async function loadWiring(args: Arguments): Promise<NamedMachine[]> {
  const source = sourceOf(args);
  if (!("paths" in source)) return machineIfItHasGpus(await loadTopology(args), false);
  const files = listFiles(source.paths, refuse);
  const isFolderOfNodes = !source.host && files.some((file) => !source.paths.includes(file));
  const note = (place: string, reason: string) => remark(`${place}: ${reason}`);
  const inputs = [];
  for (const path of files) {
    const { parts } = await loadOrReport(path, ["parts"], isFolderOfNodes ? note : refuse);
    inputs.push({ path, parts });
  }
  const allParts = inputs.flatMap(({ parts }) => parts);
  if (isFolderOfNodes || (!source.host && groupByHost(allParts).length > 1)) {
    return inputs.flatMap(({ path, parts }) => nodesOf(path, parts, note));
  }
  const { topology } = await machineOf(allParts, source.host ?? null);
  await remarkOnInputs(topology);
  return machineIfItHasGpus(topology, true);
}

function machineIfItHasGpus(topology: Topology, isFromFile: boolean): NamedMachine[] {
  const { machine } = topology;
  return gpusOf(machine).length > 0
    ? [{ name: machine.host.name ?? "", topology, isFromFile }]
    : [];
}
