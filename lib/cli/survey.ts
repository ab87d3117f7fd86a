/** Reads many nodes on several cores, and keeps a summary of each. */
import type { Profile } from "../analysis/compare/profile.ts";
import { memoize, range } from "../base/lists.ts";
import { SURVEY_COMMAND } from "../base/own_commands.ts";
import { messagesFrom, startSelf } from "../capture/own_process.ts";
import { withFolderNames } from "../input/lldp_names.ts";
import { listFiles } from "../input/open/list_files.ts";
import type { LldpTable } from "../model/lldp.ts";
import { showProgress } from "./streams.ts";
import { type FileResult, type Question, type Summary, surveyFiles } from "./survey_worker.ts";

export interface Survey {
  readonly summaries: readonly Summary[];
  /** By signature. */
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly subnets: FileResult["subnets"];
  readonly lldp: LldpTable[];
  readonly unreadable: FileResult["unreadable"];
}

/** A process takes as long to start as this many files take to read. */
const FILES_PER_PROCESS = 100;

/** For about this many files, a process keeps a second core busy with compiling its code. */
const FILES_TO_WARM_UP = 1500;

/** Each needs up to 150 MB. Threads would need less, but they slow each other down. */
const MAX_PROCESSES = 16;

/** `jobs` is the most processes that the user allows. */
export async function surveyNodes(
  operands: readonly string[],
  question: Question,
  jobs: number | null = null,
): Promise<Survey> {
  const unlisted: FileResult["unreadable"] = [];
  const paths = listFiles(operands, (path, reason) => unlisted.push({ path, reason }));
  const processes = processesFor(paths, jobs);
  const results: FileResult[] = [];
  // Most captures of a node have the same state, and one copy in memory serves them all.
  const shared = memoize((text: string) => text);
  const sharing = (it: Summary) => it.stateJson ? { ...it, stateJson: shared(it.stateJson) } : it;
  let done = 0;
  await Promise.all(
    range(processes).map(async (first) => {
      const share = paths.filter((_, at) => at % processes === first);
      let at = first;
      for await (const result of (processes > 1 ? readElsewhere : surveyFiles)(share, question)) {
        results[at] = { ...result, summaries: result.summaries.map(sharing) };
        at += processes;
        showProgress(`read ${++done} of ${paths.length}`);
      }
    }),
  );
  showProgress("");
  return {
    summaries: results.flatMap(({ summaries }) => summaries),
    profiles: new Map(results.flatMap(({ profiles }) => profiles)),
    subnets: results.flatMap(({ subnets }) => subnets),
    lldp: withFolderNames(results.flatMap(({ lldp }) => lldp)),
    unreadable: [...unlisted, ...results.flatMap(({ unreadable }) => unreadable)],
  };
}

function processesFor(paths: readonly string[], jobs: number | null): number {
  const coresEach = paths.length > FILES_TO_WARM_UP ? 1 : 2;
  const useful = Math.ceil(paths.length / FILES_PER_PROCESS);
  if (useful < 2) return 1;
  const allowed = jobs ?? Math.min(navigator.hardwareConcurrency / coresEach, MAX_PROCESSES);
  // Stdin and the shell's pipes are open only in this process.
  const isPipe = (path: string) => path === "-" || Deno.statSync(path).isFifo;
  return allowed < 2 || paths.some(isPipe) ? 1 : Math.min(useful, Math.floor(allowed));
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
  yield* surveyFiles(paths.slice(done), question);
}
