/**
 * Findings, and the verdict that they add up to. Every command that judges something uses these.
 */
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
  /** Set on a symptom: the id of the check that reports its cause. */
  readonly symptomOf?: string;
  /** For `unknown`: something was seen that may be a fault. Otherwise evidence is only missing. */
  readonly isSuspicion?: boolean;
  /** For `unknown`: the check could at worst have warned, so the verdict can still be `pass`. */
  readonly isMinor?: boolean;
  /** For `unknown`: the other GPUs that must work before those in `affects` can be judged. */
  readonly waitsFor?: readonly string[];
  /** The hosts that the finding is about, when several are judged together. */
  readonly hosts?: readonly string[];
  /** Set when a silence in the policy has lowered the status to `info`. */
  readonly silenced?: { readonly reason: string; readonly until: string };
  /** The message already names `hosts`, so a printer need not repeat them. */
  readonly namesItsHosts?: boolean;
  /** For a job: whose fault it is. */
  readonly origin?: Origin;
  /**
   * For a merged finding: the message is the first host's, and others differ in counts or times.
   */
  readonly varies?: boolean;
  /** The log lines that are the evidence. */
  readonly lines?: readonly LogLine[];
  /** The GUIDs of the switches to mark in the picture of the network. */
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

/** A check that could not run. It is listed, but does not change the verdict. */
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
  const verdicts = findings.map(({ status, isMinor }): Verdict => {
    if (status === "info" || isMinor) return "pass";
    return status === "warn" && isStrict ? "fail" : status;
  });
  return { verdict: worstOf(verdicts), findings: worstFirst(findings), notChecked };
}

export const worstOf = (verdicts: readonly Verdict[]): Verdict =>
  VERDICTS.findLast((it) => verdicts.includes(it)) ?? "pass";

export const worstFirst = <T extends Finding>(findings: readonly T[]): T[] =>
  sortBy(findings, ({ status }) => [STATUSES.indexOf(status)]);

/** An `unknown` finding, for a check that could not run and that a pass depends on. */
export function missingEvidenceFinding(
  subject: string,
  { check, reason, fix }: NotChecked,
): Finding {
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

/** Merges findings that differ only in hosts, counts and times into the first of them. */
export function mergeAlike(findings: readonly Finding[]): Finding[] {
  const groups = Map.groupBy(
    findings,
    ({ check, status, affects, key, message }) =>
      [check, status, affects, key ?? message].join("\n"),
  );
  return [...groups.values()].flatMap((group) => {
    const [first] = group;
    if (!first) return [];
    return [{
      ...first,
      hosts: unique(group.flatMap(({ hosts = [] }) => hosts)),
      varies: group.some(({ message }) => message !== first.message),
    }];
  });
}

/** A device behind a switch has no slot of its own, so it gets that of the nearest bridge above. */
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
