/** `topo explain` for people and for scripts. */
import type { Explanation, JobFinding, JobSummary } from "../analysis/explain/explain.ts";
import { present } from "../base/lists.ts";
import { counted, foldNames, listed } from "../base/words.ts";
import type { Answer } from "../schema/answers.ts";
import { findingJson, findingLines, statusLead, tally } from "./health.ts";
import { definitions, dim, type Line, sections, wrap } from "./text/lines.ts";

/** The JSON has the whole of each line. */
const MAX_LINE_SHOWN = 240;

export function explainText(
  { verdict, job, findings, notChecked }: Explanation,
  width: number,
): Line[] {
  const ranks = job.ranks === null ? "A job" : counted(job.ranks, "rank");
  const result = verdict === "pass" ? "no cause found" : tally(findings);
  const [lack] = notChecked;
  const skipped = notChecked.map(({ check }) => check).join(" ");
  return sections(
    [
      ...wrap(
        `${ranks} on ${counted(job.nodes, "node")}${
          job.isSizeStated ? "" : ", as far as the log shows"
        }: ${result}`,
        width,
        statusLead(verdict),
        "bold",
      ),
      ...definitions(jobRows(job), width, " ".repeat(8)),
    ],
    causeLines(findings, width),
    lack ? wrap(`${skipped}: ${lack.reason}; ${lack.fix}`, width, dim("not checked  ")) : [],
  );
}

function jobRows(job: JobSummary): (readonly [string, string])[] {
  const nics = foldNames(job.nics) || (job.nicCount !== null && counted(job.nicCount, "NIC"));
  const network = present([
    job.network ?? "not shown",
    nics,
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

export function causeLines(findings: readonly JobFinding[], width: number): Line[] {
  const shown = findings.map((finding) => ({
    ...finding,
    message: finding.message + (finding.hosts.length > 0 ? ` (${foldNames(finding.hosts)})` : ""),
    notes: finding.lines.map(({ file, number, text }) =>
      `${file}:${number}: ${text.replace(/^.*?NCCL (?:INFO )?/, "").slice(0, MAX_LINE_SHOWN)}`
    ),
  }));
  return findingLines(shown, width);
}

export function causeJson(finding: JobFinding): Answer<"explain">["findings"][number] {
  return {
    ...findingJson(finding),
    hosts: [...finding.hosts],
    lines: finding.lines.map(({ text }) => text),
    places: finding.lines.map(({ file, number }) => `${file}:${number}`),
  };
}

export function explainJson(
  { verdict, job, findings, notChecked }: Explanation,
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
    not_checked: [...notChecked],
  };
}
