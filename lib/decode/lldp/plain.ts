/** The default output of `lldpctl`. Source: lldpd's src/client/text_writer.c. */
import { cutShort } from "../../base/errors.ts";
import type { Neighbour } from "../../model/lldp.ts";
import type { Line } from "../line.ts";
import { type Id, type LldpOutput, neighbourOf, splitBefore } from "./output.ts";

// A paste may be indented. The later lines of a description are indented by more than 12.
const DASHES = /^\s{0,12}-{79}\s*$/;
const HEADING = /^\s{0,12}(LLDP [A-Za-z ]{1,20}|Local chassis|Global configuration):\s*$/;
/** The host's own ports are listed without `via`, or with `via: unknown`. */
const INTERFACE = /^\s{0,12}Interface:\s+(\S+), (?:alias: .*, )?via: (?!unknown)/;
const FIELD = /^\s*([A-Z][A-Za-z. ]{1,40}):(.*)/;

export const startsPlainLine = (text: string): boolean =>
  HEADING.test(text) || INTERFACE.test(text) || /^\s*(?:SysName|SysDescr|PortDescr):/.test(text);

const indentOf = ({ text }: Line) => text.search(/\S/);
const isDashes = (line?: Line) => DASHES.test(line?.text ?? "");
const isInterface = ({ text }: Line) => INTERFACE.test(text);

/** `lines` has no blank ones. */
export function findPlainOutputs(lines: readonly Line[]): LldpOutput[] {
  const isHeading = (at: number) => HEADING.test(lines[at]?.text ?? "");
  // The dashes above a heading belong to that heading, and do not close the table before it.
  const blocks = splitBefore(
    lines,
    (line, at) => isDashes(line) ? isHeading(at + 1) : isHeading(at) && !isDashes(lines[at - 1]),
  );
  return blocks.flatMap((block) => {
    const heading = block[isDashes(block[0]) ? 1 : 0];
    const title = HEADING.exec(heading?.text ?? "")?.[1];
    if (title === "LLDP neighbors") return [tableIn(block)];
    if (title !== undefined) return [];
    const first = block.find(isInterface);
    if (!first) return [];
    const neighbours = () => {
      throw cutShort(first.number, 'the heading "LLDP neighbors:" is missing');
    };
    return [{ ...tableIn(block.slice(block.indexOf(first))), neighbours }];
  });
}

/** A line of dashes follows the heading and each neighbour. Other output may follow the last. */
function tableIn(block: readonly Line[]): LldpOutput {
  const last = block.findLastIndex((line) => isInterface(line) || HEADING.test(line.text));
  const closingDashes = block.findIndex((line, at) => at > last && isDashes(line));
  const end = closingDashes < 0
    ? block.findIndex((line, at) => at > last && indentOf(line) === 0)
    : closingDashes + 1;
  const lines = end < 0 ? block : block.slice(0, end);
  const neighbours = () => {
    if (closingDashes < 0) {
      throw cutShort(lines.at(-1)?.number ?? 0, "no line of dashes ends the table");
    }
    const next = block[end];
    if (next && "Interface:".startsWith(next.text.trim().slice(0, 10))) {
      throw cutShort(next.number, "a neighbour ends in its first line");
    }
    return splitBefore(lines, isInterface).filter(([first]) => isInterface(first)).map(neighbourIn);
  };
  return { lines, isKeyvalue: false, neighbours };
}

function neighbourIn([first, ...rest]: [Line, ...Line[]]): Neighbour {
  // The chassis's and the port's fields share one indent. A deeper line continues a field.
  const idLine = rest.find(({ text }) => /^\s*ChassisID:/.test(text));
  const column = idLine ? indentOf(idLine) : 0;
  const fields = splitBefore(rest, (line) => indentOf(line) <= column).flatMap(
    ([line, ...more]) => {
      if (indentOf(line) !== column) return [];
      const [, label, start] = FIELD.exec(line.text) ?? [];
      return label
        ? [{ label, value: [start, ...more.map(({ text }) => text)].join(" ").trim() }]
        : [];
    },
  );
  const valuesOf = (label: string) =>
    fields.filter((it) => it.label === label).map((it) => it.value);
  const idOf = (label: string): Id | undefined => {
    const [, type, value = ""] = /^([a-z]+) (.*)/.exec(valuesOf(label)[0] ?? "") ?? [];
    return type === undefined ? undefined : { type, value };
  };
  return neighbourOf({
    interface: INTERFACE.exec(first.text)?.[1] ?? "",
    chassisId: idOf("ChassisID"),
    systemName: valuesOf("SysName")[0],
    systemDescription: valuesOf("SysDescr")[0],
    capabilities: valuesOf("Capability").flatMap((it) => /^\w+(?=, on$)/.exec(it) ?? []),
    portId: idOf("PortID"),
    portDescription: valuesOf("PortDescr")[0],
    isAggregated: valuesOf("Port is aggregated. PortAggregID").length > 0,
  }, first.number);
}
