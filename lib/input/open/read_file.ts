/** Reads a file or stdin, plain or gzip. */
import { InputError } from "../../base/errors.ts";
import { MAX_INPUT_BYTES, MAX_REPORT_BYTES } from "../../base/limits.ts";
import { formatSize } from "../../base/units.ts";
import { orInputError } from "../../base/system_errors.ts";

export const nameOfPath = (path: string): string => path === "-" ? "stdin" : path;

/** A gzip bomb grows a thousandfold, so it is fed in pieces that stay small when they have. */
const PACKED_CHUNK = 4096;

const buffer = new Uint8Array(256 * 1024);

/** A pipe, such as the shell's `<(command)`, gives its bytes only once. */
const pipes = new Map<string, Uint8Array>();

/** All of it, up to the limit on one input. */
export async function readInput(path: string): Promise<Uint8Array> {
  const bytes = pipes.get(path) ?? await readAll(path);
  if (isPipe(path)) pipes.set(path, bytes);
  return bytes;
}

export function isPipe(path: string): boolean {
  return path !== "-" && orInputError("cannot read it", () => Deno.statSync(path)).isFifo === true;
}

async function readAll(path: string): Promise<Uint8Array> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of piecesOf(path)) {
    size += piece.length;
    const limit = size > MAX_INPUT_BYTES && isReport(pieces[0])
      ? MAX_REPORT_BYTES
      : MAX_INPUT_BYTES;
    if (size > limit) throw new InputError(`past the limit of ${formatSize(limit)} for one input`);
    pieces.push(piece);
  }
  if (pieces.length === 1 && pieces[0]) return pieces[0];
  const bytes = new Uint8Array(size);
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}

const isReport = (start?: Uint8Array) =>
  /^\{\s*"schema_version": ?\d+,\s*"host"/.test(new TextDecoder().decode(start?.subarray(0, 64)));

export async function* piecesOf(path: string): AsyncGenerator<Uint8Array> {
  const file = path === "-"
    ? Deno.stdin
    : orInputError("cannot read it", () => Deno.openSync(path));
  const read = () => {
    const count = orInputError("cannot read it", () => file.readSync(buffer));
    return count === null ? null : buffer.slice(0, count);
  };
  try {
    let piece = read();
    if (piece?.[0] === 0x1f && piece[1] === 0x8b) yield* gunzip(piece, read);
    else for (; piece; piece = read()) yield piece;
  } finally {
    if (path !== "-") file.close();
  }
}

async function* gunzip(first: Uint8Array, read: () => Uint8Array | null) {
  let rest: Uint8Array | null = first;
  const source = new ReadableStream<BufferSource>({
    pull(controller) {
      if (rest?.length === 0) rest = read();
      if (!rest) return controller.close();
      controller.enqueue(rest.slice(0, PACKED_CHUNK));
      rest = rest.subarray(PACKED_CHUNK);
    },
  });
  try {
    yield* source.pipeThrough(new DecompressionStream("gzip"));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError("the gzip data is cut short or damaged; copy the file again");
  }
}
