/** Compressed files and archives, as streams. Nothing is written to disk. */
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { DamagedFile, InputError } from "../../base/errors.ts";
import { enforce, enforceSize, MAX_BUNDLE_BYTES, MAX_UNPACKED_BYTES } from "../../base/limits.ts";
import { joinPieces, type Pieces } from "./read_file.ts";

/** An entry of an archive. A file's pieces can be read only until the next member is requested. */
export type Member =
  & { readonly path: string }
  & (
    | { readonly type: "file"; readonly size: number; readonly pieces: Pieces }
    | { readonly type: "link"; readonly target: string }
    | { readonly type: "folder" }
  );

/** Compressed data can expand a thousandfold, so the decompressor is fed small pieces. */
const PACKED_PIECE_BYTES = 16 * 1024;

/** Turns any error of an unpacking library into a `DamagedFile`. */
async function* orDamaged<T>(kind: string, items: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new DamagedFile(`the ${kind} data is cut short or damaged; copy the file again`);
  }
}

async function* inSmallPieces(pieces: Pieces): Pieces {
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; at += PACKED_PIECE_BYTES) {
      yield piece.slice(at, at + PACKED_PIECE_BYTES);
    }
  }
}

/** Reads every member of a gzip file, since `nvidia-bug-report.sh` appends one for each section. */
export function gunzip(pieces: Pieces): Pieces {
  // An error reaches whoever reads the result, so the callback has nothing to do.
  return orDamaged(
    "gzip",
    pipeline(Readable.from(inSmallPieces(pieces)), createGunzip(), () => {}),
  );
}

export async function* unxz(pieces: Pieces): Pieces {
  const { XzReadableStream } = (await import("xz-decompress")).default;
  yield* orDamaged("xz", new XzReadableStream(ReadableStream.from(pieces)));
}

export async function* untar(pieces: Pieces): AsyncGenerator<Member> {
  const { createTarDecoder } = await import("modern-tar");
  const entries = ReadableStream.from(pieces).pipeThrough(createTarDecoder({ strict: true }));
  const countMember = memberCounter();
  for await (const { header, body } of orDamaged("tar", entries)) {
    const { name, size, type, linkname = "" } = header;
    const path = normalisePath(name);
    countMember(size);
    const reader = body.getReader();
    const read = async function* () {
      for (let next; !(next = await reader.read()).done;) yield next.value;
    };
    if (type === "file") yield { path, type, size, pieces: orDamaged("tar", read()) };
    else if (type === "symlink") yield { path, type: "link", target: linkname };
    else if (type === "directory") yield { path, type: "folder" };
    // Skips what was not read. If the archive is damaged here, the next round of the loop says so.
    await reader.cancel().catch(() => {});
  }
}

/** The list of a zip file's members is at its end, so the packed file is held in memory. */
export async function* unzip(pieces: Pieces): AsyncGenerator<Member> {
  const zip = await import("@zip.js/zip.js/lib/zip-core-custom.js");
  const packed: Uint8Array[] = [];
  let packedSize = 0;
  for await (const piece of pieces) {
    enforceSize(packedSize += piece.length, MAX_BUNDLE_BYTES, "a zip file");
    packed.push(piece);
  }
  zip.configure({ useWebWorkers: false, chunkSize: PACKED_PIECE_BYTES });
  const reader = new zip.ZipReader(new zip.Uint8ArrayReader(joinPieces(packed.splice(0))));
  const countMember = memberCounter();
  for await (const entry of orDamaged("zip", reader.getEntriesGenerator())) {
    const { filename, uncompressedSize: size, encrypted } = entry;
    countMember(size);
    if (encrypted) throw new InputError("the zip file has a password; unpack it with `unzip`");
    if (entry.directory) continue;
    const read = async function* () {
      let controller: TransformStreamDefaultController | undefined;
      const { readable, writable } = new TransformStream({
        start(streamController) {
          controller = streamController;
        },
      });
      const written = entry.getData(writable, { checkSignature: true });
      // Pass a failure on to the readable side, whose reader would otherwise wait for ever.
      written.catch((error) => controller?.error(error));
      yield* readable;
      await written;
    };
    yield { path: normalisePath(filename), type: "file", size, pieces: orDamaged("zip", read()) };
  }
}

const normalisePath = (name: string) =>
  name.split(/[/\\]/).filter((part) => part !== "" && part !== ".").join("/");

/**
 * Returns a function that enforces the archive's limits. A member's size is known before it is
 * unpacked, so an oversized archive is refused early.
 */
function memberCounter(): (size: number) => void {
  let files = 0;
  let bytes = 0;
  return (size) => {
    enforce("files in one archive", ++files);
    enforceSize(bytes += size, MAX_UNPACKED_BYTES, "an unpacked archive");
  };
}
