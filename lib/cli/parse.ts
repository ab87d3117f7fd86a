/** Parses the command line by the table of commands. No other file knows the parser library. */
import { parseArgs } from "node:util";
import { InputError, quote } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed } from "../base/words.ts";
import { Arguments } from "./arguments.ts";
import { type Command, COMMANDS, type Option, optionsOf, OVERVIEW } from "./table.ts";

export function parseCommandLine(argv: readonly string[]): Arguments {
  const doubleDash = argv.includes("--") ? argv.indexOf("--") : argv.length;
  // Options may come before the command's name, so all commands' options are parsed at once.
  const allOptions = [...optionsOf(OVERVIEW), ...COMMANDS.flatMap(({ options }) => options)];
  const { values, positionals } = parseArgs({
    args: argv.slice(0, doubleDash),
    strict: false,
    allowPositionals: true,
    options: Object.fromEntries(allOptions.map(({ name, short, value }) => [
      name,
      { type: value ? "string" : "boolean", multiple: true, ...short && { short } } as const,
    ])),
  });
  const isHelp = positionals[0] === "help";
  const [name, ...operands] = positionals.slice(isHelp ? 1 : 0);
  const namedCommand = COMMANDS.find((command) => command.name === name);
  const given = Object.entries(values).map(([key, value]) => [key, [value ?? []].flat()] as const);
  // A mistyped option leaves its value behind as an operand, so the option is reported first.
  const unknown = Object.keys(values).find((key) => !allOptions.some(({ name }) => name === key));
  if (unknown !== undefined) throw unknownOption(namedCommand ?? OVERVIEW, unknown);
  if (name !== undefined && !namedCommand) {
    const names = COMMANDS.map(({ name }) => name);
    throw new InputError(`no command ${quote(name)}${didYouMean(name, names)} See \`topo --help\``);
  }

  const command = namedCommand ?? OVERVIEW;
  const options = new Map(given.map(([key, values]) => [key, checkOption(command, key, values)]));
  if (isHelp) options.set("help", []);
  const args = new Arguments(command, [...operands, ...argv.slice(doubleDash + 1)], options);
  if (!args.has("help") && !args.has("version") && !args.listsDemos) checkOperands(args);
  return args;
}

const titleOf = ({ name }: Command) => `topo ${name}`.trim();

function unknownOption(command: Command, key: string): InputError {
  const typed = key.length === 1 ? `-${key}` : `--${key}`;
  const owners = COMMANDS.filter(({ options }) => options.some(({ name }) => name === key));
  let hint = ".";
  if (owners.length > 0) hint = `; it belongs to ${listed(owners.map(({ name }) => name))}.`;
  else if (key.length > 1) hint = didYouMean(typed, optionsOf(command).map((it) => `--${it.name}`));
  return new InputError(`no option ${quote(typed)} here${hint} See \`${titleOf(command)} --help\``);
}

function checkOption(
  command: Command,
  key: string,
  values: readonly (string | boolean)[],
): string[] {
  const option = optionsOf(command).find(({ name }) => name === key);
  if (!option) throw unknownOption(command, key);
  if (!option.value) {
    if (values.some((value) => value !== true)) throw new InputError(`--${key} takes no value`);
    return [];
  }
  if (values.length > 1 && !option.repeats) throw new InputError(`--${key} is given twice`);
  return values.map((value) => checkValue(option, value));
}

function checkValue({ name, value: usage, choices }: Option, value: string | boolean): string {
  if (typeof value !== "string" || value === "" || value.startsWith("--")) {
    throw new InputError(`--${name} needs a value: --${name} ${choices?.join("|") ?? usage}`);
  }
  return choices ? checkChoice(`--${name}`, value, choices) : value;
}

export function checkChoice(what: string, value: string, choices: readonly string[]): string {
  if (choices.includes(value)) return value;
  throw new InputError(
    `no ${what} ${quote(value)}${didYouMean(value, choices)} Use ${listed(choices, "or")}`,
  );
}

function checkOperands({ command, operands }: Arguments): void {
  const { usage = "", least = 0, most = 0, choices } = command.operands ?? {};
  const form = `usage: ${titleOf(command)} ${choices?.join("|") ?? usage}`.trim();
  if (operands.length < least) throw new InputError(`too few arguments; ${form}`);
  if (operands.length > most) {
    throw new InputError(`unexpected ${quote(operands[most] ?? "")}; ${form}`);
  }
  if (choices) checkChoice(usage.toLowerCase(), operands[0] ?? "", choices);
}
