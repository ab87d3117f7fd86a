/** `-o`: a reader sees the old file or the new one, never half of either. */
import { basename, dirname, join } from "node:path";
import { writeAll } from "./output.ts";
import { orInputError } from "./system_errors.ts";

const SIGNALS = [["SIGHUP", 129], ["SIGINT", 130], ["SIGTERM", 143]] as const;

export async function save(path: string, bytes: Uint8Array): Promise<void> {
  // Listeners run only between steps, so a signal cannot leave the temporary file behind.
  for (const [signal, code] of SIGNALS) Deno.addSignalListener(signal, () => Deno.exit(code));
  const content = path.endsWith(".gz") ? await gzip(bytes) : bytes;
  orInputError(`cannot write ${path}`, () => {
    const old = statOf(path);
    // A device or a pipe is written to, not replaced, and so is what a link points at.
    if (old && !old.isFile) write(path, content, { write: true });
    else replace(old ? Deno.realPathSync(path) : path, content, old?.mode ?? null);
  });
}

function statOf(path: string): Deno.FileInfo | null {
  try {
    return Deno.statSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return null;
    throw error;
  }
}

function replace(path: string, bytes: Uint8Array, mode: number | null): void {
  // Collectors skip a name that starts with a dot or has another ending.
  const temporary = join(
    dirname(path),
    `.${basename(path).slice(0, 50)}.${crypto.randomUUID()}.tmp`,
  );
  try {
    write(temporary, bytes, { write: true, createNew: true, mode: mode === null ? 0o666 : 0o600 });
    if (mode !== null) Deno.chmodSync(temporary, mode & 0o777);
    Deno.renameSync(temporary, path);
  } catch (error) {
    if (statOf(temporary)) Deno.removeSync(temporary);
    throw error;
  }
}

function write(path: string, bytes: Uint8Array, options: Deno.OpenOptions): void {
  const file = Deno.openSync(path, options);
  try {
    writeAll(file, bytes);
    if (options.createNew) file.syncDataSync();
  } finally {
    file.close();
  }
}

async function gzip(bytes: Uint8Array): Promise<Uint8Array> {
  const stream = new Blob([bytes.slice()]).stream().pipeThrough(new CompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
