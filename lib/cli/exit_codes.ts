import type { Verdict } from "../analysis/finding.ts";

export const EXIT = { done: 0, no: 1, badInput: 2, unknown: 3, bug: 70 } as const;

/** Every command that gives a verdict takes its exit code from this table. */
export const EXIT_CODE_OF: Readonly<Record<Verdict, number>> = {
  pass: EXIT.done,
  warn: EXIT.done,
  fail: EXIT.no,
  unknown: EXIT.unknown,
};
