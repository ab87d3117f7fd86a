/** Turns bytes into lines of text, without the marks that a terminal or a pager leaves in them. */
import { InputError } from "../base/errors.ts";

export class NotText extends InputError {}

const SAMPLE_BYTES = 8192;

/**
 * A file with a larger share of control or invalid bytes is binary. Long runs of NUL are not
 * counted, because a crash leaves them in a log.
 */
const MAX_SHARE_OF_ODD_BYTES = 0.1;

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Chooses UTF-8, or UTF-16 if the file starts with its byte-order mark. Throws for binary data. */
export function decoderFor(start: Uint8Array): TextDecoder {
  const encoding = encodingOf(start);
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

/** Searching for each of these is several times faster than a pattern that matches them all. */
const NO_BREAK_SPACES = ["\u00a0", "\u2007", "\u202f"];

/** The prompts of more, less and systemd's pager. */
const PAGER_PROMPT =
  /--More--(?:\(\d+%\))?|^(?:-- More --|(?:lines \d+-\d+\S*(?: \d+%)? ?)?\(END\)|lines \d+-\d+\S*(?: \d+%)?|:$)/gm;

export function linesOf(text: string): string[] {
  let clean = text.replace(ESCAPES, "");
  for (const space of NO_BREAK_SPACES) clean = clean.replaceAll(space, " ");
  clean = clean.replace(PAGER_PROMPT, "");
  return clean.split(clean.includes("\r") ? /\r{0,2}\n|\r/ : "\n");
}

/** Yields the lines of a text that arrives in pieces. A line longer than `maxLength` is split. */
export async function* lineBatches(
  pieces: AsyncIterable<string> | Iterable<string>,
  maxLength = Infinity,
): AsyncGenerator<string[]> {
  let partialLine = "";
  for await (const piece of pieces) {
    // A carriage return at the end of a piece may be the first half of a CRLF.
    const lastReturn = piece.includes("\n") ? -1 : piece.slice(0, -2).lastIndexOf("\r");
    const end = Math.max(piece.lastIndexOf("\n"), lastReturn) + 1;
    if (end > 0) {
      yield linesOf(partialLine + piece.slice(0, end)).slice(0, -1);
      partialLine = "";
    }
    partialLine += piece.slice(end);
    if (partialLine.length > maxLength) {
      yield linesOf(partialLine);
      partialLine = "";
    }
  }
  yield linesOf(partialLine);
}
