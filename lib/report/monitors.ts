/** `topo check` for Nagios, node-problem-detector and test pipelines. */
import { type Finding, STATUSES } from "../analysis/finding.ts";
import type { Health } from "../analysis/checks/run.ts";
import { present, sortBy, unique } from "../base/lists.ts";
import { listed } from "../base/words.ts";
import type { Host } from "../model/machine.ts";
import { tally } from "./findings.ts";
import { healthSummary } from "./health.ts";
import { element } from "./markup.ts";
import { printable } from "./printable.ts";
import { hostTitle } from "./text/cells.ts";

export interface Monitor {
  readonly exitCodes: Readonly<Record<Health["verdict"], number>>;
  write(health: Health): string;
  writeError(message: string): string;
}

/** An unknown finding also names the step that would supply its evidence. */
const describe = ({ check, status, message, fix }: Finding) =>
  `${check}: ${message}${status === "unknown" && fix ? `; ${fix}` : ""}`;

function uncheckedNote({ notChecked }: Health): string {
  return notChecked.length > 0 ? `; ${tally({ findings: [], notChecked })}` : "";
}

/** The findings that need attention. Those that decide the verdict come first. */
function problemsOf({ findings, verdict }: Health): Finding[] {
  const decides = ({ status, isMinor }: Finding) => status === verdict && !isMinor;
  const problems = findings.filter(({ status }) => status !== "pass" && status !== "info");
  return sortBy(problems, (it) => [decides(it) ? 0 : 1]);
}

const NAGIOS_WORDS = { pass: "OK", warn: "WARNING", fail: "CRITICAL", unknown: "UNKNOWN" };

/** A `|` would start the performance data. */
const nagiosText = (text: string): string => printable(text).replaceAll("|", "/");

/** The summary is kept short, because Slurm shows it as the reason for draining a node. */
const MAX_SUMMARY = 120;

const cutAtWord = (text: string): string =>
  text.length <= MAX_SUMMARY ? text : `${text.slice(0, MAX_SUMMARY - 3).replace(/ \S*$/, "")}...`;

function nagios(health: Health): string {
  const { findings, verdict, policy } = health;
  const problems = problemsOf(health);
  const more = problems.length > 1 ? ` (+${problems.length - 1} more)` : "";
  const summary = problems[0] && verdict !== "pass"
    ? cutAtWord(nagiosText(describe(problems[0]))) + more + uncheckedNote(health)
    : healthSummary(health);
  const counts = STATUSES.map((status) =>
    `${status}=${findings.filter((it) => it.status === status).length}`
  );
  return [
    `TOPO ${NAGIOS_WORDS[verdict]} - ${summary} | ${counts.join(" ")}`,
    ...problems.map((finding) => `${finding.status}: ${nagiosText(describe(finding))}`),
    // Slurm's health check reads the end of this line.
    ...policy ? [`policy: ${nagiosText(policy.path)}, resume = ${policy.resumesInSlurm}`] : [],
    "",
  ].join("\n");
}

/** node-problem-detector cuts its message at this many bytes, even inside a UTF-8 character. */
const NPD_BYTES = 80;

function npdLine(text: string): string {
  const ascii = printable(text).replace(/[^ -~]/g, "?");
  return `${ascii.length < NPD_BYTES ? ascii : `${ascii.slice(0, NPD_BYTES - 4)}...`}\n`;
}

/**
 * Sources: the Monitoring Plugins' guidelines, and node-problem-detector's custom plugin monitor.
 */
export const MONITORS: Readonly<Record<string, Monitor>> = {
  nagios: {
    exitCodes: { pass: 0, warn: 1, fail: 2, unknown: 3 },
    write: nagios,
    writeError: (message) => `TOPO UNKNOWN - ${nagiosText(message)}\n`,
  },
  npd: {
    exitCodes: { pass: 0, warn: 0, fail: 1, unknown: 2 },
    write(health) {
      const [worst] = problemsOf(health);
      return npdLine(worst && health.verdict !== "pass" ? describe(worst) : healthSummary(health));
    },
    writeError: npdLine,
  },
};

type CheckResult = Pick<Finding, "check" | "status" | "message" | "fix">;

function testCase(name: string, results: readonly CheckResult[], isStrict: boolean) {
  const failed = results.filter(({ status }) =>
    status === "fail" || (isStrict && status === "warn")
  );
  const reasons = failed.length > 0 ? failed : results.filter(({ status }) => status === "unknown");
  const log = results.map(({ status, message }) => `${status}: ${message}`).join("; ");
  const body = [element("system-out", {}, log)];
  let outcome = "passed";
  if (reasons.length > 0) {
    outcome = failed.length > 0 ? "failure" : "skipped";
    const message = reasons.map(({ message }) => message).join("; ");
    const fixes = listed(unique(present(reasons.map(({ fix }) => fix))));
    body.unshift(element(outcome, { message }, fixes));
  }
  return { outcome, markup: element("testcase", { classname: "topo.check", name }, body) };
}

/** One test case for each check. A check that could not run is skipped. */
export function healthJunit(host: Host, health: Health): string {
  const { findings, notChecked, strict, policy } = health;
  const results: CheckResult[] = [
    ...findings,
    ...notChecked.filter(({ check }) => !findings.some((it) => it.check === check))
      .map(({ check, reason, fix }) => ({
        check,
        status: "unknown" as const,
        message: reason,
        fix,
      })),
  ];
  const cases = [...Map.groupBy(results, ({ check }) => check)]
    .map(([name, ofCheck]) => testCase(name, ofCheck, strict));
  const count = (outcome: string) => cases.filter((it) => it.outcome === outcome).length;
  const totals = { tests: cases.length, failures: count("failure"), errors: 0 };
  const attributes = { name: hostTitle(host), ...totals, skipped: count("skipped") };
  const properties = policy &&
    element("properties", {}, [element("property", { name: "policy", value: policy.path })]);
  const suite = element(
    "testsuite",
    attributes,
    present([properties, ...cases.map(({ markup }) => markup)]),
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, [suite]).xml}\n`;
}
