/** topo(1), from the table of commands. */
import { present } from "../../lib/base/lists.ts";
import { VERSION } from "../../lib/base/version.ts";
import { EXIT_CODES, INPUTS, optionRow } from "../../lib/cli/help.ts";
import {
  COMMANDS,
  COMMON_OPTIONS,
  MACHINE_OPTIONS,
  type Option,
  OVERVIEW,
} from "../../lib/cli/table.ts";

/** roff would turn these into typographic marks, which no shell takes. */
const roff = (text: string) =>
  text.replaceAll("\\", "\\e").replaceAll("-", "\\-").replaceAll("'", "\\(aq").replaceAll(
    "`",
    "\\(ga",
  )
    .replaceAll("^", "\\(ha");

const entry = (term: string, text: string) => [".TP", `\\fB${roff(term)}\\fR`, roff(text)];
const entries = (options: readonly Option[]) => options.flatMap((it) => entry(...optionRow(it)));
const literal = (lines: readonly string[]) => [".PP", ".nf", ...lines.map(roff), ".fi"];

/** `date` is as in 2026-01-31. */
export function manPage(date: string): string {
  return [
    `.TH TOPO 1 ${date} "topo ${VERSION}"`,
    ".SH NAME",
    "topo \\- the wiring, health and speed of GPU servers and clusters",
    ".SH SYNOPSIS",
    "\\fBtopo\\fR [\\fICOMMAND\\fR] [\\fIOPTIONS\\fR]",
    ".SH DESCRIPTION",
    `Without a command: ${roff(OVERVIEW.summary)}`,
    ...literal(OVERVIEW.examples),
    ".SH COMMANDS",
    ...COMMANDS.flatMap(({ name, summary, operands, options, examples }) => [
      `.SS ${roff(present([name, operands?.choices?.join("|") ?? operands?.usage]).join(" "))}`,
      roff(summary),
      ...entries(options),
      ...literal(examples),
    ]),
    ".SH OPTIONS",
    ...entries(COMMON_OPTIONS),
    ".SS Which machine (this one, by default)",
    ...entries(MACHINE_OPTIONS),
    ".SH INPUTS",
    ".nf",
    ...INPUTS.map(roff),
    ".fi",
    ".SH EXIT STATUS",
    ...EXIT_CODES.flatMap(([code, meaning]) => entry(`${code}`, meaning)),
    ".SH FILES",
    ...entry(
      "/etc/default/topo",
      "TOPO_OPTIONS, TOPO_HISTORY_DIR and TOPO_METRICS_DIR, for the timer and the Slurm scripts",
    ),
    "",
  ].join("\n");
}
