/** An Ansible local fact: the report without its long lists, and the node's health. */
import type { Health } from "../../analysis/checks/run.ts";
import { computeNics, type Topology } from "../../analysis/topology.ts";
import { gpusOf } from "../../model/devices.ts";
import { healthJson } from "../health.ts";
import { formatJson } from "../json/format.ts";
import { reportJson } from "../json/report.ts";

export function ansibleExport(topology: Topology, health: Health): string {
  const { bridges: _bridges, paths: _paths, ...report } = reportJson(topology);
  const { policy, verdict, findings, not_checked } = healthJson(topology.machine.host, health);
  const fact = {
    ...report,
    gpu_count: gpusOf(topology.machine).length,
    compute_nics: computeNics(topology).map(({ name }) => name),
    policy,
    verdict,
    findings,
    not_checked,
  };
  return formatJson(fact);
}
