/** `-o`: a reader sees the old file or the new one, never half of either. */
import { basename, dirname, join } from "node:path";
import { writeAll } from "./streams.ts";
import { orInputError } from "../base/system_errors.ts";

const SIGNALS = [["SIGHUP", 129], ["SIGINT", 130], ["SIGTERM", 143]] as const;

const STREAMS = [["/dev/stdout", Deno.stdout], ["/dev/stderr", Deno.stderr]] as const;
const DESCRIPTOR = /^\/(?:dev|proc\/[^/]+)\/fd\/\d+$/;

const isSameFile = (a: Deno.FileInfo, b: Deno.FileInfo | null) =>
  a.dev === b?.dev && a.ino === b.ino;

export async function writeFile(path: string, bytes: Uint8Array): Promise<void> {
  // Listeners run only between steps, so a signal cannot leave the temporary file behind.
  for (const [signal, code] of SIGNALS) Deno.addSignalListener(signal, () => Deno.exit(code));
  const content = path.endsWith(".gz") ? await gzip(bytes) : bytes;
  orInputError(`cannot write ${path}`, () => {
    const old = statOf(path);
    // A file that the shell has opened for us may hold earlier output, which has to stay.
    const stream = old && STREAMS.find(([name]) => isSameFile(old, statOf(name)))?.[1];
    if (stream) writeAll(stream, content);
    else if (old && (!old.isFile || DESCRIPTOR.test(path))) write(path, content, { append: true });
    else replace(old ? Deno.realPathSync(path) : path, content, old);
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

function replace(path: string, bytes: Uint8Array, old: Deno.FileInfo | null): void {
  // Collectors skip a name that starts with a dot or has another ending.
  const temporary = join(
    dirname(path),
    `.${basename(path).slice(0, 50)}.${crypto.randomUUID()}.tmp`,
  );
  try {
    write(temporary, bytes, { write: true, createNew: true, mode: old ? 0o600 : 0o666 });
    if (old) copyPermissions(old, temporary);
    Deno.renameSync(temporary, path);
  } catch (error) {
    if (statOf(temporary)) Deno.removeSync(temporary);
    throw error;
  }
}

function copyPermissions({ uid, gid, mode }: Deno.FileInfo, path: string): void {
  try {
    // Only root may give a file away, but anyone may give it to a group of their own.
    Deno.chownSync(path, Deno.uid() === 0 ? uid : null, gid);
  } catch (error) {
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
  }
  Deno.chmodSync(path, (mode ?? 0o644) & 0o777);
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
