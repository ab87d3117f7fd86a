/** `topo check --format ticket`: what a vendor asks for, in Markdown. */
import { type AffectedPart, affectedParts } from "../analysis/affected_parts.ts";
import type { Health } from "../analysis/checks/run.ts";
import type { Finding, NotChecked } from "../analysis/finding.ts";
import { gapsOf } from "../analysis/gaps.ts";
import type { Topology } from "../analysis/topology.ts";
import { cardOf } from "../base/bus_id.ts";
import { present, unique } from "../base/lists.ts";
import { VERSION } from "../base/version.ts";
import { foldNames, listed } from "../base/words.ts";
import { bridgesAbove } from "../model/devices.ts";
import type { Occurrences } from "../model/kernel_log.ts";
import type { Machine } from "../model/machine.ts";
import { healthSummary } from "./health.ts";
import { bullets, inline, inlineWithCommands, section } from "./markdown.ts";
import { hostTitle } from "./text/cells.ts";
import { logBlock, logLinesOf, readingsOf } from "./ticket/evidence.ts";
import { type Detail, machineDetails, partDetails } from "./ticket/identity.ts";

const CONCLUSIONS = {
  pass: "No fault was found.",
  warn: "Nothing failed, but there are warnings.",
  unknown: "Nothing failed, but the evidence is not enough to call the node healthy.",
  fail: "The node has failed its checks.",
};

/**
 * `earlier` is an older snapshot of the node. It supplies the serial of a part that is now lost.
 */
export function ticketMarkdown(topology: Topology, health: Health, earlier?: Machine): string {
  const { machine } = topology;
  const { verdict, findings, notChecked, policy } = health;
  const context = { machine, earlier, gaps: gapsOf(topology) };
  const reported = findings.filter(({ status, isSuspicion, silenced, symptomOf }) =>
    !symptomOf && (status === "fail" || status === "warn" || isSuspicion || silenced)
  );
  const isSetting = ({ status, action }: Finding) => action === "configure" && status !== "fail";
  const faults = reported.filter((it) => !isSetting(it));
  const parts = affectedParts(machine, faults, earlier)
    .map((part) => ({ ...part, details: partDetails(context, part) }));
  const details = machineDetails(context);
  const lines = faults.length > 0 ? logLinesOf(machine) : [];
  const otherLines = lines.filter((line) => !parts.some((part) => isAbout(line, part)));
  const withoutEvidence = findings.filter((it) => it.status === "unknown" && !reported.includes(it))
    .map(({ check, message, fix }) => ({ check, reason: message, fix }));

  const summary = present([
    `**${verdict.toUpperCase()}**: ${healthSummary(health)}. ${CONCLUSIONS[verdict]}`,
    parts.length > 0 && `Affected: ${inline(listed(parts.map(({ name }) => name)))}.`,
  ]);
  const blocks = [
    `# Hardware report for ${inline(hostTitle(machine.host))}`,
    summary.join(" "),
    section("## Machine", detailList(details)),
    section("## Faults", findingList(faults)),
    section(
      "## Affected parts",
      ...parts.map((part) =>
        section(
          `### Part ${inline(part.name)}`,
          detailList(part.details),
          section("State when captured:", bullets(readingsOf(topology, part))),
          section("Log lines:", logBlock(machine, lines.filter((it) => isAbout(it, part)))),
        )
      ),
    ),
    section("## Other log lines", logBlock(machine, otherLines)),
    section("## Settings", findingList(reported.filter(isSetting))),
    section(
      "## What is unknown",
      bullets([
        ...unknownDetails([{ name: "the machine", details }, ...parts]),
        ...uncheckedItems([...withoutEvidence, ...notChecked]),
      ]),
    ),
    present([
      `Written by topo ${VERSION}${policy ? ` with the policy ${inline(policy.path)}` : ""}.`,
      machine.clock.takenAt !== null && lines.some(({ ageAt }) => ageAt === "capture") &&
      "The log's times in UTC are worked out from the uptime, and can drift from the BMC's.",
      faults.length > 0 && machine.kernelLog?.events.some(({ text }) => !text) &&
      "A saved report does not keep the kernel's lines; a snapshot from `topo capture` does.",
    ]).join(" "),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** A line about a bridge is evidence for the parts below it. */
function isAbout({ busId }: Occurrences, part: AffectedPart): boolean {
  if (busId === null || part.busId === null) return false;
  if (part.bridge) return busId === part.busId;
  return cardOf(busId) === cardOf(part.busId) ||
    (part.device ? bridgesAbove(part.device) : []).some((it) => it.busId === busId);
}

function detailList(details: readonly Detail[]): string {
  return bullets(
    details.filter(({ value, whyUnknown }) => value !== null || whyUnknown)
      .map(({ label, value }) => `${label}: ${inline(value ?? "unknown")}`),
  );
}

function findingList(findings: readonly Finding[]): string {
  return bullets(findings.map(({ status, check, message, fix, silenced }) =>
    present([
      `**${silenced ? "SILENCED" : status.toUpperCase()}** ${check}: ${inline(message)}`,
      silenced && inline(`Silenced until ${silenced.until}: ${silenced.reason}`),
      fix && `To try: ${inlineWithCommands(fix)}`,
    ]).join("\n  - ")
  ));
}

interface DetailOwner {
  /** The name of a part, or "the machine". */
  readonly name: string;
  readonly details: readonly Detail[];
}

/** Lists the unknown details. Those that are unknown for the same reason share one item. */
function unknownDetails(owners: readonly DetailOwner[]): string[] {
  const entries = [...Map.groupBy(owners, ({ name }) => name)].flatMap(([name, sameName]) => {
    const unknown = sameName.flatMap(({ details }) => details)
      .filter(({ value, whyUnknown }) => value === null && whyUnknown);
    return [...Map.groupBy(unknown, ({ whyUnknown = "" }) => whyUnknown)]
      .map(([why, group]) => ({ name, why, labels: group.map(({ label }) => label).join(", ") }));
  });
  return [...Map.groupBy(entries, ({ labels, why }) => `${labels}\n${why}`).values()].map(
    (group) => {
      const { labels = "", why = "" } = group[0] ?? {};
      const names = inline(foldNames(group.map(({ name }) => name)));
      return `${labels} (${names}): ${inlineWithCommands(why)}`;
    },
  );
}

/** One item for each step that would supply evidence. */
function uncheckedItems(withoutEvidence: readonly NotChecked[]): string[] {
  return [...Map.groupBy(withoutEvidence, ({ reason, fix }) => fix ?? reason).values()].map(
    (group) => {
      const checks = listed(unique(group.map(({ check }) => check)));
      const why = [...unique(group.map(({ reason }) => reason)), ...present([group[0]?.fix])];
      return `Not checked: ${checks}: ${inlineWithCommands(why.join("; "))}`;
    },
  );
}
