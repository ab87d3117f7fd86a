/** `topo network` for people and for scripts. */
import { switchName } from "../../analysis/network/attachment.ts";
import type { Network } from "../../analysis/network/network.ts";
import { present } from "../../base/lists.ts";
import { compareNames, counted, foldNames } from "../../base/words.ts";
import type { Answer } from "../../schema/answers.ts";
import { findingJson, judgementText, tally } from "../findings.ts";
import { bold, definitions, type Line } from "../text/lines.ts";

export function networkSummary(
  { hosts, leaves, spines, domains, homes, findings, notChecked }: Network,
): string {
  const leafCount = `${leaves.length} ${leaves.length === 1 ? "leaf" : "leaves"}`;
  const counts = present([
    counted(hosts.length, "host"),
    leaves.length > 0 && (homes.size > 0 ? `${leafCount} in rails` : leafCount),
    spines.length > 0 && counted(spines.length, "spine"),
    domains.length > 0 && counted(domains.length, "NVLink domain"),
  ]);
  const withoutFindings = leaves.length + domains.length > 0
    ? "no fault found"
    : "no connection is known";
  const result = [findings.length === 0 && withoutFindings, tally({ findings, notChecked })].filter(
    Boolean,
  );
  return `${counts.join(", ")}: ${result.join(", ")}`;
}

export function networkText(network: Network, width: number): Line[] {
  const { domains, groups } = network;
  const list = (title: string, rows: readonly (readonly [string, string])[]) =>
    rows.length === 0 ? [] : [bold(title), ...definitions(rows, width, "  ")];
  const details = [
    list(
      "NVLink domains",
      domains.map(({ id, hosts, gpus }) => [foldNames(hosts), `${counted(gpus, "GPU")}, ${id}`]),
    ),
    list(
      "Hosts and their leaves",
      groups.map(({ hosts, leaves }) => [
        foldNames(hosts) || "unnamed",
        // A space after each comma outside brackets lets a long list wrap.
        foldNames(leaves.map(({ name }) => name)).replace(/,(?![^[]*\])/g, ", "),
      ]),
    ),
  ];
  // Each message already names its hosts and parts, so the printer must not repeat them.
  const findings = network.findings.map((it) => ({ ...it, hosts: [], parts: [] }));
  return judgementText(
    { ...network, findings },
    { headline: networkSummary(network), details },
    width,
  );
}

export function networkJson(network: Network): Answer<"network"> {
  return {
    verdict: network.verdict,
    hosts: [...network.hosts],
    nvlink_domains: network.domains.map(({ id, hosts, gpus }) => ({ id, hosts: [...hosts], gpus })),
    leaves: network.leaves.map(({ name, node, hosts, uplinks }) => (
      { name, guid: node.guid, hosts: [...hosts], uplinks: node.isEthernet ? null : uplinks.length }
    )),
    spines: network.spines.map((node) => ({ name: switchName(node), guid: node.guid }))
      .sort((a, b) => compareNames(a.name, b.name)),
    findings: network.findings.map((finding) => ({
      ...findingJson(finding),
      host: finding.hosts?.[0] ?? null,
      hosts: [...finding.hosts ?? []],
    })),
    not_checked: [...network.notChecked],
  };
}
