/**
 * Reads the machine's files in the probe process, so that a read that blocks cannot outlast
 * `--timeout`. An interface's `speed` waits for the kernel's network lock, for example.
 */
import { InputError } from "../../base/errors.ts";
import { liveTree } from "../disk.ts";
import { type FileRequest, type FilesRead, readFiles } from "../files.ts";
import type { Failure, Tree } from "../tree.ts";
import { type TimeLimits, WAIT_NOTICE_MS } from "./time_limits.ts";
import { runJob } from "./parent.ts";
import type { FilesJob, Message } from "./protocol.ts";

/** Runs in the parent. When a read blocks, starts a new child that skips files of that name. */
export async function probeFiles(
  root: string,
  request: FileRequest,
  { deadline, callMs, onWait }: TimeLimits,
): Promise<FilesRead | null> {
  const skippedNames: string[] = [];
  // A read gets half the time of a library call, leaving time to retry after several block.
  const blockedMs = callMs / 2;
  while (performance.now() < deadline) {
    let result: FilesRead | null = null;
    let reading: { name: string; since: number } | undefined;
    const record = (message: Message) => {
      if (message[0] === "reading") reading = { name: message[1], since: performance.now() };
      if (message[0] === "files") result = message[1];
    };
    const isOverdue = () => {
      const waited = reading ? performance.now() - reading.since : 0;
      if (waited > WAIT_NOTICE_MS) onWait?.(`the kernel's file ${reading?.name}`);
      return waited >= blockedMs || performance.now() >= deadline;
    };
    const job = { task: "files", root, request, skippedNames, slowMs: blockedMs / 2 } as const;
    const { outcome, detail } = await runJob(job, record, isOverdue);
    if (outcome === "unloadable") throw new InputError(detail);
    if (outcome !== "timeout" || !reading || skippedNames.includes(reading.name)) return result;
    skippedNames.push(reading.name);
  }
  return null;
}

/** Runs in the probe process, and announces each read so that the parent knows which one blocks. */
export function readFilesInChild(job: FilesJob, send: (message: Message) => void): void {
  const tree = liveTree(job.root);
  const skipped = new Set(job.skippedNames);
  const announced = <T>(path: string, read: () => T): T | Failure => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    if (skipped.has(name)) return { error: "timed out" };
    send(["reading", name]);
    const started = performance.now();
    const result = read();
    if (performance.now() - started > job.slowMs) skipped.add(name);
    return result;
  };
  const watched: Tree = {
    link: tree.link,
    list: (path) => announced(path, () => tree.list(path)),
    text: (path, limit) => announced(path, () => tree.text(path, limit)),
    stream: (path, limit) => announced(path, () => tree.stream(path, limit)),
    tail: (path, limit) => announced(path, () => tree.tail(path, limit)),
    open: (path, use) => announced(path, () => tree.open(path, use)),
  };
  send(["files", readFiles(watched, job.request)]);
}
