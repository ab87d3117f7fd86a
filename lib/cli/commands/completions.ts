/**
 * `topo completions`: completion scripts for bash, zsh and fish, made from the table of commands.
 */
import { DEMOS } from "../../../fixtures/demos.ts";
import { present } from "../../base/lists.ts";
import { CHECK_IDS } from "../../analysis/checks/run.ts";
import { COLLECTIVES } from "../../catalog/collectives.ts";
import type { Arguments } from "../arguments.ts";
import type { Outcome } from "../output.ts";
import { type Command, COMMANDS, type Option, optionsOf, OVERVIEW } from "../table.ts";

const NAMES = COMMANDS.map(({ name }) => name);

/** Values to offer for options that have no `choices` in the table. */
const VALUES: Readonly<Record<string, readonly string[]>> = {
  demo: ["list", ...DEMOS.map(({ name }) => name)],
  only: CHECK_IDS,
  skip: CHECK_IDS,
  require: CHECK_IDS,
  fail: CHECK_IDS,
  warn: CHECK_IDS,
  collective: COLLECTIVES.map(({ name }) => name),
};

const valuesOf = ({ name, choices }: Option) => choices ?? VALUES[name];
const spellingsOf = ({ name, short }: Option) => present([`--${name}`, short && `-${short}`]);
const operandsOf = (command: Command) =>
  command === OVERVIEW ? NAMES : command.operands?.choices ?? [];

export function run({ operands: [shell = ""] }: Arguments): Outcome {
  return { output: completionsFor(shell) };
}

export function completionsFor(shell: string): string {
  const script = { fish, zsh }[shell] ?? bash;
  return `${script().join("\n")}\n`;
}

/**
 * Shell code for bash and zsh that sets `$choices` and `$flags` from `$command` and `$previous`.
 */
function caseStatement(): string[] {
  const cases = [OVERVIEW, ...COMMANDS].flatMap((command) => {
    const options = optionsOf(command);
    const pattern = (list: readonly Option[]) =>
      list.flatMap(spellingsOf).map((it) => `${command.name}:${it}`).join("|");
    const freeFormOptions = options.filter((option) => option.value && !valuesOf(option));
    return [
      ...options.filter(valuesOf).map((it) =>
        `${pattern([it])}) choices='${valuesOf(it)?.join(" ")}' ;;`
      ),
      `${pattern(freeFormOptions)}) choices= ;;`,
      `${command.name}:*) choices='${operandsOf(command).join(" ")}' flags='${
        options.map(({ name }) => `--${name}`).join(" ")
      }' ;;`,
    ];
  });
  return ['  case "$command:$previous" in', ...cases.map((line) => `    ${line}`), "  esac"];
}

const FIND_COMMAND = `    case $word in ${NAMES.join("|")}) command=$word; break ;; esac`;

function bash(): string[] {
  return [
    "_topo() {",
    "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}",
    "  local word command= choices= flags=",
    '  for word in "${COMP_WORDS[@]:1:COMP_CWORD - 1}"; do',
    FIND_COMMAND,
    "  done",
    ...caseStatement(),
    "  [[ $current == -* ]] && choices=$flags",
    '  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")',
    "}",
    "complete -o default -F _topo topo",
  ];
}

function zsh(): string[] {
  return [
    "#compdef topo",
    "_topo() {",
    "  local previous=${words[CURRENT - 1]} word command= choices= flags=",
    "  for word in ${words[2,CURRENT - 1]}; do",
    FIND_COMMAND,
    "  done",
    ...caseStatement(),
    "  [[ ${words[CURRENT]} == -* ]] && choices=$flags",
    "  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi",
    "}",
    'if [[ ${funcstack[1]} == _topo ]]; then _topo "$@"; else compdef _topo topo; fi',
  ];
}

function fish(): string[] {
  const quoted = (text: string) => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const completeIn = ({ name }: Command) => {
    const condition = name
      ? `__fish_seen_subcommand_from ${name}`
      : `not __fish_seen_subcommand_from ${NAMES.join(" ")}`;
    return `complete -c topo -n '${condition}'`;
  };
  const optionFlags = (option: Option) => {
    const values = valuesOf(option);
    return present([
      `-l ${option.name}`,
      option.short && `-s ${option.short}`,
      values ? `-x -a '${values.join(" ")}'` : option.value && "-r",
      `-d ${quoted(option.help)}`,
    ]).join(" ");
  };
  const commandLines = (command: Command) => {
    const operands = command.operands?.choices;
    return present([
      operands && `${completeIn(command)} -f -a '${operands.join(" ")}'`,
      ...optionsOf(command).map((option) => `${completeIn(command)} ${optionFlags(option)}`),
    ]);
  };
  return [
    ...COMMANDS.map(({ name, summary }) =>
      `${completeIn(OVERVIEW)} -f -a ${name} -d ${quoted(summary)}`
    ),
    ...[OVERVIEW, ...COMMANDS].flatMap(commandLines),
  ];
}
