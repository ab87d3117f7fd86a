/** Runs one command line, and turns whatever happens into an exit code. */
import { InputError, NoAnswer } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import type { Arguments } from "./arguments.ts";
import { EXIT } from "./exit_codes.ts";
import { deliver, type Outcome } from "./output.ts";
import { remark, writeStderr } from "./streams.ts";
import { parseCommandLine } from "./parse.ts";
import type { Monitor } from "../report/monitors.ts";
import { printable } from "../report/printable.ts";

type CommandModule = { run(args: Arguments): Outcome | Promise<Outcome> };

/** A command's code is loaded only when it runs. */
const COMMAND_MODULES: Readonly<Record<string, () => Promise<CommandModule>>> = {
  "": () => import("./commands/overview.ts"),
  arch: () => import("./commands/arch.ts"),
  bench: () => import("./commands/bench.ts"),
  capture: () => import("./commands/capture.ts"),
  check: () => import("./commands/check.ts"),
  completions: () => import("./commands/completions.ts"),
  diff: () => import("./commands/diff.ts"),
  draw: () => import("./commands/draw.ts"),
  explain: () => import("./commands/explain.ts"),
  export: () => import("./commands/export.ts"),
  fleet: () => import("./commands/fleet.ts"),
  history: () => import("./commands/history.ts"),
  matrix: () => import("./commands/matrix.ts"),
  network: () => import("./commands/network.ts"),
  path: () => import("./commands/path.ts"),
  pick: () => import("./commands/pick.ts"),
  pin: () => import("./commands/pin.ts"),
  schema: () => import("./commands/schema.ts"),
  sol: () => import("./commands/sol.ts"),
  tree: () => import("./commands/tree.ts"),
};

export async function run(argv: readonly string[]): Promise<number> {
  try {
    const args = parseCommandLine(argv);
    const path = args.has("help") ? "-" : args.text("output") ?? "-";
    if (path !== "-") (await import("./protect_inputs.ts")).protectInputs(args, path);
    const { output, exitCode = 0 } = await answer(args);
    await deliver(output, path);
    return exitCode;
  } catch (error) {
    return await reportError(error, argv);
  }
}

async function answer(args: Arguments): Promise<Outcome> {
  if (args.has("help")) return { output: (await import("./help.ts")).helpText(args.command) };
  if (args.has("version")) return { output: `topo ${VERSION}\n` };
  if (args.listsDemos) return (await import("./demo_list.ts")).listDemos(args);
  const load = COMMAND_MODULES[args.command.name];
  if (!load) throw new Error(`the command ${args.command.name} has no code`);
  return (await load()).run(args);
}

/** Prints the error, and returns the exit code for it. */
async function reportError(error: unknown, argv: readonly string[]): Promise<number> {
  const isExpected = error instanceof InputError || error instanceof NoAnswer;
  if (isExpected) remark(error.message);
  else {
    const trace = error instanceof Error ? error.stack ?? error.message : String(error);
    remark(`this is a bug in topo ${VERSION}; please report it, with a \`topo capture --redact\``);
    writeStderr(`${trace.split("\n").map(printable).join("\n")}\n`);
  }
  // A monitor such as Nagios reads only stdout, and has exit codes of its own.
  const monitor = await monitorNamedIn(argv);
  if (monitor) {
    const line = monitor.writeError(isExpected ? error.message : "a bug in topo");
    await deliver(line, null).catch(() => {});
    return monitor.exitCodes.unknown;
  }
  if (!isExpected) return EXIT.bug;
  return error instanceof NoAnswer ? EXIT.no : EXIT.badInput;
}

/**
 * Searches the raw arguments for `check --format`, since the error may be that they do not parse.
 */
async function monitorNamedIn(argv: readonly string[]): Promise<Monitor | undefined> {
  const format = / --format[ =](\w+) /.exec(` ${argv.join(" ")} `)?.[1];
  if (!argv.includes("check") || !format) return undefined;
  return (await import("../report/monitors.ts")).MONITORS[format];
}
