/**
 * What a site expects of its nodes, and which findings it has silenced. This is plain data, so that
 * it can be sent to worker processes.
 */

export interface Policy {
  readonly path: string;
  /** Today's date, as `2027-01-31`. It decides which silences have expired. */
  readonly today: string;
  /** Every rule that matches a node applies, and a later value wins. */
  readonly nodes: readonly NodeRule[];
  readonly silences: readonly Silence[];
  /** Whether topo, as Slurm's health check, resumes a node that it drained once the node passes. */
  readonly resumesInSlurm: boolean;
}

export interface NodeRule extends ExpectedSettings, Severities {
  readonly hosts?: readonly string[];
  readonly product?: string;
  readonly gpus?: number;
  readonly nics?: number;
}

export interface ExpectedSettings {
  readonly minDriver?: string;
  readonly vbios?: readonly string[];
  readonly nicFirmware?: readonly string[];
  readonly powerLimitWatts?: number;
  readonly ecc?: boolean;
}

export const SEVERITY_LISTS = ["fail", "warn", "skip", "require"] as const;

/** Each list holds check ids. */
export type Severities = { readonly [List in typeof SEVERITY_LISTS[number]]?: readonly string[] };

export interface Silence {
  readonly check: string;
  readonly hosts?: readonly string[];
  /** A name, a bus id or a serial. */
  readonly part?: string;
  readonly reason: string;
  /** The last day on which the silence applies. */
  readonly until: string;
}
