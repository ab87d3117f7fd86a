/** Reads a log of any size, plain or gzip, a piece at a time. */
import { encodingOf, linesOf } from "../../decode/text.ts";
import { piecesOf } from "./read_file.ts";

/** A longer line is taken as several. */
const MAX_LINE = 64 * 1024;

/** `onRead` gets the number of bytes of each piece. */
export async function* streamLines(
  path: string,
  onRead: (bytes: number) => void,
): AsyncGenerator<string[]> {
  let decoder: TextDecoder | undefined;
  let rest = "";
  for await (const piece of piecesOf(path)) {
    onRead(piece.length);
    decoder ??= new TextDecoder(encodingOf(piece));
    const text = rest + decoder.decode(piece, { stream: true });
    // A carriage return at the very end may be half of a line's end.
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r", text.length - 3)) + 1;
    const cut = text.length - end > MAX_LINE ? text.length : end;
    rest = text.slice(cut);
    yield linesOf(text.slice(0, cut).replace(/\r*\n$|\r$/, "")).slice(cut === 0 ? 1 : 0);
  }
  yield linesOf(rest);
}
