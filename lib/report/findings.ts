/**
 * Findings for people and for scripts. Every command that judges something prints through these.
 */
import {
  type Finding,
  type Judgement,
  type NotChecked,
  type Part,
  type Status,
  STATUSES,
} from "../analysis/finding.ts";
import { minBy, present, unique } from "../base/lists.ts";
import { foldNames } from "../base/words.ts";
import type { FindingJson } from "../schema/answers.ts";
import {
  bold,
  clip,
  dim,
  type Line,
  plainText,
  sections,
  type Style,
  styled,
  wrap,
} from "./text/lines.ts";

const STYLES: Record<Status, Style> = {
  fail: "red",
  warn: "yellow",
  unknown: "yellow",
  info: "cyan",
  pass: "green",
};

/** A finding about more parts than this is a fault of the whole node, so no serials are listed. */
const MAX_PARTS_SHOWN = 2;

/** Where more checks than this lack evidence, only their names are shown. */
const MAX_UNKNOWNS_IN_FULL = 2;

/** In characters. PyTorch's line about a timeout fits, and the JSON has longer lines whole. */
const MAX_LOG_LINE_SHOWN = 500;

/** Indents a line past the column that holds `FAIL` or `UNKNOWN`. */
export const STATUS_INDENT = " ".repeat(8);

const statusLead = (status: Status) =>
  styled(STYLES[status], status.toUpperCase().padEnd(STATUS_INDENT.length));

/** `1 failed, 9 passed, 2 not checked`. */
export function tally({ findings, notChecked }: Omit<Judgement, "verdict">): string {
  const words = { fail: "failed", warn: "warned", unknown: "unknown", info: null, pass: "passed" };
  const counts = [
    ...STATUSES.map((status) =>
      [findings.filter((it) => it.status === status).length, words[status]] as const
    ),
    [unique(notChecked.map(({ check }) => check)).length, "not checked"] as const,
  ];
  return present(counts.map(([count, word]) => count > 0 && word !== null && `${count} ${word}`))
    .join(", ");
}

export interface Page {
  /** The first line, after the verdict. */
  readonly headline: string;
  /** Lines directly below the headline. */
  readonly top?: readonly Line[];
  /** Sections after the findings. */
  readonly details?: readonly (readonly Line[])[];
}

/** Prints the verdict, then the faults and unknowns, then the checks that passed or did not run. */
export function judgementText(judgement: Judgement, page: Page, width: number): Line[] {
  const { verdict, findings, notChecked } = judgement;
  const messages = new Set(findings.map(({ message }) => message));
  const passed = findings.filter(({ status }) => status === "pass").map(({ check }) => check);
  return sections(
    [...wrap(page.headline, width, statusLead(verdict), "bold"), ...page.top ?? []],
    findingLines(findings, width),
    ...page.details ?? [],
    [
      ...passed.length > 0 ? wrap(passed.join(" "), width, styled("green", "passed  ")) : [],
      ...notCheckedLines(notChecked.filter(({ reason }) => !messages.has(reason)), width),
    ],
  );
}

/** Each finding has its status and check in columns, with its notes and its fix below. */
export function findingLines(allFindings: readonly Finding[], width: number): Line[] {
  const findings = allFindings.filter(({ status, symptomOf }) => status !== "pass" && !symptomOf);
  // One damaged section of the input can make many checks unknown with the same message. Only the
  // first of them is shown as a suspicion, and the others count as missing evidence.
  const firstByMessage = new Map(findings.toReversed().map((it) => [withHosts(it), it]));
  const lacksEvidence = (it: Finding) =>
    it.status === "unknown" && (!it.isSuspicion || firstByMessage.get(withHosts(it)) !== it);
  const unknowns = findings.filter(lacksEvidence);
  const inFull = unknownsToShowInFull(unknowns);
  const shown = [...findings.filter((it) => !lacksEvidence(it)), ...inFull];
  const column = Math.max(0, ...shown.map(({ check }) => check.length)) + 2;
  const indent = STATUS_INDENT + " ".repeat(column);
  return [
    ...shown.flatMap((finding) => [
      ...wrap(withHosts(finding), width, [
        statusLead(finding.status),
        bold(finding.check.padEnd(column)),
      ]),
      ...notesOf(finding).flatMap((note) => wrap(note, width, indent, "dim")),
      ...fixLines(finding.fix, width, indent),
    ]),
    ...missingEvidenceLines(unknowns.filter((it) => !inFull.includes(it)), width),
  ];
}

