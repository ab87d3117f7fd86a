/** Undoes what happens to text between a terminal and a ticket. Line numbers are kept. */
import { InputError } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";
import { present, unique } from "../base/lists.ts";
import { foldNames } from "../base/words.ts";

/** UTF-8, or the UTF-16 that PowerShell and Notepad write. */
export function textOf(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBig = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  const text = new TextDecoder(isLittle ? "utf-16le" : isBig ? "utf-16be" : "utf-8").decode(bytes);
  if (!/\S/.test(text)) throw new InputError("the input is empty");
  if (text.slice(0, 8192).includes("\0")) {
    throw new InputError("the input is binary, not text; if it is an archive, unpack it first");
  }
  return text;
}

/** Colour codes, with the escape byte or with what a clipboard leaves of it. */
// deno-lint-ignore no-control-regex
const ESCAPES = /(?:\x1b|\^\[|␛)\[[\d;?]{0,32}[A-Za-z]|\ufffd?\[[04]m/g;

/** pdsh and clush (`n1: `), `srun --label` (` 0: `) and a Markdown quote. */
const LABEL = /^(?: {0,8}([A-Za-z\d][\w.-]{0,252}):|>)(?:[ \t]|$)/;

/** The rule above and below a host's name in the output of `clush -b` and dshbak. */
const RULE = /^-{15,16}$/;

export function linesOf(text: string): string[] {
  const lines = text.replace(ESCAPES, "").replace(/[\u00a0\u2007\u202f]/g, " ")
    .replace(/[\u200b\ufeff]/g, "").split(/\r{0,2}\n|\r/, 2_000_001);
  enforce("lines", lines.length);
  return lines;
}

/**
 * The lines of one host's output, without their labels. `isTelling` recognises a line that only
 * the wanted kinds of output have; a label counts only where it stands before such a line.
 */
export function unlabel(lines: readonly string[], isTelling: (line: string) => boolean): string[] {
  const sections = lines.filter((_, at) =>
    RULE.test(lines[at - 1] ?? "") && RULE.test(lines[at + 1] ?? "") && lines[at] !== ""
  );
  const labels = unique(present(lines.map((line) => {
    const match = LABEL.exec(line);
    return match && isTelling(line.slice(match[0].length)) && (match[1] ?? ">");
  })));
  const hosts = labels.length > 1 ? labels : sections.map((name) => name.replace(/ \(\d+\)$/, ""));
  if (hosts.length > 1) {
    throw new InputError(
      `this is the output of several hosts (${foldNames(hosts.slice(0, 1000))}); ` +
        `save each host's in a file of its own`,
    );
  }
  if (labels.length === 0) return [...lines];
  return lines.map((line) => {
    const match = LABEL.exec(line);
    return match && (match[1] ?? ">") === labels[0] ? line.slice(match[0].length) : "";
  });
}

/** The number of the last line that has anything on it. */
export function lastLine(lines: readonly string[]): number {
  return lines.findLastIndex((line) => line.trim() !== "") + 1;
}
