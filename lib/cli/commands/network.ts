import { describeDuplicate, rosterOf } from "../../analysis/compare/roster.ts";
import { networkOf } from "../../analysis/network/network.ts";
import { InputError, NoAnswer } from "../../base/errors.ts";
import { counted } from "../../base/words.ts";
import { nameOfPath } from "../../input/open/read_file.ts";
import type { CableEnd, Fabric, FabricNode } from "../../model/fabric.ts";
import { networkJson, networkText } from "../../report/network/answer.ts";
import { networkSvg } from "../../report/network/picture.ts";
import { kubernetesLabels } from "../../report/network/schedulers/kubernetes.ts";
import { slurmBlock } from "../../report/network/schedulers/slurm_block.ts";
import { slurmTree } from "../../report/network/schedulers/slurm_tree.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT_CODE_OF } from "../exit_codes.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { policyOf } from "../policy_option.ts";
import { remark } from "../streams.ts";
import { surveyNodes } from "../survey.ts";
import type { Subnet } from "../survey_worker.ts";

const FILES = new Map([["slurm-tree", slurmTree], ["slurm-block", slurmBlock], [
  "labels",
  kubernetesLabels,
]]);

export async function run(args: Arguments): Promise<Outcome> {
  args.exclude("json", "format");
  const format = args.text("format") ?? "text";
  const { summaries, subnets, unreadable } = await surveyNodes(args.operands, {
    attachments: true,
    // Only the picture shows the nodes' health.
    checks: format === "svg" ? { policy: await policyOf(args) } : undefined,
  });
  const fabric = joinSubnets(subnets);
  const failures = unreadable.map(({ path, reason }) => `${nameOfPath(path)}: ${reason}`);
  if (summaries.length === 0 && !fabric) {
    throw new InputError(`nothing could be read: ${failures[0] ?? "there are no files"}`);
  }
  failures.forEach(remark);
  const { nodes, duplicates } = rosterOf(summaries);
  duplicates.map(describeDuplicate).forEach(remark);
  const network = networkOf(
    nodes.flatMap(({ name, attachments }) => attachments ? [{ name, attachments }] : []),
    { fabric, lldp: [] },
    failures,
  );

  const write = FILES.get(format);
  if (write) {
    if (failures.length > 0) {
      throw new NoAnswer(
        `${counted(failures.length, "input")} could not be read, so nodes would be missing`,
      );
    }
    const { content, remarks } = write(network);
    remarks.forEach(remark);
    for (const { reason, fix } of network.hasMap ? network.notChecked : []) {
      if (fix) remark(`${reason}; ${fix}`);
    }
    if (network.verdict === "fail") remark("the cabling has faults; `topo network` lists them");
    return { output: content };
  }
  const output = format === "svg"
    ? networkSvg(
      network,
      new Map(nodes.flatMap(({ name, health }) => health ? [[name, health]] : [])),
    )
    : jsonOr(args, () => networkJson(network), (width) => networkText(network, width));
  return { output, exitCode: EXIT_CODE_OF[network.verdict] };
}

/** Of two dumps of one subnet, the first counts. */
function joinSubnets(subnets: readonly Subnet[]): Fabric | null {
  const nodes = new Map<string, FabricNode>();
  const cables = subnets.flatMap((subnet) => {
    if (subnet.nodes.some(({ kind, guid }) => kind === "switch" && nodes.has(guid))) {
      remark(`${nameOfPath(subnet.path)} maps the same subnet as an earlier dump, and is not used`);
      return [];
    }
    for (const node of subnet.nodes) nodes.set(node.guid, node);
    return subnet.cables;
  });
  // A cable that came from another process has copies of its nodes.
  const relink = (end: CableEnd) => ({ ...end, node: nodes.get(end.node.guid) ?? end.node });
  return subnets.length === 0 ? null : {
    nodes,
    cables: cables.map(({ ends: [a, b], ...rest }) => ({ ...rest, ends: [relink(a), relink(b)] })),
  };
}
