/** Finds the outputs of `lldpctl` and `lldpcli show neighbors` among one host's lines. */
import type { FormatInfo } from "../format.ts";
import { isBlank, type Line } from "../line.ts";
import { LLDP_FAILURES } from "./failures.ts";
import { findJsonOutputs, startsJsonLine } from "./json.ts";
import { findKeyvalueOutputs, startsKeyvalueLine } from "./keyvalue.ts";
import type { LldpOutput } from "./output.ts";
import { findPlainOutputs, startsPlainLine } from "./plain.ts";

export const LLDPCTL: FormatInfo = {
  name: "lldpctl",
  madeBy: "lldpctl (plain, json, json0 or keyvalue)",
  command: /^lldp(?:ctl|cli .*\bsh\w* nei)/,
  topics: [],
};

const startsTableLine = (text: string) =>
  startsPlainLine(text) || startsKeyvalueLine(text) || startsJsonLine(text);

/** Whether the text starts with a line of lldpctl's table, or with an error in its place. */
export const startsLldpLine = (text: string): boolean =>
  startsTableLine(text) || LLDP_FAILURES.some(({ pattern }) => pattern.test(text));

export function findLldpOutputs(lines: readonly Line[]): LldpOutput[] {
  if (!lines.some(({ text }) => startsTableLine(text))) return [];
  const printed = lines.filter((line) => !line.writer && !isBlank(line));
  return [findPlainOutputs, findKeyvalueOutputs, findJsonOutputs].flatMap((find) => find(printed));
}
