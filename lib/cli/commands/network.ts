/** `topo network`: how the nodes are cabled, as a report or as a file for a scheduler. */
import { describeDuplicate, rosterOf } from "../../analysis/compare/roster.ts";
import { joinLldpTables, joinSubnets } from "../../analysis/network/join_maps.ts";
import { type Network, networkOf } from "../../analysis/network/network.ts";
import { InputError, NoAnswer } from "../../base/errors.ts";
import { counted, foldNames } from "../../base/words.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import { networkJson, networkText } from "../../report/network/answer.ts";
import { networkSvg } from "../../report/network/picture.ts";
import type { SchedulerFile } from "../../report/network/schedulers/file.ts";
import { kubernetesLabels } from "../../report/network/schedulers/kubernetes.ts";
import { slurmBlock } from "../../report/network/schedulers/slurm_block.ts";
import { slurmTree } from "../../report/network/schedulers/slurm_tree.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT_CODE_OF } from "../exit_codes.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { policyOf } from "../policy_option.ts";
import { remark } from "../streams.ts";
import { surveyNodes } from "../survey.ts";

const SCHEDULER_FILES: Readonly<Record<string, (network: Network) => SchedulerFile>> = {
  "slurm-tree": slurmTree,
  "slurm-block": slurmBlock,
  labels: kubernetesLabels,
};

export async function run(args: Arguments): Promise<Outcome> {
  args.refuseTogether("json", "format");
  const format = args.text("format") ?? "text";
  // Only the picture shows the nodes' health.
  const checks = format === "svg" ? { policy: await policyOf(args) } : undefined;
  const survey = await surveyNodes(
    args.operands,
    { attachments: true, checks },
    args.count("jobs"),
  );
  const { fabric, repeatedPaths } = joinSubnets(survey.subnets);
  const { lldp, disputedHosts } = joinLldpTables(survey.lldp);
  const failures = [
    ...survey.unreadable.map(({ path, reason }) => `${nameOfPath(path)}: ${reason}`),
    ...disputedHosts.map((host) => `${host}: its LLDP tables disagree; give only the newest`),
  ];
  if (survey.summaries.length === 0 && !fabric && lldp.length === 0) {
    throw new InputError(`nothing could be read: ${failures[0] ?? "there are no files"}`);
  }
  const { nodes, duplicates } = rosterOf(survey.summaries);
  failures.forEach(remark);
  duplicates.map(describeDuplicate).forEach(remark);
  for (const path of repeatedPaths) {
    remark(`${nameOfPath(path)} maps the same subnet as an earlier dump, and is not used`);
  }
  const network = networkOf(
    nodes.flatMap(({ name, attachments }) => attachments ? [{ name, attachments }] : []),
    { fabric, lldp },
    failures,
  );

  const write = SCHEDULER_FILES[format];
  if (write) {
    const unread = counted(failures.length, "input");
    if (failures.length > 0) {
      throw new NoAnswer(`${unread} could not be read, so nodes would be missing`);
    }
    const captured = new Set(nodes.filter(({ isNamed }) => isNamed).map(({ name }) => name));
    const guessedNames = [
      ...nodes.filter(({ isNamed }) => !isNamed).map(({ name }) => name),
      ...network.lldp.filter((it) => !it.isNamed && !captured.has(it.host)).map(({ host }) => host),
    ];
    return { output: schedulerFile(write, network, guessedNames) };
  }
  const healths = new Map(nodes.flatMap(({ name, health }) => health ? [[name, health]] : []));
  const output = format === "svg"
    ? networkSvg(network, healths)
    : jsonOr(args, () => networkJson(network), (width) => networkText(network, width));
  return { output, exitCode: EXIT_CODE_OF[network.verdict] };
}

/** `guessedNames` are host names that were taken from file names or from srun's task numbers. */
function schedulerFile(
  write: (network: Network) => SchedulerFile,
  network: Network,
  guessedNames: readonly string[],
): string {
  if (guessedNames.some((name) => /^\d+$/.test(name))) {
    throw new NoAnswer(
      "srun's task numbers are no host names; run `srun -l sh -c 'hostname; lldpctl -f json0'`",
    );
  }
  const { content, remarks } = write(network);
  remarks.forEach(remark);
  if (guessedNames.length > 0) remark(`named only by their files: ${foldNames(guessedNames)}`);
  for (const { reason, fix } of network.hasMap ? network.notChecked : []) {
    if (fix) remark(`${reason}; ${fix}`);
  }
  if (network.verdict === "fail") remark("the cabling has faults; `topo network` lists them");
  return content;
}
