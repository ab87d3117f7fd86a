/**
 * Reads the files of `fleet`, `history` and `network` on several cores, and summarises each node.
 */
import type { Profile } from "../analysis/compare/profile.ts";
import { memoize, range } from "../base/lists.ts";
import { SURVEY_COMMAND } from "../base/child_commands.ts";
import { messagesFrom, startSelf } from "../capture/child_process.ts";
import { withFolderNames } from "../input/lldp_names.ts";
import { listFiles } from "../input/open/list_files.ts";
import type { LldpTable } from "../model/lldp.ts";
import { showProgress } from "./streams.ts";
import {
  type FileResult,
  type NodeSummary,
  surveyFiles,
  type SurveyRequest,
} from "./survey_worker.ts";

export interface Survey {
  readonly summaries: readonly NodeSummary[];
  /** Each distinct profile, by the signature that the summaries refer to. */
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly subnets: FileResult["subnets"];
  readonly lldp: LldpTable[];
  readonly unreadable: FileResult["unreadable"];
}

/** A process takes as long to start as this many files take to read. */
const FILES_PER_PROCESS = 100;

/** Until it has read about this many files, a process uses a second core for V8's compiler. */
const FILES_TO_WARM_UP = 1500;

/** Each process needs up to 150 MB. Threads would need less, but they slow each other down. */
const MAX_PROCESSES = 16;

/** `jobs` is the most processes that the user allows. */
export async function surveyNodes(
  operands: readonly string[],
  request: SurveyRequest,
  jobs: number | null = null,
): Promise<Survey> {
  const unlisted: FileResult["unreadable"] = [];
  const paths = listFiles(operands, (path, reason) => unlisted.push({ path, reason }));
  const processes = processCount(paths, jobs);
  const results: FileResult[] = [];
  // Most captures of a node have the same state, and one copy in memory serves them all.
  const intern = memoize((text: string) => text);
  const withInternedState = (summary: NodeSummary) =>
    summary.stateJson ? { ...summary, stateJson: intern(summary.stateJson) } : summary;
  const read = processes > 1 ? surveyInChild : surveyFiles;
  let done = 0;
  await Promise.all(
    range(processes).map(async (first) => {
      const share = paths.filter((_, at) => at % processes === first);
      let at = first;
      for await (const result of read(share, request)) {
        results[at] = { ...result, summaries: result.summaries.map(withInternedState) };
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

function processCount(paths: readonly string[], jobs: number | null): number {
  const coresEach = paths.length > FILES_TO_WARM_UP ? 1 : 2;
  const useful = Math.ceil(paths.length / FILES_PER_PROCESS);
  if (useful < 2) return 1;
  const allowed = jobs ?? Math.min(navigator.hardwareConcurrency / coresEach, MAX_PROCESSES);
  // Stdin and the shell's pipes are open only in this process.
  const isPipe = (path: string) => path === "-" || Deno.statSync(path).isFifo;
  return allowed < 2 || paths.some(isPipe) ? 1 : Math.min(useful, Math.floor(allowed));
}

/** If the child dies, this process reads the remaining files, so that the error is reported. */
async function* surveyInChild(paths: readonly string[], request: SurveyRequest) {
  const child = startSelf([SURVEY_COMMAND], "piped");
  new Blob([JSON.stringify([paths, request])]).stream().pipeTo(child.stdin).catch(() => {});
  let done = 0;
  for await (const results of messagesFrom<FileResult>(child.stdout)) {
    done += results.length;
    yield* results;
  }
  yield* surveyFiles(paths.slice(done), request);
}
