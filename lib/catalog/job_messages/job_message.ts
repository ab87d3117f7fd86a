/**
 * The row type for what libraries and launchers print when a job dies. NCCL's own warnings are in
 * `../nccl_warning_kinds.ts`.
 */
import type { Action } from "../../base/actions.ts";
import type { Origin } from "../../base/origins.ts";

/**
 * How much a message says about why the job died.
 * - `cause`: the message names the reason.
 * - `stop`: the job was ended from outside. That is the reason unless the job had failed before.
 * - `signal`: a process was killed. That is the reason unless the process had logged an error.
 * - `error`: a call failed, and the message does not say why.
 * - `exit`: a launcher saw a process end.
 * - `echo`: the message is a consequence of a failure elsewhere.
 * - `warning`: the job can continue after the message.
 * - `reading`: the message only supplies values, which the analysis compares across ranks.
 */
type Role = "cause" | "stop" | "signal" | "error" | "exit" | "echo" | "warning" | "reading";

export interface JobMessageRow {
  readonly id: string;
  /**
   * Each alternative of the pattern must have a whole literal word, by which the row is indexed. The
   * groups `host`, `rank`, `task` and `localRank` say where the failure happened, and `quoted` holds
   * an NCCL warning that the line quotes.
   */
  readonly pattern: RegExp;
  readonly role: Role;
  readonly origin: Origin;
  /** Here and in `fix`, `{name}` is replaced by the pattern's group of that name. */
  readonly meaning: string;
  readonly fix: string | null;
  readonly action?: Action;
  /** The message points at the host's hardware, so the next run should avoid that host. */
  readonly excludesHost?: true;
}

export const READING = { role: "reading", origin: "unknown", meaning: "", fix: null } as const;

export const ECHO = {
  role: "echo",
  origin: "unknown",
  fix: "add the logs of the other ranks, and look for the one that ended first",
  action: "rerun-job",
} as const;
