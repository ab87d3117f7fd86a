/**
 * A `Cause` is one reason why a job was slow or failed. This file also finds the NCCL variable
 * behind a symptom.
 */
import type { Action } from "../../base/actions.ts";
import { present } from "../../base/lists.ts";
import type { Origin } from "../../base/origins.ts";
import type { Device } from "../../model/machine.ts";
import type { LogLine, NcclProcess, Sign } from "../../model/nccl_log.ts";
import type { JobHost } from "./job.ts";
import type { Place } from "./places.ts";

/** In the order of how much each usually costs a job. */
export const CAUSE_IDS = [
  "node-fault",
  "job-failure",
  "nccl-error",
  "nccl-ranks",
  "nccl-env",
  "nccl-network",
  "nccl-p2p",
  "nccl-gdr",
  "nccl-nics",
  "nccl-version",
  "nccl-affinity",
] as const;

export type CauseId = typeof CAUSE_IDS[number];

/** What one diagnosis saw on one host. Those with the same `key` become one finding. */
export interface Cause {
  readonly check: CauseId;
  /**
   * `fail` is proved. `warn` would be a fault on most machines, but the wiring is needed to be
   * sure.
   */
  readonly status: "fail" | "warn" | "info";
  readonly message: string;
  readonly fix: string | null;
  /** By default, the message. */
  readonly key?: string;
  readonly action?: Action;
  readonly host?: JobHost;
  readonly devices?: readonly Device[];
  readonly lines: readonly (LogLine | undefined)[];
  /** It ended the job. */
  readonly isFatal?: boolean;
  /** By default, `setup`. */
  readonly origin?: Origin;
  /** An echo is an error that only follows from a failure elsewhere, which the log may not show. */
  readonly isEcho?: boolean;
  /** The process in which it began. */
  readonly process?: NcclProcess;
  /** The evidence points at this host's hardware, so the next run should leave the host out. */
  readonly excludesHost?: boolean;
  /** Where it began, the likeliest first. */
  readonly suspects?: readonly Suspect[];
  /** The message without its caveats, used when a fault of a node explains the failure. */
  readonly summary?: string;
  /** It is an exception of the program's own, which no fault of a node can explain. */
  readonly isOwnException?: boolean;
}

/** A message lists at most this many ranks, collectives or versions. */
export const MAX_LISTED = 8;

export interface Suspect extends Place {
  readonly reason: string;
}

/**
 * NCCL variables, without the `NCCL_` prefix, and the values with which each disables a feature.
 */
export type DisablingValues = Readonly<Record<string, RegExp>>;

export const ON = /^0*[1-9]/;
export const LOCAL_ONLY = /^(?:LOC|0)$/i;

/** Where one of these variables explains a symptom, the variable is the cause. */
export function blameSetting(
  disabling: DisablingValues,
  symptom: Cause & { host: JobHost },
): Cause {
  const [setting] = settingsOn(symptom.host, disabling);
  if (!setting) return symptom;
  const { name, value, line } = setting;
  // NCCL logs NCCL_P2P_DISABLE=1 as a P2P level, so either variable may be the one that is set.
  const variables = name === "P2P_LEVEL" ? "NCCL_P2P_DISABLE and NCCL_P2P_LEVEL" : `NCCL_${name}`;
  return {
    ...symptom,
    check: "nccl-env",
    key: name,
    message: `NCCL_${name}=${value} is set, so ${symptom.message}`,
    fix: `unset ${variables}, also in nccl.conf`,
    lines: [line, ...symptom.lines],
  };
}

export function settingsOn({ processes }: JobHost, disabling: DisablingValues) {
  return processes.flatMap(({ settings }) =>
    present(
      Object.entries(disabling).map(([name, pattern]) => {
        const setting = settings.get(name);
        return setting && pattern.test(setting.value) ? { name, ...setting } : null;
      }),
    )
  );
}

export const signOn = ({ processes }: JobHost, sign: Sign): LogLine | undefined =>
  present(processes.map(({ signs }) => signs.get(sign)))[0];
