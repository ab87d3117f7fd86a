/** Reads many nodes on several cores, and keeps a summary of each. */
import type { Profile } from "../analysis/compare/profile.ts";
import { range } from "../base/lists.ts";
import { listFiles } from "../input/open/list_files.ts";
import { showProgress } from "./streams.ts";
import { type Batch, type Question, summariser, type Summary } from "./survey_worker.ts";

export interface Survey {
  readonly summaries: readonly Summary[];
  /** By signature. */
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly unreadable: readonly { path: string; reason: string }[];
}

const BATCH_FILES = 16;

/** A thread takes as long to start and warm up as this many files take to read. */
const FILES_PER_THREAD = 100;

/** Each costs about 60 MB. */
const MAX_THREADS = 4;

export async function survey(operands: readonly string[], question: Question): Promise<Survey> {
  const unlisted: Batch["unreadable"] = [];
  const paths = listFiles(operands, (path, reason) => unlisted.push({ path, reason }));
  const threads = Math.min(
    navigator.hardwareConcurrency,
    MAX_THREADS,
    Math.ceil(paths.length / FILES_PER_THREAD),
  );
  const batches: Batch[] = [];
  let next = 0;
  const work = async (read: (paths: readonly string[]) => Promise<Batch>) => {
    for (let at; (at = next++) * BATCH_FILES < paths.length;) {
      showProgress(`reading ${at * BATCH_FILES + 1} of ${paths.length}`);
      batches[at] = await read(paths.slice(at * BATCH_FILES, (at + 1) * BATCH_FILES));
    }
  };
  if (threads > 1) await Promise.all(range(threads).map(() => work(onThread(question))));
  else await work(summariser(question));
  showProgress("");
  return {
    summaries: batches.flatMap(({ summaries }) => summaries),
    profiles: new Map(batches.flatMap(({ profiles }) => profiles)),
    unreadable: [...unlisted, ...batches.flatMap(({ unreadable }) => unreadable)],
  };
}

/** The thread ends with the process. */
function onThread(question: Question): (paths: readonly string[]) => Promise<Batch> {
  const worker = new Worker(Deno.mainModule, { type: "module", name: JSON.stringify(question) });
  return (paths) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message));
      };
      worker.postMessage(paths);
    });
}
