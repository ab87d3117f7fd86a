/** The log of `nvidia-bug-report.sh`: many commands and files, of which a few are wanted. */
import { isKnownCommand } from "../../decode/formats.ts";
import { type Section, sliceSection } from "../section.ts";
import { splitLogFilesByBoot } from "./log_files.ts";

export const BUG_REPORT_START = /^Start of NVIDIA bug report log file/;
export const BUG_REPORT_END = /^End of NVIDIA bug report log file/;

/** Matches what begins a part: a horizontal rule, a command, a file, or a kernel log's name. */
const HEADING =
  /^(?:_{40,}\s*$|\/\S*bin\/[\w.-]+(?: |$)|\*\*\* \/|dmesg:\s*$|uname: |\s*(?:\/var\/log\/\S+|journalctl -b -\d):\s*$)/;

/** The wanted parts of each report in a text, and the text around them. `null` when it has none. */
export function splitBugReports(section: Section): Section[] | null {
  const { lines } = section;
  const starts = lines.flatMap(({ text }, at) => BUG_REPORT_START.test(text) ? [at] : []);
  if (starts.length === 0) return null;
  const reports = starts.flatMap((start, index) => {
    const report = sliceSection(section, start + 1, starts[index + 1]);
    const end = report.lines.findIndex(({ text }) => BUG_REPORT_END.test(text));
    return end < 0
      ? wantedSections(report)
      : [...wantedSections(sliceSection(report, 0, end)), sliceSection(report, end + 1)];
  });
  return [{ ...section, lines: lines.slice(0, starts[0]) }, ...reports];
}

function wantedSections(report: Section): Section[] {
  const { lines } = report;
  const headings = lines.flatMap(({ text }, at) => HEADING.test(text) ? [at] : []);
  const uname = lines.find(({ text }) => text.startsWith("uname: "))?.text;
  const tag = report.tag ?? uname?.split(" ")[2] ?? null;
  const parts = headings.flatMap((at, index): Section[] => {
    const command = (lines[at]?.text ?? "").trim()
      .replace(/^\/\S*bin\/|^\*\*\* |:$|(?<=^uname):.*/g, "");
    if (!isKnownCommand(command)) return [];
    const origin = `${report.origin} (${command})`;
    const start = command === "uname" && lines[at - 1]?.text.startsWith("Date: ") ? at - 1 : at;
    return [{
      ...sliceSection(report, start, headings[index + 1]),
      origin,
      command,
      tag,
      isVerbatim: true,
    }];
  });
  return splitLogFilesByBoot(parts);
}
