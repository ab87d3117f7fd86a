/** File access through glibc, on x86-64 and arm64. */
import { type Bytes, fromCString, scratch, toCString } from "./memory.ts";

const FILE_SYMBOLS = {
  // int openat(int folder, const char *path, int flags)
  openat: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  // ssize_t pread(int fd, void *buffer, size_t count, off_t offset)
  // Declared with 32-bit sizes, which the call widens to 64 bits. That avoids slow bigints.
  pread: { parameters: ["i32", "buffer", "u32", "u32"], result: "i32" },
  // ssize_t read(int fd, void *buffer, size_t count)
  read: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  // ssize_t readlink(const char *path, char *buffer, size_t size)
  readlink: { parameters: ["buffer", "buffer", "u32"], result: "i32" },
  // int close(int fd)
  close: { parameters: ["i32"], result: "i32" },
  // long syscall(SYS_getdents64, int fd, void *buffer, size_t size); glibc wraps it from 2.30
  getdents: { name: "syscall", parameters: ["isize", "isize", "buffer", "usize"], result: "i32" },
  // long syscall(SYS_newfstatat, int dir, const char *path, struct stat *, int flags); from 2.33
  fstatat: {
    name: "syscall",
    parameters: ["isize", "isize", "buffer", "buffer", "isize"],
    result: "i32",
  },
  // int *__errno_location(void)
  errno: { name: "__errno_location", parameters: [], result: "pointer" },
} as const satisfies Deno.ForeignLibraryInterface;

/** Sources: the kernel's syscall tables, asm/stat.h and asm/fcntl.h. */
export const ABI = Deno.build.arch === "aarch64"
  ? { getdents: 61, fstatat: 79, setMempolicy: 237, modeOffset: 16, O_DIRECTORY: 0o40000 }
  : { getdents: 217, fstatat: 262, setMempolicy: 238, modeOffset: 24, O_DIRECTORY: 0o200000 };

/** Offsets in `struct linux_dirent64`. */
const DIRENT = { recordLength: 16, name: 19 } as const;

/** O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC. Opening a FIFO this way does not wait. */
const READ_FLAGS = 0o4000 | 0o400 | 0o2000000;

const BUFFER_BYTES = 32 * 1024;
const PATH_MAX = 4096;
const NAME_BYTES = 256;

const AT_FDCWD = -100;
const AT_SYMLINK_NOFOLLOW = 0x100;
/** Keyed by the `S_IFMT` bits of `st_mode`, shifted down by 12. */
const FILE_TYPES: Readonly<Record<number, FileType>> = {
  0o04: "folder",
  0o10: "file",
  0o12: "link",
};

const ERRNO_NAMES: Readonly<Record<number, string>> = {
  1: "EPERM",
  2: "ENOENT",
  5: "EIO",
  8: "ENOEXEC",
  11: "EAGAIN",
  13: "EACCES",
  19: "ENODEV",
  20: "ENOTDIR",
  21: "EISDIR",
  22: "EINVAL",
  29: "ESPIPE",
  32: "EPIPE",
  36: "ENAMETOOLONG",
  38: "ENOSYS",
  40: "ELOOP",
};

export type FileType = "file" | "folder" | "link" | "other";

export interface Failure {
  readonly error: string;
}

/** Returns a function that names the current `errno`. `location` is from `__errno_location`. */
export function errnoReader(location: Deno.PointerValue): () => Failure {
  const view = location && new Deno.UnsafePointerView(location);
  return () => {
    const errno = view?.getInt32() ?? 0;
    return { error: ERRNO_NAMES[errno] ?? `errno ${errno}` };
  };
}

/** `pread` is bound with an offset of 32 bits. */
const MAX_OFFSET = 2 ** 32;

/**
 * Reads files with direct system calls. These are faster than Deno's file API, especially for a
 * missing file, and they can read part of a file without blocking on a FIFO.
 */
export class Files {
  readonly #libc = Deno.dlopen("libc.so.6", FILE_SYMBOLS).symbols;
  readonly #failure = errnoReader(this.#libc.errno());
  readonly #buffer = scratch(BUFFER_BYTES);
  readonly #decoder = new TextDecoder();

