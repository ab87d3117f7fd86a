/** Everything that a job printed: NCCL's lines, and those of its other libraries and launchers. */
import type { JobMessageRow } from "../catalog/job_messages/job_message.ts";
import type { LogLine, NcclLog } from "./nccl_log.ts";

export interface JobLog extends NcclLog {
  /** In reading order. When a rank repeats a message, only the first is kept. */
  readonly messages: readonly JobMessage[];
  /** The number of lines of each file, in the order in which the files were read. */
  readonly lineCounts: ReadonlyMap<string, number>;
}

export interface JobMessage {
  readonly row: JobMessageRow;
  /** The named groups of the row's pattern. */
  readonly values: Readonly<Record<string, string | undefined>>;
  /** The global rank that the message names, or else the rank that printed it. */
  readonly rank: number | null;
  /**
   * The Slurm task that the message names, or else the task that printed it. Under torchrun, one
   * task is a whole node.
   */
  readonly task: number | null;
  readonly host: string | null;
  readonly line: LogLine;
}
