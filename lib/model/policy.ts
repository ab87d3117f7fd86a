/** What a site expects of its nodes, and what it has silenced. It is plain data, and crosses processes. */

export interface Policy {
  readonly path: string;
  /** As `2027-01-31`. Silences are judged by it. */
  readonly today: string;
  /** Every one that matches a node applies, and a later value wins. */
  readonly nodes: readonly NodeRule[];
  readonly silences: readonly Silence[];
  /** Slurm's health check puts back a node that it drained, once the node passes. */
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

/** Ids of checks. */
export type Severities = { readonly [List in typeof SEVERITY_LISTS[number]]?: readonly string[] };

export interface Silence {
  readonly check: string;
  readonly hosts?: readonly string[];
  /** A name, a bus id or a serial. */
  readonly part?: string;
  readonly reason: string;
  /** The last day on which it holds. */
  readonly until: string;
}