  /** Opens `path` for as long as `use` runs. */
  withFile<T>(path: string, use: (fd: number) => T, flags = READ_FLAGS): T | Failure {
    const fd = this.#libc.openat(AT_FDCWD, toCString(path), flags);
    if (fd < 0) return this.#failure();
    try {
      return use(fd);
    } finally {
      this.#libc.close(fd);
    }
  }

  exists(path: string): boolean {
    return this.withFile(path, () => true) === true;
  }

  /** The result is a view of a shared buffer, and is valid only until the next call. */
  read(fd: number, offset: number, length: number): Bytes | Failure {
    const { bytes } = this.#buffer;
    const count = this.#libc.pread(
      fd,
      bytes,
      Math.min(length, bytes.length),
      offset,
    );
    return count < 0 ? this.#failure() : bytes.subarray(0, count);
  }

  readText(path: string, limit: number): string | Failure {
    return this.withFile(path, (fd) => {
      const bytes = this.read(fd, 0, limit);
      return "error" in bytes ? bytes : this.#decoder.decode(bytes);
    });
  }

  /** Reads the available data, up to `limit` bytes, from a file or from the kernel's log. */
  readStream(path: string, limit: number): string | Failure {
    const { bytes } = this.#buffer;
    return this.withFile(path, (fd) => {
      let text = "";
      while (text.length < limit) {
        const count = this.#libc.read(fd, bytes, bytes.length);
        if (count === 0) break;
        if (count > 0) {
          text += this.#decoder.decode(bytes.subarray(0, count));
          continue;
        }
        const failure = this.#failure();
        if (failure.error === "EAGAIN") break;
        // EPIPE means that the kernel has overwritten some records. The next read continues.
        if (failure.error !== "EPIPE") return failure;
      }
      return text;
    });
  }

  /**
   * Reads the last `limit` bytes of a file. Finding the size by bisection avoids binding `fstat`.
   */
  readTail(path: string, limit: number): string | Failure {
    return this.withFile(path, (fd) => {
      let size = 0;
      for (let step = MAX_OFFSET / 2; step >= 1; step /= 2) {
        const byte = this.read(fd, size + step - 1, 1);
        if ("error" in byte) return byte;
        if (byte.length > 0) size += step;
      }
      if (size === MAX_OFFSET - 1) return { error: "EFBIG" };
      let text = "";
      for (let at = Math.max(0, size - limit); at < size;) {
        const bytes = this.read(fd, at, size - at);
        if ("error" in bytes) return bytes;
        if (bytes.length === 0) break;
        text += this.#decoder.decode(bytes);
        at += bytes.length;
      }
      return text;
    });
  }

  readLink(path: string): string | Failure {
    const { bytes } = this.#buffer;
    const count = this.#libc.readlink(toCString(path), bytes, PATH_MAX);
    return count < 0 ? this.#failure() : this.#decoder.decode(bytes.subarray(0, count));
  }

  /** Stops once it has more than `limit` names. */
  list(path: string, limit: number): string[] | Failure {
    const { bytes, view } = this.#buffer;
    return this.withFile(path, (fd) => {
      const names: string[] = [];
      while (names.length <= limit) {
        const end = this.#libc.getdents(
          BigInt(ABI.getdents),
          BigInt(fd),
          bytes,
          BigInt(bytes.length),
        );
        if (end < 0) return this.#failure();
        if (end === 0) break;
        for (let at = 0; at < end; at += view.getUint16(at + DIRENT.recordLength, true)) {
          const name = fromCString(bytes, at + DIRENT.name, NAME_BYTES);
          if (name !== "." && name !== "..") names.push(name);
        }
      }
      return names;
    }, READ_FLAGS | ABI.O_DIRECTORY);
  }

  /** Does not follow a link in the last part of the path. */
  typeOf(path: string): FileType | Failure {
    const { bytes, view } = this.#buffer;
    const result = this.#libc.fstatat(
      BigInt(ABI.fstatat),
      BigInt(AT_FDCWD),
      toCString(path),
      bytes,
      BigInt(AT_SYMLINK_NOFOLLOW),
    );
    if (result < 0) return this.#failure();
    return FILE_TYPES[view.getUint32(ABI.modeOffset, true) >> 12] ?? "other";
  }
}
