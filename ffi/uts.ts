/** Reads the host name of another UTS namespace, which the kernel shows only to its members. */
import type { Failure, Files } from "./libc.ts";

const SYMBOLS = {
  // int setns(int fd, int type)
  setns: { parameters: ["i32", "i32"], result: "i32" },
} as const satisfies Deno.ForeignLibraryInterface;

const CLONE_NEWUTS = 0x04000000;
const MAX_NAME_BYTES = 65;

/** The host name in this thread's UTS namespace. */
export function ownHostName(files: Files): string | Failure {
  return files.readText("/proc/sys/kernel/hostname", MAX_NAME_BYTES);
}

/**
 * Enters the namespace at `path`, such as `/proc/1/ns/uts`, reads its host name, and returns to the
 * original namespace. This needs CAP_SYS_ADMIN.
 */
export function hostNameIn(files: Files, path: string): string | Failure {
  const { setns } = Deno.dlopen("libc.so.6", SYMBOLS).symbols;
  return files.withFile(
    "/proc/thread-self/ns/uts",
    (originalFd) =>
      files.withFile(path, (targetFd) => {
        if (setns(targetFd, CLONE_NEWUTS) < 0) return { error: "cannot enter the namespace" };
        const name = ownHostName(files);
        setns(originalFd, CLONE_NEWUTS);
        return name;
      }),
  );
}
