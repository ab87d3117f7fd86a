/** Reads many nodes on several cores, and keeps a summary of each. */
import { createHash } from "node:crypto";
import type { Profile } from "../analysis/compare/profile.ts";
import type { NodeState } from "../analysis/history/state.ts";
import { range } from "../base/lists.ts";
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

/** Each costs about 100 MB. Threads would cost less, but slow each other down in Deno 1. */
const MAX_PROCESSES = 3;

export async function surveyNodes(
  operands: readonly string[],
  question: Question,
): Promise<Survey> {
  const unlisted: FileResult["unreadable"] = [];
  const paths = listFiles(operands, (path, reason) => unlisted.push({ path, reason }));
  const processes = processesFor(paths);
  const results: FileResult[] = [];
  const withSharedDevices = deviceSharer();
  let done = 0;
  await Promise.all(
    range(processes).map(async (first) => {
      const share = paths.filter((_, at) => at % processes === first);
      let at = first;
      for await (const result of (processes > 1 ? readElsewhere : surveyFiles)(share, question)) {
        results[at] = { ...result, summaries: result.summaries.map(withSharedDevices) };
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

/** Most captures of a node list the same devices, and one list in memory serves them all. */
function deviceSharer(): (summary: Summary) => Summary {
  const lists = new Map<string, NodeState["devices"]>();
  return ({ state, ...summary }) => {
    if (!state) return summary;
    const digest = createHash("sha1").update(JSON.stringify(state.devices)).digest("base64");
    const devices = lists.get(digest) ?? state.devices;
    lists.set(digest, devices);
    return { ...summary, state: { ...state, devices } };
  };
}

/** Stdin and the shell's pipes are open only in this process. */
function processesFor(paths: readonly string[]): number {
  const coresEach = paths.length > FILES_TO_WARM_UP ? 1 : 2;
  const room = Math.floor(navigator.hardwareConcurrency / coresEach) || 1;
  const wanted = Math.min(Math.ceil(paths.length / FILES_PER_PROCESS), room, MAX_PROCESSES);
  const isPipe = (path: string) => path === "-" || Deno.statSync(path).isFifo;
  return wanted > 1 && paths.some(isPipe) ? 1 : wanted;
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
