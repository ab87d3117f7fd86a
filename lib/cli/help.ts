/** The text of `--help`. The man page is built from the same lists. */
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
  [EXIT.no, "the answer is no (a check failed, nodes differ, or a needed fact is unknown)"],
  [EXIT.badInput, "bad arguments or input"],
  [EXIT.unknown, "nothing failed, but a check lacked evidence"],
  [EXIT.bug, "a bug in topo"],
] as const;

export const INPUTS = [
  ...unique(ALL_FORMATS.map(({ madeBy }) => madeBy)),
  `for topo network, ibnetdiscover and ${LLDPCTL.madeBy}`,
  "nvidia-bug-report.log.gz",
  "a sosreport",
  "a folder that holds a copy of /sys",
  "a folder or a tar, gz, xz or zip file of any of these",
];

export function helpText(command: Command): Output {
  const { name, summary, operands, options, readsMachine, examples } = command;
  const isTop = command === OVERVIEW;
  const usage = present(["topo", isTop ? "[COMMAND]" : name, "[OPTIONS]", operands?.usage]);
  const exitCodes = EXIT_CODES.map(([code, meaning]) => [`${code}`, meaning] as const);
  return (width) => {
    const list = (title: string, rows: readonly (readonly [string, string])[]): Line[] =>
      rows.length === 0 ? [] : [bold(title), ...definitions(rows, width, "  ")];
    return sections(
      wrap(summary, width),
      [
        [bold("Usage: "), usage.join(" ")],
        ...operands?.choices
          ? wrap(operands.choices.join(", "), width, `  ${operands.usage}: `)
          : [],
      ],
      list("Commands", isTop ? COMMANDS.map(({ name, summary }) => [name, summary]) : []),
      list("Options", [...options, ...COMMON_OPTIONS].map(optionRow)),
      list(
        "Which machine (this one, by default)",
        readsMachine ? MACHINE_OPTIONS.map(optionRow) : [],
      ),
      isTop ? [bold("Inputs"), ...wrap(INPUTS.join("; "), width, "  ")] : [],
      [bold("Examples"), ...examples.flatMap((example) => wrap(example, width, "  "))],
      list("Exit codes", isTop ? exitCodes : []),
    );
  };
}

export function optionRow({ name, short, value, help }: Option): [string, string] {
  return [present([short && `-${short},`, `--${name}`, value]).join(" "), help];
}
