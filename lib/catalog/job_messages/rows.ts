/** All rows for a job's log: the indexed table, and three rows that `JobLogReader` tries itself. */
import { CUDA_MESSAGES } from "./cuda.ts";
import { ECHO, type JobMessageRow, READING } from "./job_message.ts";
import { LAUNCHER_MESSAGES } from "./launchers.ts";
import { LIBRARY_MESSAGES } from "./libraries.ts";

/** When several rows match a line, the first one is used. */
export const JOB_MESSAGES: readonly JobMessageRow[] = [
  ...CUDA_MESSAGES,
  ...LIBRARY_MESSAGES,
  ...LAUNCHER_MESSAGES,
];

/** Any other exception. The pattern has no fixed word to index, so it is tried when no row matches. */
export const EXCEPTION: JobMessageRow = {
  id: "exception",
  pattern:
    /(?:^|[\]):>])\s*(?<text>(?:[a-z_][\w.]{0,100}\.)?(?:[A-Z]\w{0,60}(?:Error|Exception)|Exception)(?::.{0,300}|\s*$)|what\(\): .{1,300})/,
  role: "cause",
  origin: "program",
  meaning: "the program raised {text}",
  fix: null,
  action: "none",
};

/** These exceptions only report that another process or thread failed. */
export const FORWARDED_EXCEPTION: JobMessageRow = {
  ...ECHO,
  id: "passed-on",
  pattern:
    /ChildFailedError|Caught \w+ in (?:DataLoader|replica|pin memory)|RayTaskError|CalledProcessError|Process(?:Raised|Exited)Exception|RendezvousC(?:losed|onnection)Error|Dist(?:Backend|Network|Store)Error|Engine\w*DeadError|Actor(?:Died)?Error|BrokenPipeError|Broken pipe|EOFError|ConnectionResetError|CancelledError|[Ee]ngine (?:core|process) \w* ?failed|WorkerProc initialization failed|watchdog thread terminated|NCCL [Ee]rror/,
  meaning: "a process or thread of the job failed, and this log does not show why",
};

/** PyTorch prints NCCL's last warning on the line after this one. */
export const LAST_ERROR: JobMessageRow = {
  ...READING,
  id: "last-error",
  pattern: /Last error:\s*/,
};
