/** Reads many nodes on several cores, and keeps a summary of each. */
import type { Profile } from "../analysis/compare/profile.ts";
import { range } from "../base/lists.ts";
import { messagesFrom, startSelf } from "../capture/own_process.ts";
import { listFiles } from "../input/open/list_files.ts";
import { showProgress } from "./streams.ts";
import { type FileResult, type Question, readFiles, type Summary } from "./survey_worker.ts";
import { SURVEY_COMMAND } from "./table.ts";

export interface Survey {
  readonly summaries: readonly Summary[];
  /** By signature. */
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly unreadable: FileResult["unreadable"];
}

/** A process takes as long to start and warm up as this many files take to read. */
const FILES_PER_PROCESS = 1500;

/** Each costs about 100 MB. Threads would cost less, but slow each other down in Deno 1. */
const MAX_PROCESSES = 3;

export async function survey(operands: readonly string[], question: Question): Promise<Survey> {
  const unlisted: FileResult["unreadable"] = [];
  const paths = listFiles(operands, (path, reason) => unlisted.push({ path, reason }));
  const wanted = paths.includes("-") ? 1 : Math.ceil(paths.length / FILES_PER_PROCESS);
  const processes = Math.min(wanted, navigator.hardwareConcurrency, MAX_PROCESSES);
  const results: FileResult[] = [];
  let done = 0;
  await Promise.all(
    range(processes).map(async (first) => {
      const share = paths.filter((_, at) => at % processes === first);
      let at = first;
      for await (const result of (processes > 1 ? readElsewhere : readFiles)(share, question)) {
        results[at] = result;
        at += processes;
        showProgress(`read ${++done} of ${paths.length}`);
      }
    }),
  );
  showProgress("");
  return {
    summaries: results.flatMap(({ summaries }) => summaries),
    profiles: new Map(results.flatMap(({ profiles }) => profiles)),
    unreadable: [...unlisted, ...results.flatMap(({ unreadable }) => unreadable)],
  };
}

/** What the other process does not get through is read here, where its error can be seen. */
async function* readElsewhere(paths: readonly string[], question: Question) {
  const child = startSelf([SURVEY_COMMAND], "piped");
  new Blob([JSON.stringify([paths, question])]).stream().pipeTo(child.stdin).catch(() => {});
  let done = 0;
  for await (const results of messagesFrom<FileResult>(child.stdout)) {
    done += results.length;
    yield* results;
  }
  yield* readFiles(paths.slice(done), question);
}
