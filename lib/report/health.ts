/** `topo check` for people and for scripts. */
import { type Finding, type Part, type Status, STATUSES } from "../analysis/checks/finding.ts";
import type { Health } from "../analysis/checks/run.ts";
import { present, unique } from "../base/lists.ts";
import type { Host } from "../model/machine.ts";
import type { Answer, FindingJson } from "../schema/answers.ts";
import { hostTitle } from "./text/cells.ts";
import { bold, dim, type Line, sections, type Style, styled, wrap } from "./text/lines.ts";

const STYLES: Record<Status, Style> = {
  fail: "red",
  warn: "yellow",
  unknown: "yellow",
  info: "cyan",
  pass: "green",
};

/** More parts than this are a fault of the node, and nobody pulls them one by one. */
const MAX_PARTS_SHOWN = 2;

export const statusLead = (status: Status): Line =>
  styled(STYLES[status], status.toUpperCase().padEnd(8));

export function tally(findings: readonly Pick<Finding, "status">[]): string {
  const words = { fail: "failed", warn: "warned", unknown: "unknown", info: "", pass: "passed" };
  return present(STATUSES.map((status) => {
    const count = findings.filter((it) => it.status === status).length;
    return count > 0 && words[status] && `${count} ${words[status]}`;
  })).filter(Boolean).join(", ") || "no check applies";
}

type Shown = Pick<Finding, "check" | "status" | "message" | "fix"> & {
  readonly notes?: readonly string[];
};

/** Each with its status and id in columns, and below it its notes and its fix. */
export function findingLines(findings: readonly Shown[], width: number): Line[] {
  const column = Math.max(0, ...findings.map(({ check }) => check.length)) + 2;
  const indent = " ".repeat(column + 8);
  return findings.flatMap(({ check, status, message, fix, notes = [] }) => [
    ...wrap(message, width, [
      styled(STYLES[status], status.toUpperCase().padEnd(8)),
      bold(check.padEnd(column)),
    ]),
    ...notes.flatMap((note) => wrap(note, width, indent, "dim")),
    ...fix ? wrap(fix, width, dim(`${indent}→ `), "dim") : [],
  ]);
}

function describePart({ name, bus_id, slot, serial, module_id }: Part): string[] {
  const marks = present([
    slot !== null && `slot ${slot}`,
    module_id !== null && `module ${module_id}`,
    serial !== null && `serial ${serial}`,
    bus_id !== name && bus_id,
  ]);
  return marks.length > 0 ? [`${name}: ${marks.join(", ")}`] : [];
}

export function healthText(host: Host, health: Health, width: number): Line[] {
  const { findings, notChecked } = health;
  const shown = findings.filter(({ status, symptomOf }) => status !== "pass" && !symptomOf).map(
    (it) => {
      const needsHands = it.status === "fail" && it.action !== "configure";
      return {
        ...it,
        notes: needsHands && it.parts.length <= MAX_PARTS_SHOWN
          ? it.parts.flatMap(describePart)
          : [],
      };
    },
  );
  const passed = findings.filter(({ status }) => status === "pass").map(({ check }) => check);
  const skipped = [...Map.groupBy(notChecked, ({ fix }) => fix)].map(([fix, own]) =>
    `${unique(own.map(({ check }) => check)).join(" ")} (${fix ?? own[0]?.reason})`
  );
  return sections(
    wrap(`${hostTitle(host)}: ${tally(findings)}`, width, statusLead(health.verdict), "bold"),
    findingLines(shown, width),
    [
      ...passed.length > 0 ? wrap(passed.join(" "), width, styled("green", "passed  ")) : [],
      ...skipped.length > 0 ? wrap(skipped.join("; "), width, dim("not checked  ")) : [],
    ],
  );
}

export function findingJson(finding: Finding): FindingJson {
  const { check, status, subject, affects, message, fix, action, parts, symptomOf } = finding;
  return {
    check,
    status,
    subject,
    affects: [...affects],
    message,
    fix,
    action,
    parts: [...parts],
    symptom_of: symptomOf,
  };
}

export function healthJson(host: Host, { verdict, findings, notChecked }: Health): Answer<"check"> {
  return {
    host: host.name,
    simulated: host.simulated,
    verdict,
    findings: findings.map(findingJson),
    not_checked: [...notChecked],
  };
}
