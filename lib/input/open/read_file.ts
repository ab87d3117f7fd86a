/** Reads a file or stdin in pieces, once. */
import { orInputError } from "../../base/system_errors.ts";

export type Pieces = AsyncIterable<Uint8Array>;

export const nameOfPath = (path: string): string => path === "-" ? "stdin" : path;

/** Above 128 KiB, V8 gives each string memory pages of its own, which slows the reading of a log. */
const buffer = new Uint8Array(120 * 1024);

export async function* piecesOf(path: string): AsyncGenerator<Uint8Array> {
  const file = path === "-"
    ? Deno.stdin
    : orInputError("cannot read it", () => Deno.openSync(path));
  try {
    while (true) {
      const count = orInputError("cannot read it", () => file.readSync(buffer));
      if (!count) break;
      yield buffer.slice(0, count);
    }
  } finally {
    if (path !== "-") file.close();
  }
}

export function joinPieces(pieces: readonly Uint8Array[]): Uint8Array {
  if (pieces.length === 1 && pieces[0]) return pieces[0];
  const bytes = new Uint8Array(pieces.reduce((size, { length }) => size + length, 0));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes;
}

/** Enough to tell the kind of any file. */
const START_BYTES = 8192;

/** Calls `use` with the first bytes of a file and with all its pieces, and then closes the file. */
export async function withStart<T>(
  pieces: Pieces,
  use: (start: Uint8Array, all: Pieces) => Promise<T>,
): Promise<T> {
  const iterator = pieces[Symbol.asyncIterator]();
  async function* remaining() {
    for (let next; !(next = await iterator.next()).done;) yield next.value;
  }
  try {
    const firstPieces: Uint8Array[] = [];
    let size = 0;
    let failure: { error: unknown } | undefined;
    try {
      for await (const piece of remaining()) {
        firstPieces.push(piece);
        size += piece.length;
        if (size >= START_BYTES) break;
      }
    } catch (error) {
      // If some bytes were read, `use` gets them before it gets the error.
      if (size === 0) throw error;
      failure = { error };
    }
    const start = joinPieces(firstPieces);
    const all = async function* () {
      yield start;
      if (failure) throw failure.error;
      yield* remaining();
    };
    return await use(start, all());
  } finally {
    await iterator.return?.();
  }
}
