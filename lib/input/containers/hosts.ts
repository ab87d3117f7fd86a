/** The output of many hosts in one text: labelled line by line, or under headings. */
import { expandHostList } from "../../base/host_list.ts";
import { enforce } from "../../base/limits.ts";
import { type Section, slice } from "../section.ts";

/** pdsh and clush (`n1: `), and `srun --label` (` 0: `). */
const LABEL = /^ {0,8}([A-Za-z\d][\w.-]{0,252}):(?:[ \t]|$)/;

/** The rule above and below the hosts' names in the output of `clush -b` and dshbak. */
const RULE = /^-{15,16}\s*$/;
const HOSTS = /^((?:[\w.,-]|\[\d[\d,-]*\]){1,4000})(?: \(\d+\))?\s*$/;

type StartsFormat = (line: string, next: string) => boolean;

export function splitByHost(section: Section, startsFormat: StartsFormat): Section[] {
  return byHeadings(section) ?? byLabels(section, startsFormat);
}

function byHeadings(section: Section): Section[] | null {
  const { lines } = section;
  const headings = lines.flatMap((line, at) => {
    const list = RULE.test(line) && RULE.test(lines[at + 2] ?? "") &&
      HOSTS.exec(lines[at + 1] ?? "");
    return list ? [{ at, hosts: expandHostList(list[1] ?? "") }] : [];
  });
  if (headings.length === 0) return null;
  let lineCount = 0;
  return headings.flatMap(({ at, hosts }, index) => {
    const body = slice(section, at + 3, headings[index + 1]?.at);
    enforce("lines", lineCount += body.lines.length * hosts.length);
    return hosts.map((host) => ({ ...body, host }));
  });
}

/** Much else looks like a label, so one counts only where it stands before the start of a format. */
function byLabels(section: Section, startsFormat: StartsFormat): Section[] {
  const labelled = new Map<string, { text: string; at: number }[]>();
  section.lines.forEach((line, at) => {
    const [prefix, label] = LABEL.exec(line) ?? [];
    if (!prefix || !label || startsFormat(line, "")) return;
    const own = labelled.get(label) ?? [];
    labelled.set(label, own);
    own.push({ text: line.slice(prefix.length), at });
  });
  const hosts = [...labelled].filter(([, own]) =>
    own.some(({ text }, at) => startsFormat(text, own[at + 1]?.text ?? ""))
  );
  if (hosts.length === 0) return [section];
  enforce("hosts", hosts.length);
  const taken = new Set(hosts.flatMap(([, own]) => own.map(({ at }) => at)));
  const rest = section.lines.map((line, at) => taken.has(at) ? "" : line);
  const command = rest.find((line) => /\b(?:pdsh|clush|srun) /.test(line)) ?? section.command;
  return [
    { ...section, lines: rest },
    ...hosts.map(([host, own]) => ({
      ...section,
      host,
      command,
      lines: own.map(({ text }) => text),
      lineNumbers: own.map(({ at }) => section.lineNumbers[at] ?? 0),
    })),
  ];
}
