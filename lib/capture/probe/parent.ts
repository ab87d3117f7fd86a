/** Starts the probe process, collects what it streams, and outlives it whatever it does. */
import { messageOf } from "../../base/errors.ts";
import type { Call, Probe } from "../../snapshot/snapshot.ts";
import { type Job, type Message, PROBE_COMMAND } from "./protocol.ts";

const running = new Set<Deno.ChildProcess>();

/** `deadline` is a time on the `performance.now()` clock. The child starts before this returns. */
export async function probe(
  job: Job,
  deadline: number,
  listen?: (message: Message) => void,
): Promise<Probe> {
  const calls: Call[] = [];
  let library: string | undefined;
  let unloadable: string | undefined;
  let asked: readonly [name: string, args: readonly number[]] | undefined;
  const result = (outcome: Probe["outcome"], detail?: string): Probe => (
    { outcome, ...library && { library }, ...detail && { detail }, calls: [...calls] }
  );
  const doing = () => asked ? `${asked[0]}(${asked[1].join(", ")})` : "loading the library";

  let child: Deno.ChildProcess;
  try {
    child = startSelf([PROBE_COMMAND, JSON.stringify(job)]);
  } catch (error) {
    return result("unloadable", `the probe process could not start: ${messageOf(error)}`);
  }

  const collect = async (): Promise<Probe> => {
    for await (const messages of messagesFrom(child.stdout)) {
      for (const message of messages) {
        listen?.(message);
        if (message[0] === "loading") [library, unloadable] = [message[1], undefined];
        if (message[0] === "unloadable") unloadable = message[1];
        if (message[0] === "call") asked = [message[1], message[2]];
        if (message[0] === "answer" && asked) calls.push([...asked, message[1], message[2]]);
        if (message[0] === "done") {
          return result(unloadable ? "unloadable" : "finished", unloadable);
        }
      }
    }
    const { signal, code } = await child.status;
    return result("crashed", `${signal ?? `exit ${code}`} in ${doing()}`);
  };

  const answered = await orAt(deadline, collect());
  if (answered) return answered;
  // A process stuck in the driver ignores even this, so nothing waits for it.
  kill(child);
  return result("timeout", `${doing()} did not return`);
}

/** Gives the children a moment to end, then kills them. Needed before this process is replaced. */
export async function endProbes(): Promise<void> {
  const ended = () => Promise.all([...running].map((child) => child.status));
  if (await orAt(performance.now() + 200, ended())) return;
  running.forEach(kill);
  await orAt(performance.now() + 200, ended());
}

function startSelf(args: readonly string[]): Deno.ChildProcess {
  // The source needs Deno 2, so a Deno 1 runtime can only be that of a compiled binary.
  const isCompiled = Deno.build.standalone ?? Deno.version.deno.startsWith("1.");
  const script = ["run", "-A", "--no-config", "--no-lock", "--quiet", Deno.mainModule];
  const child = new Deno.Command(Deno.execPath(), {
    args: [...isCompiled ? [] : script, ...args],
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  child.stderr.cancel();
  running.add(child);
  child.status.then(() => running.delete(child));
  return child;
}

function kill(child: Deno.ChildProcess): void {
  try {
    child.kill("SIGKILL");
  } catch {
    // It has ended by itself.
  }
}

async function orAt<T>(deadline: number, work: Promise<T>): Promise<T | null> {
  const late = Promise.withResolvers<null>();
  const timer = setTimeout(() => late.resolve(null), Math.max(0, deadline - performance.now()));
  try {
    return await Promise.race([work, late.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** The messages of each chunk. A line that a crash cut or a library scribbled on is dropped. */
async function* messagesFrom(stream: ReadableStream<Uint8Array>): AsyncGenerator<Message[]> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of stream) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield lines.flatMap((line) => {
      try {
        return [JSON.parse(line) as Message];
      } catch {
        return [];
      }
    });
  }
}