/** All of them if they are few, or else those that prevent a pass if these are few. */
function unknownsToShowInFull(unknowns: readonly Finding[]): readonly Finding[] {
  if (unknowns.length <= MAX_UNKNOWNS_IN_FULL) return unknowns;
  const major = unknowns.filter(({ isMinor }) => !isMinor);
  return major.length <= MAX_UNKNOWNS_IN_FULL ? major : [];
}

const withHosts = ({ message, hosts = [], namesItsHosts }: Finding) =>
  hosts.length > 0 && !namesItsHosts ? `${foldNames(hosts)}: ${message}` : message;

const fixLines = (fix: string | null | undefined, width: number, indent: string) =>
  fix ? wrap(fix, width, dim(`${indent}→ `), "dim") : [];

function notesOf(finding: Finding): string[] {
  const { status, action, parts, lines = [], hosts = [], varies, silenced } = finding;
  const shouldLocateParts = status === "fail" && action !== "configure" && hosts.length < 2;
  return [
    ...silenced ? [`silenced until ${silenced.until}: ${silenced.reason}`] : [],
    ...shouldLocateParts && parts.length <= MAX_PARTS_SHOWN ? parts.flatMap(describePart) : [],
    ...lines.map(({ file, number, text }) => `${file}:${number}: ${shortenLogLine(text)}`),
    ...varies && lines.length === 0 ? [`The figures are those of ${hosts[0]}.`] : [],
  ];
}

/** Drops the host and process that NCCL puts before its message, and marks a cut at the end. */
function shortenLogLine(line: string): string {
  const message = line.replace(/^.*?NCCL (?:INFO |(?=WARN))/, "");
  return plainText(clip(message, MAX_LOG_LINE_SHOWN));
}

function describePart({ name, bus_id, slot, serial, module_id }: Part): string[] {
  const identifiers = present([
    slot !== null && `slot ${slot}`,
    module_id !== null && `module ${module_id}`,
    serial !== null && `serial ${serial}`,
    bus_id !== name && bus_id,
  ]);
  return identifiers.length > 0 ? [`${name}: ${identifiers.join(", ")}`] : [];
}

/**
 * For each set of hosts: the checks that lack evidence, and the step that would supply the most.
 */
function missingEvidenceLines(unknowns: readonly Finding[], width: number): Line[] {
  const byHosts = Map.groupBy(unknowns, ({ hosts = [] }) => foldNames(hosts));
  return [...byHosts].flatMap(([hosts, findings]) => {
    const checks = unique(findings.map(({ check }) => check)).join(" ");
    const byFix = Map.groupBy(findings.filter(({ fix }) => fix), ({ fix }) => fix);
    const [bestFix] = minBy(byFix, ([, helped]) => [
      -helped.filter((it) => !it.isMinor).length,
      -helped.length,
    ]) ?? [];
    const prefix = hosts === "" ? "" : `${hosts}: `;
    return [
      ...wrap(`${prefix}no evidence for ${checks}`, width, statusLead("unknown")),
      ...fixLines(bestFix, width, STATUS_INDENT),
    ];
  });
}

/** Checks that need the same step are listed together. Their reason is given if they share one. */
function notCheckedLines(notChecked: readonly NotChecked[], width: number): Line[] {
  const byStep = Map.groupBy(notChecked, ({ reason, fix }) => fix ?? reason);
  const texts = [...byStep].map(([step, entries]) => {
    const reasons = unique(entries.map(({ reason }) => reason));
    const explanation = reasons.length === 1 ? unique([...reasons, step]).join("; ") : step;
    return `${unique(entries.map(({ check }) => check)).join(" ")} (${explanation})`;
  });
  return texts.length > 0 ? wrap(texts.join("; "), width, dim("not checked  ")) : [];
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
    silenced: finding.silenced,
  };
}
