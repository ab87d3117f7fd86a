/** Findings for people and for scripts. Every command that judges something prints through these. */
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

/** More parts than this are a fault of the node, and nobody pulls them one by one. */
const MAX_PARTS_SHOWN = 2;

/** Where more checks than this lack evidence, only their names are shown. */
const MAX_LACKS_SHOWN = 2;

/** In characters. PyTorch's line about a timeout fits, and the JSON has longer lines whole. */
const MAX_LOG_LINE_SHOWN = 500;

const statusLead = (status: Status) => styled(STYLES[status], status.toUpperCase().padEnd(8));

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
  /** What stands directly below the headline, and what stands after the findings. */
  readonly top?: readonly Line[];
  readonly details?: readonly (readonly Line[])[];
}

/** What was found comes first, then what is unknown, then what passed or was not checked. */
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

/** Each with its status and check in columns, and below it its notes and its fix. */
export function findingLines(all: readonly Finding[], width: number): Line[] {
  const findings = all.filter(({ status, symptomOf }) => status !== "pass" && !symptomOf);
  // One damaged section can make many checks unknown, and is shown for the first of them.
  const firstWith = new Map(findings.toReversed().map((it) => [withHosts(it), it]));
  const isLack = (it: Finding) =>
    it.status === "unknown" && (!it.isSuspicion || firstWith.get(withHosts(it)) !== it);
  const lacks = findings.filter(isLack);
  const needed = lacks.filter(({ isMinor }) => !isMinor);
  const inFull = [lacks, needed, []].find(({ length }) => length <= MAX_LACKS_SHOWN) ?? [];
  const shown = [...findings.filter((it) => !isLack(it)), ...inFull];
  const column = Math.max(0, ...shown.map(({ check }) => check.length)) + 2;
  const indent = " ".repeat(column + 8);
  return [
    ...shown.flatMap((it) => [
      ...wrap(withHosts(it), width, [statusLead(it.status), bold(it.check.padEnd(column))]),
      ...notesOf(it).flatMap((note) => wrap(note, width, indent, "dim")),
      ...fixLines(it.fix, width, indent),
    ]),
    ...foldedLines(lacks.filter((it) => !inFull.includes(it)), width),
  ];
}

const withHosts = ({ message, hosts = [], namesItsHosts }: Finding) =>
  hosts.length > 0 && !namesItsHosts ? `${foldNames(hosts)}: ${message}` : message;

const fixLines = (fix: string | null | undefined, width: number, indent: string) =>
  fix ? wrap(fix, width, dim(`${indent}→ `), "dim") : [];

function notesOf(finding: Finding): string[] {
  const { status, action, parts, lines = [], hosts = [], varies, silenced } = finding;
  const needsHands = status === "fail" && action !== "configure" && hosts.length < 2;
  return [
    ...silenced ? [`silenced until ${silenced.until}: ${silenced.reason}`] : [],
    ...needsHands && parts.length <= MAX_PARTS_SHOWN ? parts.flatMap(describePart) : [],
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
  const marks = present([
    slot !== null && `slot ${slot}`,
    module_id !== null && `module ${module_id}`,
    serial !== null && `serial ${serial}`,
    bus_id !== name && bus_id,
  ]);
  return marks.length > 0 ? [`${name}: ${marks.join(", ")}`] : [];
}

/** For each set of hosts: the checks that lack evidence, and the step that would supply the most. */
function foldedLines(lacks: readonly Finding[], width: number): Line[] {
  return [...Map.groupBy(lacks, ({ hosts = [] }) => foldNames(hosts))].flatMap(([hosts, own]) => {
    const checks = unique(own.map(({ check }) => check)).join(" ");
    const byFix = Map.groupBy(own.filter(({ fix }) => fix), ({ fix }) => fix);
    const [fix] = minBy(byFix, ([, helped]) => [
      -helped.filter((it) => !it.isMinor).length,
      -helped.length,
    ]) ?? [];
    return [
      ...wrap(`${hosts && `${hosts}: `}no evidence for ${checks}`, width, statusLead("unknown")),
      ...fixLines(fix, width, " ".repeat(8)),
    ];
  });
}

function notCheckedLines(notChecked: readonly NotChecked[], width: number): Line[] {
  const groups = [...Map.groupBy(notChecked, ({ reason, fix }) => fix ?? reason)].map(
    ([fix, own]) => {
      const [reason, another] = unique(own.map(({ reason }) => reason));
      const why = unique(another === undefined ? [reason, fix] : [fix]).join("; ");
      return `${unique(own.map(({ check }) => check)).join(" ")} (${why})`;
    },
  );
  return groups.length > 0 ? wrap(groups.join("; "), width, dim("not checked  ")) : [];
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
