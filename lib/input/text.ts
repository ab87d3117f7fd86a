/** Turns bytes into lines of text, without the marks that a terminal or a pager leaves in them. */
import { InputError } from "../base/errors.ts";

export class NotText extends InputError {}

const SAMPLE_BYTES = 8192;

/** Text has a few stray bytes at most. A crash leaves long runs of NUL in a log; they do not count. */
const MAX_SHARE_OF_ODD_BYTES = 0.1;

/** `start` is the beginning of the file. It is UTF-8, unless a byte-order mark names UTF-16. */
export function decoderFor(start: Uint8Array): TextDecoder {
  const mark = (start[0] ?? 0) << 8 | (start[1] ?? 0);
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  const sample = new TextDecoder(encoding).decode(start.subarray(0, SAMPLE_BYTES))
    .replace(/\0{16,}/g, "");
  // deno-lint-ignore no-control-regex
  const odd = sample.match(/[\0-\x06\x0e-\x1a\ufffd]/g)?.length ?? 0;
  if (odd > sample.length * MAX_SHARE_OF_ODD_BYTES) {
    throw new NotText(
      "the input is binary, or is UTF-16 without a byte-order mark; save it as UTF-8",
    );
  }
  return new TextDecoder(encoding);
}

/** Colour codes, with the escape byte or with what a clipboard or JSON makes of it. */
// deno-lint-ignore no-control-regex
const ESCAPES = /(?:\x1b|\^\[|␛|\\u001b)\[[\d;?]{0,32}[A-Za-z]|\ufffd?\[[04]m|[\u200b\ufeff]/g;

/** The prompts of more, less and systemd's pager. */
const PAGER_PROMPT =
  /--More--(?:\(\d+%\))?|^(?:-- More --|(?:lines \d+-\d+\S*(?: \d+%)? ?)?\(END\)|lines \d+-\d+\S*(?: \d+%)?|:$)/gm;

export function linesOf(text: string): string[] {
  const clean = text.replace(ESCAPES, "").replace(/[\u00a0\u2007\u202f]/g, " ")
    .replace(PAGER_PROMPT, "");
  return clean.split(clean.includes("\r") ? /\r{0,2}\n|\r/ : "\n");
}

/** The lines of a text that arrives in pieces. A line longer than `maxLength` is taken as several. */
export async function* lineBatches(
  pieces: AsyncIterable<string> | Iterable<string>,
  maxLength = Infinity,
): AsyncGenerator<string[]> {
  let rest = "";
  for await (const piece of pieces) {
    // A carriage return at the very end may be half of a line's end.
    const lastReturn = piece.includes("\n") ? -1 : piece.slice(0, -2).lastIndexOf("\r");
    const end = Math.max(piece.lastIndexOf("\n"), lastReturn) + 1;
    if (end > 0) {
      yield linesOf(rest + piece.slice(0, end)).slice(0, -1);
      rest = "";
    }
    rest += piece.slice(end);
    if (rest.length > maxLength) {
      yield linesOf(rest);
      rest = "";
    }
  }
  yield linesOf(rest);
}
