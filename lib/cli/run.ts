/** Runs one command line, and turns whatever happens into an exit code. */
import { InputError, NoAnswer } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import type { Arguments } from "./arguments.ts";
import { deliver, type Outcome, remark, writeStderr } from "./output.ts";
import { parseCommandLine } from "./parse.ts";
import { printable } from "../report/printable.ts";

const EXIT = { no: 1, badInput: 2, bug: 70 };

export async function run(argv: readonly string[]): Promise<number> {
  try {
    const args = parseCommandLine(argv);
    const { output, exitCode = 0 } = await answer(args);
    await deliver(output, args.has("help") ? null : args.text("output"));
    return exitCode;
  } catch (error) {
    return await fail(error, argv);
  }
}

async function answer(args: Arguments): Promise<Outcome> {
  if (args.has("help")) return { output: (await import("./help.ts")).helpText(args.command) };
  if (args.has("version")) return { output: `topo ${VERSION}\n` };
  if (args.listsDemos) return (await import("./demos.ts")).listDemos(args);
  return (await args.command.load()).run(args);
}

async function fail(error: unknown, argv: readonly string[]): Promise<number> {
  const isExpected = error instanceof InputError || error instanceof NoAnswer;
  if (isExpected) remark(error.message);
  else {
    const trace = error instanceof Error ? error.stack ?? error.message : String(error);
    remark(`this is a bug in topo ${VERSION}; please report it, with a \`topo capture --redact\``);
    writeStderr(`${trace.split("\n").map(printable).join("\n")}\n`);
  }
  // Nagios reads only stdout, and takes exit code 2 to mean that the node is critical.
  if (argv.includes("check") && / --format[ =]nagios /.test(` ${argv.join(" ")} `)) {
    const { NAGIOS, nagiosText } = await import("../report/health.ts");
    await deliver(
      `TOPO UNKNOWN - ${isExpected ? nagiosText(error.message) : "a bug in topo"}\n`,
      null,
    )
      .catch(() => {});
    return NAGIOS.unknown.exitCode;
  }
  return error instanceof NoAnswer ? EXIT.no : isExpected ? EXIT.badInput : EXIT.bug;
}
