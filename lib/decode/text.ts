/** Undoes what happens to text between a terminal and a ticket. Line numbers are kept. */
import { InputError } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";
import { present } from "../base/lists.ts";

/** Where each kind of archive has its mark, and the command that unpacks it. */
const ARCHIVES = [
  [257, "ustar", "a tar archive", "tar -xf"],
  [1, "7zXZ", "compressed with xz", "tar -xf FILE` or `xz -d"],
  [0, "BZh9", "compressed with bzip2", "tar -xf FILE` or `bunzip2"],
  [0, "\x28\xb5\x2f\xfd", "compressed with zstd", "tar -xf FILE` or `unzstd"],
  [0, "PK\x03\x04", "a zip archive", "unzip"],
] as const;

function refuseArchive(bytes: Uint8Array): void {
  const [, , kind, command] =
    ARCHIVES.find(([start, mark]) =>
      [...mark].every((it, at) => bytes[start + at] === it.charCodeAt(0))
    ) ?? [];
  if (kind) {
    throw new InputError(
      `this is ${kind}; unpack it with \`${command} FILE\`, and give the result`,
    );
  }
}

/** UTF-8, or the UTF-16 that PowerShell and Notepad write. It takes the start of a file. */
export function encodingOf(bytes: Uint8Array): string {
  refuseArchive(bytes);
  const [first, second] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBig = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  return isLittle ? "utf-16le" : isBig ? "utf-16be" : "utf-8";
}

export function textOf(bytes: Uint8Array): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  if (!/\S/.test(text)) throw new InputError("the input is empty");
  if (text.slice(0, 8192).includes("\0")) {
    throw new InputError("the input is binary, not text; if it is an archive, unpack it first");
  }
  return text;
}

/** Colour codes, with the escape byte or with what a clipboard leaves of it. */
// deno-lint-ignore no-control-regex
const ESCAPES = /(?:\x1b|\^\[|␛)\[[\d;?]{0,32}[A-Za-z]|\ufffd?\[[04]m/g;

export function linesOf(text: string): string[] {
  const lines = text.replace(ESCAPES, "").replace(/[\u00a0\u2007\u202f]/g, " ")
    .replace(/[\u200b\ufeff]/g, "").split(/\r{0,2}\n|\r/, 2_000_001);
  enforce("lines", lines.length);
  return lines;
}

/** For each line that matches. */
export function matchesIn(lines: readonly string[], pattern: RegExp): RegExpExecArray[] {
  return present(lines.map((line) => pattern.exec(line)));
}

/** The number of the last line that has anything on it. */
export function lastLine(lines: readonly string[]): number {
  return lines.findLastIndex((line) => line.trim() !== "") + 1;
}

export function expandTabs(line: string): string {
  return line.includes("\t")
    ? line.split("\t").reduce((done, part) => done.padEnd((done.length | 7) + 1) + part)
    : line;
}
