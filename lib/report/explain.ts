/** `topo explain` for people and for scripts. */
import { isHostName, slurmHostList } from "../base/host_list.ts";
import type { Explanation, JobSummary } from "../analysis/explain/explain.ts";
import { describePlace } from "../analysis/explain/places.ts";
import type { Finding } from "../analysis/finding.ts";
import { present } from "../base/lists.ts";
import type { Origin } from "../base/origins.ts";
import { counted, foldNames, listed } from "../base/words.ts";
import type { Answer } from "../schema/answers.ts";
import { findingJson, judgementText, STATUS_INDENT, tally } from "./findings.ts";
import { definitions, type Line } from "./text/lines.ts";

export function explainText(explanation: Explanation, width: number): Line[] {
  const { verdict, job } = explanation;
  const result = [verdict === "pass" && "no cause found", tally(explanation)].filter(Boolean);
  const headline = `${describeSize(job)}: ${result.join(", ")}`;
  const top = definitions([...blameRows(explanation), ...jobRows(job)], width, STATUS_INDENT);
  return judgementText(explanation, { headline, top }, width);
}

function describeSize({ ranks, ranksShown, nodes, isSizeStated, hosts }: JobSummary): string {
  if (ranks === null && hosts.length === 0) return "A job";
  const subject = ranks === null ? "A job" : counted(ranks, "rank");
  if (isSizeStated) return `${subject} on ${counted(nodes, "node")}`;
  return ranksShown > 0 && ranksShown < (ranks ?? 0)
    ? `${subject}, of which the log has ${ranksShown}, from ${counted(hosts.length, "host")}`
    : `${subject} on ${counted(nodes, "node")}, as far as the log shows`;
}

const ORIGIN_WORDS: Readonly<Record<Origin, string>> = {
  program: "the program",
  setup: "the set-up",
  machine: "a machine",
  network: "the network",
  scheduler: "the scheduler, or a person",
  unknown: "not shown",
};

function blameRows({ findings: [first], suspects }: Explanation): (readonly [string, string])[] {
  const places = suspects.map((it) => [describePlace(it), it.gpu].filter(Boolean).join(", "));
  const rows = [
    ["Look at", places.filter(Boolean).join("; ")],
    ["Fault of", first?.status === "fail" ? ORIGIN_WORDS[first.origin ?? "unknown"] : ""],
  ] as const;
  return rows.filter(([, text]) => text !== "");
}

/** The hosts to keep out of the next run, as a host list for Slurm's `--exclude`. */
export function explainHosts({ hostsToExclude, knownHosts }: Explanation): string {
  const list = slurmHostList(knownHosts)(hostsToExclude.filter(isHostName));
  return list && `${list}\n`;
}

function jobRows(job: JobSummary): (readonly [string, string])[] {
  const nicCount = job.nicCount === null ? null : counted(job.nicCount, "NIC");
  const network = present([
    job.network ?? "not shown",
    foldNames(job.nics) || nicCount,
    job.gpuDirect && `GPUDirect RDMA ${job.gpuDirect === "partly" ? "partly on" : job.gpuDirect}`,
  ]);
  const rows = [
    ["NCCL", listed(job.versions)],
    ["Hosts", foldNames(job.hosts)],
    ["Between nodes", job.usesNetwork ? network.join(", ") : ""],
    ["Inside a node", listed(job.transportsInside)],
  ] as const;
  return rows.filter(([, text]) => text !== "");
}

export function causeJson(finding: Finding): Answer<"explain">["findings"][number] {
  const { hosts = [], lines = [] } = finding;
  return {
    ...findingJson(finding),
    origin: finding.origin ?? "unknown",
    hosts: [...hosts],
    lines: lines.map(({ text }) => text),
    places: lines.map(({ file, number }) => `${file}:${number}`),
  };
}

export function explainJson(
  { verdict, job, findings, notChecked, suspects }: Explanation,
): Answer<"explain"> {
  return {
    verdict,
    job: {
      nccl_version: job.versions.at(-1) ?? null,
      nccl_versions: [...job.versions],
      ranks: job.ranks,
      nodes: job.nodes,
      hosts: [...job.hosts],
      network: job.network,
      nics: [...job.nics],
      gpudirect: job.gpuDirect,
      transports_inside: [...job.transportsInside],
    },
    findings: findings.map(causeJson),
    suspects: suspects.map(({ host, rank, gpu, reason }) => ({ host, rank, gpu, reason })),
    not_checked: [...notChecked],
  };
}
