/** What every command that judges something gives: findings, and the verdict that they add up to. */
import type { Action } from "../base/actions.ts";
import { formatBusId } from "../base/bus_id.ts";
import { sortBy, unique } from "../base/lists.ts";
import type { Origin } from "../base/origins.ts";
import { bridgesAbove } from "../model/devices.ts";
import type { Machine } from "../model/machine.ts";
import type { LogLine } from "../model/nccl_log.ts";

/** From the worst to the best. */
export const STATUSES = ["fail", "warn", "unknown", "info", "pass"] as const;
export type Status = typeof STATUSES[number];

/** From the best to the worst. */
export const VERDICTS = ["pass", "warn", "unknown", "fail"] as const;
export type Verdict = typeof VERDICTS[number];

export interface Finding {
  readonly check: string;
  readonly status: Status;
  /** A bus id where there is one, else the name of a device or a host, else `host` or `job`. */
  readonly subject: string;
  /** The faulty device, or those behind the faulty link. */
  readonly affects: readonly string[];
  readonly message: string;
  readonly fix: string | null;
  readonly action: Action;
  readonly parts: readonly Part[];
  /** Equal for findings that differ only in counts and times. By default it is the message. */
  readonly key?: string;
  /** The check whose finding has the same cause. */
  readonly symptomOf?: string;
  /** For `unknown`: something was seen that may be a fault. Otherwise evidence is only missing. */
  readonly isSuspicion?: boolean;
  /** For `unknown`: its check could only have warned, so it does not stand in the way of a pass. */
  readonly isMinor?: boolean;
  /** Where several hosts are judged together: those that it is about. */
  readonly hosts?: readonly string[];
  /** The policy has made a note of it. */
  readonly silenced?: { readonly reason: string; readonly until: string };
  /** Its message names them already. */
  readonly namesItsHosts?: boolean;
  /** For a job: whose fault it is. */
  readonly origin?: Origin;
  /** Whether the other hosts have other counts or times than the first. */
  readonly varies?: boolean;
  /** The lines of a log that show it. */
  readonly lines?: readonly LogLine[];
  /** The GUIDs of the switches at which a picture marks it. */
  readonly switches?: readonly string[];
}

/** What a technician needs to find a device. */
export interface Part {
  readonly name: string;
  readonly bus_id: string | null;
  readonly slot: string | null;
  readonly serial: string | null;
  readonly module_id: number | null;
}

/** A check that lacks evidence which a pass does not need. */
export interface NotChecked {
  readonly check: string;
  readonly reason: string;
  readonly fix: string | null;
}

export interface Judgement {
  readonly verdict: Verdict;
  /** The worst first. */
  readonly findings: readonly Finding[];
  readonly notChecked: readonly NotChecked[];
}

/** With `isStrict`, a warning fails. */
export function judgementOf(
  findings: readonly Finding[],
  notChecked: readonly NotChecked[],
  isStrict = false,
): Judgement {
  const verdicts = findings.map(({ status, isMinor }): Verdict =>
    status === "info" || isMinor ? "pass" : status === "warn" && isStrict ? "fail" : status
  );
  return { verdict: worstOf(verdicts), findings: worstFirst(findings), notChecked };
}

export const worstOf = (verdicts: readonly Verdict[]): Verdict =>
  VERDICTS.findLast((it) => verdicts.includes(it)) ?? "pass";

export const worstFirst = <T extends Finding>(findings: readonly T[]): T[] =>
  sortBy(findings, ({ status }) => [STATUSES.indexOf(status)]);

/** Says that evidence which a pass needs is missing. */
export function lackOf(subject: string, { check, reason, fix }: NotChecked): Finding {
  return {
    check,
    status: "unknown",
    subject,
    affects: [],
    message: reason,
    fix,
    action: "none",
    parts: [],
  };
}

/** Makes one finding of those that are alike: the first, with the hosts of all. */
export function mergeAlike(findings: readonly Finding[]): Finding[] {
  const alike = Map.groupBy(
    findings,
    ({ check, status, affects, key, message }) =>
      [check, status, affects, key ?? message].join("\n"),
  );
  return [...alike.values()].flatMap((all) =>
    all.slice(0, 1).map((first) => ({
      ...first,
      hosts: unique(all.flatMap(({ hosts = [] }) => hosts)),
      varies: all.some(({ message }) => message !== first.message),
    }))
  );
}

/** A device behind a switch has no slot of its own, but the nearest one above it leads there. */
export function partOf({ registry }: Machine, name: string): Part {
  const [device] = registry.named(name);
  const busId = device?.busId ?? null;
  return {
    name,
    bus_id: busId === null ? null : formatBusId(busId),
    slot: device
      ? [...bridgesAbove(device), device].findLast(({ slot }) => slot)?.slot ?? null
      : null,
    serial: device?.gpu?.serial ?? device?.nic?.serial ?? null,
    module_id: device?.gpu?.moduleId ?? null,
  };
}
