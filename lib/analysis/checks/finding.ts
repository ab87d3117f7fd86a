import type { Action } from "../../base/actions.ts";
import { formatBusId } from "../../base/bus_id.ts";
import { grouped } from "../../base/units.ts";
import { listed } from "../../base/words.ts";
import type { Device, Machine, PciFunction } from "../../model/machine.ts";
import { bridgesAbove, namesOf } from "../../model/devices.ts";

/** From the worst to the best. */
export const STATUSES = ["fail", "warn", "unknown", "info", "pass"] as const;
export type Status = typeof STATUSES[number];

/** What a check found. A check that returns none does not apply to the machine. */
export interface Verdict {
  readonly status: Status;
  /** A bus id where there is one, else a device's name, else `host`. */
  readonly subject: string;
  /** The faulty device, or those behind the faulty link. */
  readonly affects: readonly string[];
  readonly message: string;
  readonly fix: string | null;
  /** Where it is not the usual one of its check. */
  readonly action?: Action;
  /** If one of these checks fails the same device, this is only a symptom of that. */
  readonly causes?: readonly string[];
}

/** What a technician needs to find a device. */
export interface Part {
  readonly name: string;
  readonly bus_id: string | null;
  readonly slot: string | null;
  readonly serial: string | null;
  readonly module_id: number | null;
}

export interface Finding extends Omit<Verdict, "causes"> {
  readonly check: string;
  readonly action: Action;
  readonly parts: readonly Part[];
  /** The check whose finding tells of this one too. */
  readonly symptomOf?: string;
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
    serial: device?.gpu?.serial ?? null,
    module_id: device?.gpu?.moduleId ?? null,
  };
}

export function withAction(action: Action, verdicts: readonly Verdict[]): Verdict[] {
  return verdicts.map((verdict) => ({ ...verdict, action }));
}

/** `place` is where the fault is; by default, the one device that it affects. */
export function verdict(
  status: Status,
  devices: readonly Device[],
  message: string,
  fix: string | null = null,
  place?: PciFunction,
): Verdict {
  const only = devices.length === 1 ? devices[0] : undefined;
  const busId = (place ?? only)?.busId ?? null;
  const subject = busId === null ? only?.name ?? "host" : formatBusId(busId);
  return { status, subject, affects: devices.map(({ name }) => name), message, fix };
}

/** One verdict on all of `devices` together, or none when there are none. */
export function findingForAll(
  status: Status,
  devices: readonly Device[],
  message: (names: string) => string,
  fix: string | null = null,
): Verdict[] {
  return devices.length === 0 ? [] : [verdict(status, devices, message(namesOf(devices)), fix)];
}

/** The verdicts, and a pass when they are no more than notes. */
export function orPass(verdicts: readonly Verdict[], message: string): Verdict[] {
  const isClean = verdicts.every(({ status }) => status === "info");
  return isClean ? [...verdicts, verdict("pass", [], message)] : [...verdicts];
}

export const WAIT_FOR_BOOT = "the node has only just booted: check again in a few minutes";

export const USE_A_SNAPSHOT = "run topo on the node itself, or give it a `topo capture`";

/** How to get missing evidence: by a newer or a privileged capture, or else by `command`'s output. */
export function howToSupply({ sources }: Machine, command: string): string {
  return sources.some(({ name }) => name === "sysfs")
    ? "it takes root on the node itself: `sudo topo check`, or `sudo topo capture`"
    : `add the output of \`${command}\``;
}

/** `3 fatal (more than 0) and 200 replay (more than 100)`; empty when all are within their limits. */
export function describeExcess<Kind extends string>(
  tolerated: Readonly<Record<Kind, number>>,
  counts: Readonly<Record<Kind, number | null>>,
): string {
  return listed(
    (Object.keys(tolerated) as Kind[])
      .filter((kind) => (counts[kind] ?? 0) > tolerated[kind])
      .map((kind) => `${grouped(counts[kind] ?? 0)} ${kind} (more than ${tolerated[kind]})`),
  );
}
