/** Reads a file or stdin, plain or gzip, up to the limit on one input. */
import { InputError } from "../../base/errors.ts";
import { MAX_INPUT_BYTES } from "../../base/limits.ts";
import { formatSize } from "../../base/units.ts";
import { orInputError } from "../../base/system_errors.ts";

export const nameOfPath = (path: string): string => path === "-" ? "stdin" : path;

const CHUNK = 256 * 1024;

/** A gzip bomb grows a thousandfold, so it is fed in pieces that stay small when they have. */
const PACKED_CHUNK = 4096;

/** Collects pieces, and refuses the first that passes the limit. */
class Collector {
  readonly #pieces: Uint8Array[] = [];
  #size = 0;

  add(piece: Uint8Array): void {
    this.#size += piece.length;
    if (this.#size > MAX_INPUT_BYTES) {
      throw new InputError(`past the limit of ${formatSize(MAX_INPUT_BYTES)} for one input`);
    }
    this.#pieces.push(piece);
  }

  get bytes(): Uint8Array {
    const bytes = new Uint8Array(this.#size);
    let at = 0;
    for (const piece of this.#pieces) {
      bytes.set(piece, at);
      at += piece.length;
    }
    return bytes;
  }
}

export async function readInput(path: string): Promise<Uint8Array> {
  const bytes = orInputError("cannot read it", () => {
    if (path === "-") return readAll(Deno.stdin);
    const file = Deno.openSync(path);
    try {
      return readAll(file);
    } finally {
      file.close();
    }
  });
  return bytes[0] === 0x1f && bytes[1] === 0x8b ? await gunzip(bytes) : bytes;
}

const buffer = new Uint8Array(CHUNK);

function readAll(file: Pick<Deno.FsFile, "readSync">): Uint8Array {
  const collector = new Collector();
  for (let count; (count = file.readSync(buffer)) !== null;) collector.add(buffer.slice(0, count));
  return collector.bytes;
}

async function gunzip(packed: Uint8Array): Promise<Uint8Array> {
  let at = 0;
  const source = new ReadableStream<BufferSource>({
    pull(controller) {
      if (at < packed.length) controller.enqueue(packed.slice(at, at += PACKED_CHUNK));
      else controller.close();
    },
  });
  const collector = new Collector();
  try {
    for await (const piece of source.pipeThrough(new DecompressionStream("gzip"))) {
      collector.add(piece);
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError("the gzip data is cut short or damaged; copy the file again");
  }
  return collector.bytes;
}
