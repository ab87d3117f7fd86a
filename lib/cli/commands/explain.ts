import { explain } from "../../analysis/explain/explain.ts";
import type { NamedMachine } from "../../analysis/explain/job.ts";
import { InputError, within } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import { NcclLogReader } from "../../decode/nccl_log/reader.ts";
import { listFiles, refuse } from "../../input/open/list_files.ts";
import { nodesIn } from "../../input/open/nodes.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import { streamLines } from "../../input/open/stream_lines.ts";
import { gpusOf } from "../../model/devices.ts";
import type { NcclLog, NcclProcess } from "../../model/nccl_log.ts";
import { explainJson, explainText } from "../../report/explain.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark, showProgress } from "../streams.ts";

const PROGRESS_BYTES = 2 ** 24;

export async function run(args: Arguments): Promise<Outcome> {
  const log = await readLogs(args.operands);
  if (!log.processes.some(saysAnything)) {
    throw new InputError(
      "the log has none of NCCL's lines; run the job with NCCL_DEBUG=INFO, and save its stdout",
    );
  }
  const found = explain(log, await loadWiring(args));
  return {
    output: jsonOr(args, () => explainJson(found), (width) => explainText(found, width)),
    exitCode: found.verdict === "fail" ? 1 : 0,
  };
}

function saysAnything({ network, bootstrap, nics, ...tables }: NcclProcess): boolean {
  const { versions, settings, memberships, hops, signs, warnings } = tables;
  return Boolean(network ?? bootstrap ?? nics) ||
    [versions, settings, memberships, hops, signs, warnings].some(({ size }) => size > 0);
}

async function readLogs(paths: readonly string[]): Promise<NcclLog> {
  const reader = new NcclLogReader();
  let total = 0;
  const onRead = (bytes: number) => {
    const shown = Math.floor((total += bytes) / PROGRESS_BYTES) * PROGRESS_BYTES;
    if (shown > 0) showProgress(`read ${formatSize(shown)} of logs`);
  };
  for (const path of listFiles(paths, refuse)) {
    const name = nameOfPath(path);
    let number = 0;
    await within(name, async () => {
      for await (const lines of streamLines(path, onRead)) {
        for (const line of lines) reader.add(name, ++number, line);
      }
    });
  }
  showProgress("");
  return reader;
}

/** Several files that name no host, or only one, are parts of one machine. */
async function loadWiring(args: Arguments): Promise<NamedMachine[]> {
  const paths = args.all("from");
  const files = listFiles(paths, refuse);
  const nodes: NamedMachine[] = [];
  const canReread = !paths.includes("-") && !args.has("host");
  for (const file of canReread ? files : []) {
    nodes.push(...await nodesIn(file, (place, reason) => remark(`${place}: ${reason}`)));
  }
  const names = new Set(nodes.map(({ topology }) => topology.machine.host.name).filter(Boolean));
  if (names.size > 1 || files.some((file) => !paths.includes(file))) return nodes;
  const topology = await loadTopology(args);
  const { machine } = topology;
  return gpusOf(machine).length > 0 ? [{ name: machine.host.name ?? "", topology }] : [];
}
