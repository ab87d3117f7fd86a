import { median, range, sum } from "../../lib/base/lists.ts";
import { run } from "../build/tools.ts";

export interface Program {
  readonly argv: readonly string[];
  readonly env?: Record<string, string>;
}

/** The median milliseconds of each program. They take turns, so that noise falls on all alike. */
export function race<Name extends string>(
  programs: Record<Name, Program>,
  rounds: number,
): Record<Name, number> {
  const entries = Object.entries<Program>(programs);
  // Unless there is only one round, a first one warms the caches.
  const times = range(rounds > 1 ? rounds + 1 : 1).map(() =>
    entries.map(([name, { argv: [program = "", ...args], env }]) => {
      const started = performance.now();
      const { code } = new Deno.Command(program, { args, env, stdout: "null", stderr: "null" })
        .outputSync();
      if (code > 1) throw new Error(`${name} ended with ${code}`);
      return performance.now() - started;
    })
  ).slice(rounds > 1 ? 1 : 0);
  const medians = entries.map((
    [name],
    at,
  ) => [name, median(times.map((round) => round[at] ?? NaN))]);
  return Object.fromEntries(medians);
}

/** The peak resident memory in MB, by GNU time. */
export function peakMegabytes({ argv }: Program): number {
  const script = '/usr/bin/time -f %M "$@" 2>&1 >/dev/null | tail -n 1';
  return Number(run("sh", ["-c", script, "sh", ...argv])) * 1024 / 1e6;
}

export function show(what: string, value: number, unit: string, target?: number): void {
  const verdict = target === undefined
    ? ""
    : `at most ${target}: ${value <= target ? "met" : "MISSED"}`;
  const digits = value < 20 ? 2 : 0;
  console.log(
    `  ${what.padEnd(40)}${value.toFixed(digits).padStart(8)} ${unit.padEnd(7)}${verdict}`
      .trimEnd(),
  );
}

/** Of a process and its children together, with shared pages counted once. It samples ten times a second. */
export function peakMegabytesWithChildren({ argv }: Program): number {
  const script = `"$@" >/dev/null & pid=$!
    while sizes=$(ps -o pss= --pid $pid --ppid $pid); do echo $sizes; sleep 0.1; done`;
  const samples = run("bash", ["-c", script, "bash", ...argv]).split("\n");
  return Math.max(...samples.map((line) => sum(line.split(" ").map(Number)))) * 1024 / 1e6;
}
