/**
 * Process controls that Deno lacks, through glibc: CPU affinity, memory policy, limits and exec.
 */
import { ABI, errnoReader, type Failure } from "./libc.ts";
import { fromCString, scratch, toCString } from "./memory.ts";

const SYMBOLS = {
  // int dup(int fd)
  dup: { parameters: ["i32"], result: "i32" },
  // int dup2(int fd, int to)
  dup2: { parameters: ["i32", "i32"], result: "i32" },
  // ssize_t write(int fd, const void *buffer, size_t count)
  write: { parameters: ["i32", "buffer", "usize"], result: "i32" },
  // void _exit(int status)
  _exit: { parameters: ["i32"], result: "void" },
  // int prctl(int option, unsigned long value)
  prctl: { parameters: ["i32", "usize"], result: "i32" },
  // int getrlimit(int resource, struct rlimit *softAndHard)
  getrlimit: { parameters: ["i32", "buffer"], result: "i32" },
  // int setrlimit(int resource, const struct rlimit *softAndHard)
  setrlimit: { parameters: ["i32", "buffer"], result: "i32" },
  // int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask)
  sched_getaffinity: { parameters: ["i32", "usize", "buffer"], result: "i32" },
  // int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *mask)
  sched_setaffinity: { parameters: ["i32", "usize", "buffer"], result: "i32" },
  // long syscall(SYS_set_mempolicy, int mode, const unsigned long *mask, unsigned long bits)
  set_mempolicy: {
    name: "syscall",
    parameters: ["isize", "isize", "buffer", "usize"],
    result: "i32",
  },
  // sighandler_t signal(int signal, sighandler_t handler)
  signal: { parameters: ["i32", "pointer"], result: "pointer" },
  // char *getenv(const char *name)
  getenv: { parameters: ["buffer"], result: "pointer" },
  // size_t strlen(const char *text)
  strlen: { parameters: ["pointer"], result: "u32" },
  // int setenv(const char *name, const char *value, int overwrite)
  setenv: { parameters: ["buffer", "buffer", "i32"], result: "i32" },
  // int execvp(const char *file, char *const argv[])
  execvp: { parameters: ["buffer", "buffer"], result: "i32" },
  // int *__errno_location(void)
  errno: { name: "__errno_location", parameters: [], result: "pointer" },
} as const satisfies Deno.ForeignLibraryInterface;

const SIGKILL = 9;
const SIGPIPE = 13;
const PR_SET_PDEATHSIG = 1;
const RLIMIT_NOFILE = 7;
const MEMORY_POLICIES = { default: 0n, preferred: 1n, bind: 2n } as const;

/** Masks are 32-bit words, low word first. This many cover 16,384 CPUs. */
const MASK_WORDS = 512;

/** For 1,024 NUMA nodes. The kernel reads one bit fewer than `set_mempolicy` is told. */
const NODE_MASK_BITS = 1025n;

export class ThisProcess {
  readonly #libc = Deno.dlopen("libc.so.6", SYMBOLS).symbols;
  readonly #failure = errnoReader(this.#libc.errno());

  /**
   * Reserves stdout for the returned function. Whatever a library prints from now on goes to
   * stderr. The process exits if the reader closes the pipe.
   */
  takeStdout(): (text: string) => void {
    const fd = this.#libc.dup(1);
    this.#libc.dup2(2, 1);
    const encoder = new TextEncoder();
    return (text) => {
      for (let unwritten = encoder.encode(text); unwritten.length > 0;) {
        const written = this.#libc.write(fd, unwritten, BigInt(unwritten.length));
        if (written < 0) this.exit(1);
        unwritten = unwritten.subarray(written);
      }
    };
  }

  dieWithParent(): void {
    this.#libc.prctl(PR_SET_PDEATHSIG, BigInt(SIGKILL));
  }

  /** Lowers the soft limit on open files, if it is above `limit`. */
  capOpenFiles(limit: number): void {
    const { bytes, view } = scratch(16);
    if (this.#libc.getrlimit(RLIMIT_NOFILE, bytes) < 0 || view.getBigUint64(0, true) <= limit) {
      return;
    }
    view.setBigUint64(0, BigInt(limit), true);
    this.#libc.setrlimit(RLIMIT_NOFILE, bytes);
  }

  /** Exits without running exit handlers, because those of a vendor library can hang. */
  exit(status: number): void {
    this.#libc._exit(status);
  }

  affinity(): number[] | Failure {
    const { bytes } = scratch(MASK_WORDS * 4);
    if (this.#libc.sched_getaffinity(0, BigInt(bytes.length), bytes) < 0) return this.#failure();
    return [...new Uint32Array(bytes.buffer)];
  }

  setAffinity(words: readonly number[]): Failure | null {
    const mask = toMask(words);
    return this.#failureOf(this.#libc.sched_setaffinity(0, BigInt(mask.byteLength), mask));
  }

  setMemoryPolicy(policy: keyof typeof MEMORY_POLICIES, nodes: readonly number[]): Failure | null {
    const call = BigInt(ABI.setMempolicy);
    const mode = MEMORY_POLICIES[policy];
    return this.#failureOf(this.#libc.set_mempolicy(call, mode, toMask(nodes), NODE_MASK_BITS));
  }

  /** The value of an environment variable, with U+FFFD for the bytes that are not UTF-8. */
  variable(name: string): string | undefined {
    const value = this.#libc.getenv(toCString(name));
    if (!value) return undefined;
    const { bytes } = scratch(this.#libc.strlen(value));
    Deno.UnsafePointerView.copyInto(value, bytes);
    return fromCString(bytes);
  }

  /** Replaces this process with the command. Returns only when that fails. */
  exec(argv: readonly Uint8Array[], environment: Readonly<Record<string, string>>): Failure {
    for (const [name, value] of Object.entries(environment)) {
      this.#libc.setenv(toCString(name), toCString(value), 1);
    }
    // Deno ignores SIGPIPE, and an ignored signal stays ignored across exec.
    this.#libc.signal(SIGPIPE, null);
    // The pointers and the strings share one buffer, so that neither is collected without the other.
    const strings = argv.map((word) => Uint8Array.from([...word, 0]));
    let offset = (strings.length + 1) * 8;
    const { bytes, view } = scratch(strings.reduce((size, { length }) => size + length, offset));
    const base = BigInt(Deno.UnsafePointer.value(Deno.UnsafePointer.of(bytes)));
    strings.forEach((string, index) => {
      view.setBigUint64(index * 8, base + BigInt(offset), true);
      bytes.set(string, offset);
      offset += string.length;
    });
    this.#libc.execvp(strings[0] ?? toCString(""), bytes);
    return this.#failure();
  }

  #failureOf(result: number): Failure | null {
    return result < 0 ? this.#failure() : null;
  }
}

function toMask(words: readonly number[]): Uint32Array<ArrayBuffer> {
  const mask = new Uint32Array(MASK_WORDS);
  mask.set(words.slice(0, MASK_WORDS));
  return mask;
}
