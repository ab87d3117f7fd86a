/** The output of many hosts or of many files in one text, each under a heading. */
import { expandHostList } from "../../base/host_list.ts";
import { enforce } from "../../base/limits.ts";
import type { Line } from "../../decode/line.ts";
import { type Section, type Sender, sliceSection } from "../section.ts";
import { tagOfFile } from "../tags.ts";
import { ansibleOutput } from "./ansible.ts";
import { BUG_REPORT_END, BUG_REPORT_START } from "./bug_report.ts";

interface Heading {
  readonly at: number;
  /** The number of lines that the heading takes. */
  readonly length: number;
  readonly senders: readonly Partial<Sender>[];
  /** The heading line, if it names one host. Ansible's may include some of the output. */
  readonly hostLine?: Line;
}

/** The rule above and below the hosts' names in the output of `clush -b` and dshbak. */
const RULE = /^-{15,16}\s*$/;
const HOST_LIST = /^((?:[\w.,-]|\[\d[\d,-]*\]){1,4000})(?: \(\d+\))?\s*$/;

/** The host headings of an Ansible command (also with `-o`), an Ansible playbook, and pssh. */
const HOST_HEADING =
  /^([\w.-]{1,253}) \| (?:[A-Z]+!? (?:\| rc=-?\d+ (?:>>\s*$|\| \(stdout\))|=> \{)|UNREACHABLE!: )|^(?:ok|changed|fatal): \[([\w.-]{1,253})\](?:: [A-Z]+!)? => \{|^\[\d+\] [\d:]{8} \[(?:SUCCESS|FAILURE)\] ([\w.-]{1,253})/;

const FAILED_HEADING = /^(?:\S+ \| (?:FAILED|UNREACHABLE)|fatal: |\S+ \S+ \[FAILURE\])/;

/** The file headings of head and tail, and the headings that people echo in a loop over hosts. */
const NAME_HEADING =
  /^==> (.{1,300}) <==\s*$|^(?:={2,}|-{3,}|#{3,}) ([\w./-]{1,253}) [=#-]{2,}\s*$/;

export const isHeading = (text: string): boolean =>
  HOST_HEADING.test(text) || NAME_HEADING.test(text);

/** `null` for a text without headings. */
export function splitAtHeadings(section: Section): Section[] | null {
  const { lines } = section;
  const headings: Heading[] = [];
  let isInBugReport = false;
  lines.forEach(({ text, writer }, at) => {
    if (writer) return;
    isInBugReport = isInBugReport ? !BUG_REPORT_END.test(text) : BUG_REPORT_START.test(text);
    const heading = isInBugReport ? null : headingAt(lines, at);
    if (heading) headings.push(heading);
  });
  if (headings.length === 0) return null;
  let lineCount = 0;
  const bodies = headings.flatMap(({ at, length, senders, hostLine }, index) => {
    const body = sliceSection(section, at + length, headings[index + 1]?.at);
    const output = hostLine ? ansibleOutput(hostLine, body.lines) : body.lines;
    const hasFailed = FAILED_HEADING.test(hostLine?.text ?? "");
    enforce("lines", lineCount += output.length * senders.length);
    return senders.map((sender) => ({ ...body, ...sender, hasFailed, lines: output }));
  });
  return [{ ...section, lines: lines.slice(0, headings[0]?.at) }, ...bodies];
}

function headingAt(lines: readonly Line[], at: number): Heading | null {
  const textAt = (offset: number) => lines[at + offset]?.text ?? "";
  const isBetweenRules = RULE.test(textAt(0)) && RULE.test(textAt(2));
  const list = isBetweenRules ? HOST_LIST.exec(textAt(1))?.[1] : undefined;
  if (list) return { at, length: 3, senders: expandHostList(list).map((host) => ({ host })) };
  const host = HOST_HEADING.exec(textAt(0))?.slice(1).find(Boolean);
  if (host) return { at, length: 1, senders: [{ host }], hostLine: lines[at] };
  const name = NAME_HEADING.exec(textAt(0))?.slice(1).find(Boolean);
  if (!name) return null;
  const tag = tagOfFile(name);
  return { at, length: 1, senders: [tag === null ? {} : { tag }] };
}
