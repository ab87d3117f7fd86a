/** Writes the file of `-o` atomically: a reader sees the old file or the new one, never a part. */
import { basename, dirname, join } from "node:path";
import { InputError } from "../base/errors.ts";
import { followLink, isSameFile, statOf } from "./file_identity.ts";
import { writeAll } from "./streams.ts";
import { orInputError } from "../base/system_errors.ts";

/** Each signal with the exit code that a shell reports for it. */
const SIGNALS = [["SIGHUP", 129], ["SIGINT", 130], ["SIGTERM", 143]] as const;

const STREAMS = [["/dev/stdout", Deno.stdout], ["/dev/stderr", Deno.stderr]] as const;
const DESCRIPTOR = /^\/(?:dev|proc\/[^/]+)\/fd\/\d+$/;

const OWNER_MAY_WRITE = 0o200;

export async function writeFile(path: string, bytes: Uint8Array): Promise<void> {
  // Deno replaces invalid UTF-8 in arguments with U+FFFD, so such a path would name another file.
  if (path.includes("\ufffd")) throw new InputError(`cannot write ${path}: its name is not UTF-8`);
  const content = path.endsWith(".gz") ? await gzip(bytes) : bytes;
  orInputError(`cannot write ${path}`, () => {
    const old = statOf(path);
    // A file that the shell has opened for us may hold earlier output, which has to stay.
    const stream = old && STREAMS.find(([name]) => isSameFile(old, statOf(name)))?.[1];
    if (stream) writeAll(stream, content);
    else if (old && (!old.isFile || DESCRIPTOR.test(path))) write(path, content, { append: true });
    else {
      if (old) refuseReadOnly(path, old);
      replace(old ? followLink(path) : path, content, old);
    }
  });
}

/** A rename needs no permission on the file that it replaces, so the permission is tested first. */
function refuseReadOnly(path: string, { mode }: Deno.FileInfo): void {
  // Root can open any file for writing, so the mode is looked at as well.
  if (mode !== null && !(mode & OWNER_MAY_WRITE)) {
    throw new InputError(`cannot write ${path}: it is read-only; give -o another file`);
  }
  Deno.openSync(path, { write: true }).close();
}

function replace(path: string, bytes: Uint8Array, old: Deno.FileInfo | null): void {
  // With a listener, a signal waits until this synchronous code ends, so no temporary file is left.
  // Other writes get no listener: one that blocks on a FIFO could then never be interrupted.
  for (const [signal, code] of SIGNALS) Deno.addSignalListener(signal, () => Deno.exit(code));
  // node_exporter and NFD watch the folder, but skip hidden files and unknown extensions.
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
    // Only root may change a file's owner, but any user may change its group to one of their own.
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
