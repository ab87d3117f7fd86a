/** `topo check` for people, for scripts, for Nagios and for pipelines. */
import { present, unique } from "../base/lists.ts";
import { listed } from "../base/words.ts";
import { type Finding, type Status, STATUSES } from "../analysis/checks/finding.ts";
import type { Health } from "../analysis/checks/run.ts";
import type { Host } from "../model/machine.ts";
import type { Answer } from "../schema/answers.ts";
import { element } from "./markup.ts";
import { hostTitle } from "./text/cells.ts";
import { printable } from "./printable.ts";
import { bold, dim, type Line, sections, type Style, styled, wrap } from "./text/lines.ts";

const STYLES: Record<Status, Style> = {
  fail: "red",
  warn: "yellow",
  unknown: "yellow",
  info: "cyan",
  pass: "green",
};

const withStatus = ({ findings }: Health, status: Status) =>
  findings.filter((it) => it.status === status);

function tally(health: Health): string {
  const words = { fail: "failed", warn: "warned", unknown: "unknown", info: "", pass: "passed" };
  return present(STATUSES.map((status) => {
    const count = withStatus(health, status).length;
    return count > 0 && words[status] && `${count} ${words[status]}`;
  })).filter(Boolean).join(", ") || "no check applies";
}

export function healthText(host: Host, health: Health, width: number): Line[] {
  const listedOut = health.findings.filter(({ status }) => status !== "pass");
  const column = Math.max(0, ...listedOut.map(({ check }) => check.length));
  const lead = (status: Status) => styled(STYLES[status], status.toUpperCase().padEnd(8));
  const details = listedOut.flatMap(({ check, status, message, fix }) => [
    ...wrap(message, width, [lead(status), bold(check.padEnd(column + 2))]),
    ...fix ? wrap(fix, width, dim(`${" ".repeat(column + 10)}→ `), "dim") : [],
  ]);
  const passed = withStatus(health, "pass").map(({ check }) => check);
  return sections(
    wrap(`${hostTitle(host)}: ${tally(health)}`, width, lead(health.verdict), "bold"),
    details,
    passed.length > 0 ? wrap(passed.join(" "), width, styled("green", "passed  ")) : [],
  );
}

export function healthJson(host: Host, { verdict, findings }: Health): Answer<"check"> {
  return {
    host: host.name,
    simulated: host.simulated,
    verdict,
    findings: findings.map((finding) => ({ ...finding, affects: [...finding.affects] })),
  };
}

/** Source: the Monitoring Plugins' guidelines. */
export const NAGIOS = {
  pass: { word: "OK", exitCode: 0 },
  warn: { word: "WARNING", exitCode: 1 },
  fail: { word: "CRITICAL", exitCode: 2 },
  unknown: { word: "UNKNOWN", exitCode: 3 },
} as const;

/** A `|` would start the performance data. */
export const nagiosText = (text: string): string => printable(text).replaceAll("|", "/");

export function healthNagios(health: Health): string {
  const describe = ({ check, message }: Finding) => nagiosText(`${check}: ${message}`);
  const problems = health.findings.filter(({ status }) => status !== "pass" && status !== "info");
  const [worst] = problems.toSorted((a, b) =>
    +(b.status === health.verdict) - +(a.status === health.verdict)
  );
  const more = problems.length > 1 ? ` (+${problems.length - 1} more)` : "";
  const summary = worst && health.verdict !== "pass"
    ? describe(worst).slice(0, 120) + more
    : tally(health);
  const counts = STATUSES.map((status) => `${status}=${withStatus(health, status).length}`);
  return [
    `TOPO ${NAGIOS[health.verdict].word} - ${summary} | ${counts.join(" ")}`,
    ...problems.map((finding) => `${finding.status}: ${describe(finding)}`),
    "",
  ].join("\n");
}

/** One test case for each check. A check that could not run is skipped. */
export function healthJunit(host: Host, { findings, strict }: Health): string {
  const cases = [...Map.groupBy(findings, ({ check }) => check)].map(([name, own]) => {
    const failed = own.filter(({ status }) => status === "fail" || (strict && status === "warn"));
    const unknown = own.filter(({ status }) => status === "unknown");
    const outcome = failed.length > 0 ? "failure" : unknown.length > 0 ? "skipped" : null;
    const reasons = failed.length > 0 ? failed : unknown;
    const body = present([
      outcome && element(
        outcome,
        { message: reasons.map(({ message }) => message).join("; ") },
        listed(unique(present(reasons.map(({ fix }) => fix)))),
      ),
      element(
        "system-out",
        {},
        own.map(({ status, message }) => `${status}: ${message}`).join("; "),
      ),
    ]);
    return { outcome, markup: element("testcase", { classname: "topo.check", name }, body) };
  });
  const count = (outcome: string) => cases.filter((it) => it.outcome === outcome).length;
  const totals = { tests: cases.length, failures: count("failure"), errors: 0 };
  const attributes = { name: hostTitle(host), ...totals, skipped: count("skipped") };
  const suite = element("testsuite", attributes, cases.map(({ markup }) => markup));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, [suite]).xml}\n`;
}
