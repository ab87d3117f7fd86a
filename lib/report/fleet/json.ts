/** `topo fleet --json`. */
import { sortBy } from "../../base/lists.ts";
import type { Answer } from "../../schema/answers.ts";
import { findingJson } from "../findings.ts";
import type { FleetAnswer } from "./answer.ts";

export function fleetJson(answer: FleetAnswer): Answer<"fleet"> {
  const { products, nodes, missing, duplicates, stale, unreadable } = answer;
  const groups = products.flatMap(({ name, groups }) =>
    groups.map(({ hosts, changes }, at) => ({
      count: hosts.length,
      hosts: [...hosts],
      changes: [...changes],
      product: name,
      is_standard: at === 0,
    }))
  );
  return {
    policy: nodes[0]?.health.policy?.path,
    nodes: nodes.length,
    products: products.map(({ name, hosts }) => ({ name, count: hosts.length, hosts: [...hosts] })),
    groups: sortBy(groups, ({ count }) => [-count]),
    unreadable: [...unreadable],
    health: nodes.map(({ name, health }) => ({
      host: name,
      verdict: health.verdict,
      findings: health.findings.map(findingJson),
      not_checked: [...health.notChecked],
    })),
    missing: [...missing],
    duplicates: [...duplicates],
    stale: stale.map(({ host, takenAt }) => ({ host, taken_at: new Date(takenAt).toISOString() })),
  };
}
