/** Helpers for the decoders of text. */
import { present } from "../base/lists.ts";

/** The matches of the lines that have one. */
export function matchesIn(lines: readonly string[], pattern: RegExp): RegExpExecArray[] {
  return present(lines.map((line) => pattern.exec(line)));
}

/** The number of the last line that is not blank, counted from 1. */
export function lastLine(lines: readonly string[]): number {
  return lines.findLastIndex((line) => line.trim() !== "") + 1;
}

/** Replaces tabs with spaces, as a terminal with a tab stop every 8 columns does. */
export function expandTabs(line: string): string {
  return line.includes("\t")
    ? line.split("\t").reduce((done, part) => done.padEnd((done.length | 7) + 1) + part)
    : line;
}
