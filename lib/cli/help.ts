import { present, unique } from "../base/lists.ts";
import { ALL_FORMATS } from "../decode/formats.ts";
import { LLDPCTL } from "../decode/lldp/lldpctl.ts";
import { bold, definitions, type Line, sections, wrap } from "../report/text/lines.ts";
import { EXIT } from "./exit_codes.ts";
import type { Output } from "./output.ts";
import {
  type Command,
  COMMANDS,
  COMMON_OPTIONS,
  MACHINE_OPTIONS,
  type Option,
  OVERVIEW,
} from "./table.ts";

export const EXIT_CODES = [
  [EXIT.done, "done"],
  [EXIT.no, "the answer is no"],
  [EXIT.badInput, "bad arguments or input"],
  [EXIT.unknown, "a check could not run"],
  [EXIT.bug, "a bug in topo"],
] as const;

export const INPUTS = [
  ...unique(ALL_FORMATS.map(({ madeBy }) => madeBy)),
  `for topo network, ibnetdiscover and ${LLDPCTL.madeBy}`,
  "nvidia-bug-report.log.gz",
  "a sosreport",
  "a folder that holds sys",
  "a folder or a tar, gz, xz or zip file of any of these",
];

export function helpText(command: Command): Output {
  const { name, summary, operands, options, readsMachine, examples } = command;
  const isTop = command === OVERVIEW;
  const usage = present(["topo", isTop ? "[COMMAND]" : name, "[OPTIONS]", operands?.usage]).join(
    " ",
  );
  return (width) => {
    const list = (title: string, rows: readonly (readonly [string, string])[]): Line[] =>
      rows.length === 0 ? [] : [bold(title), ...definitions(rows, width, "  ")];
    return sections(
      wrap(summary, width),
      present([
        [bold("Usage: "), usage],
        ...operands?.choices
          ? wrap(operands.choices.join(", "), width, `  ${operands.usage}: `)
          : [],
      ]),
      list("Commands", isTop ? COMMANDS.map(({ name, summary }) => [name, summary]) : []),
      list("Options", [...options, ...COMMON_OPTIONS].map(optionRow)),
      list(
        "Which machine (this one, by default)",
        readsMachine ? MACHINE_OPTIONS.map(optionRow) : [],
      ),
      isTop ? [bold("Inputs"), ...wrap(INPUTS.join("; "), width, "  ")] : [],
      [bold("Examples"), ...examples.flatMap((example) => wrap(example, width, "  "))],
      isTop
        ? wrap(EXIT_CODES.map((it) => it.join(" ")).join("; "), width, bold("Exit codes: "))
        : [],
    );
  };
}

export function optionRow({ name, short, value, help }: Option): [string, string] {
  return [present([short && `-${short},`, `--${name}`, value]).join(" "), help];
}
