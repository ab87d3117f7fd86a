/** Starts the probe process and forwards its messages. Its crash or hang never stops the parent. */
import { messageOf } from "../../base/errors.ts";
import { PROBE_COMMAND } from "../../base/child_commands.ts";
import { messagesFrom, startSelf } from "../child_process.ts";
import type { Message, ProbeJob } from "./protocol.ts";

export interface JobResult {
  readonly outcome: "finished" | "unloadable" | "timeout" | "crashed";
  readonly detail?: string;
}

const POLL_MS = 50;
const EXIT_WAIT_MS = 200;

const running = new Set<Deno.ChildProcess>();

/**
 * Runs one job in a new probe process, which starts before the first `await`. `isOverdue` is
 * polled, and the process is killed when it returns true.
 */
export async function runJob(
  job: ProbeJob,
  listen: (message: Message) => void,
  isOverdue: () => boolean,
): Promise<JobResult> {
  let child: Deno.ChildProcess;
  try {
    child = startSelf([PROBE_COMMAND, JSON.stringify(job)]);
  } catch (error) {
    const detail = `the probe process could not start: ${messageOf(error)}`;
    return { outcome: "unloadable", detail };
  }

  running.add(child);
  child.status.then(() => running.delete(child));

  const ended = readUntilEnd(child, listen);
  while (true) {
    const before = performance.now();
    const result = await waitUpTo(POLL_MS, ended);
    if (result) return result;
    // If this process was itself stalled, the child's answers may still be waiting in the pipe.
    const wasStalled = performance.now() - before > 10 * POLL_MS;
    if (!wasStalled && isOverdue()) break;
  }
  // A process stuck in the driver survives even SIGKILL, so its exit is not awaited.
  kill(child);
  return { outcome: "timeout" };
}

async function readUntilEnd(
  child: Deno.ChildProcess,
  listen: (message: Message) => void,
): Promise<JobResult> {
  for await (const messages of messagesFrom<Message>(child.stdout)) {
    for (const message of messages) {
      if (message[0] === "done") return { outcome: "finished" };
      if (message[0] === "error") return { outcome: "unloadable", detail: message[1] };
      listen(message);
    }
  }
  const { signal, code } = await child.status;
  return { outcome: "crashed", detail: signal ?? `exit ${code}` };
}

/** Gives the children a moment to end, then kills them. Needed before this process is replaced. */
export async function endProbes(): Promise<void> {
  const ended = () => Promise.all([...running].map((child) => child.status));
  if (await waitUpTo(EXIT_WAIT_MS, ended())) return;
  running.forEach(kill);
  await waitUpTo(EXIT_WAIT_MS, ended());
}

function kill(child: Deno.ChildProcess): void {
  try {
    child.kill("SIGKILL");
  } catch {
    // It has ended by itself.
  }
}

/** The result of `work`, or `null` when it takes longer. */
async function waitUpTo<T>(milliseconds: number, work: Promise<T>): Promise<T | null> {
  const late = Promise.withResolvers<null>();
  const timer = setTimeout(() => late.resolve(null), milliseconds);
  try {
    return await Promise.race([work, late.promise]);
  } finally {
    clearTimeout(timer);
  }
}
