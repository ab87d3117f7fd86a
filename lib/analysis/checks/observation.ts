/** Observations are what a check returns. `runChecks` turns each of them into a finding. */
import type { Action } from "../../base/actions.ts";
import { formatBusId } from "../../base/bus_id.ts";
import { grouped } from "../../base/units.ts";
import { listed } from "../../base/words.ts";
import { isCaptured, namesOf } from "../../model/devices.ts";
import type { Device, Machine, PciFunction } from "../../model/machine.ts";
import type { Finding, Status } from "../finding.ts";

/** A check that does not apply to the machine returns no observations. */
export interface Observation extends Omit<Finding, "check" | "action" | "parts" | "symptomOf"> {
  /** Overrides the default action of the check. */
  readonly action?: Action;
  /** Ids of checks. If one of them fails the same devices, this observation is only its symptom. */
  readonly causes?: readonly string[];
  /** The driver did not start the GPU. This becomes a symptom of a failure with `explainsStart`. */
  readonly isFailedStart?: boolean;
  /** The observation says why the driver did not start the GPU. */
  readonly explainsStart?: boolean;
}

export function withAction(action: Action, observations: readonly Observation[]): Observation[] {
  return observations.map((it) => ({ ...it, action }));
}

/** `place` is where the fault is. By default that is the device, if there is exactly one. */
export function observe(
  status: Status,
  devices: readonly Device[],
  message: string,
  fix: string | null = null,
  place?: PciFunction,
): Observation {
  const onlyDevice = devices.length === 1 ? devices[0] : undefined;
  const busId = (place ?? onlyDevice)?.busId ?? null;
  const subject = busId === null ? onlyDevice?.name ?? "host" : formatBusId(busId);
  return { status, subject, affects: devices.map(({ name }) => name), message, fix };
}

/** One observation of all of `devices` together, or none when there are none. */
export function observeAll(
  status: Status,
  devices: readonly Device[],
  message: (names: string) => string,
  fix: string | null = null,
): Observation[] {
  return devices.length === 0 ? [] : [observe(status, devices, message(namesOf(devices)), fix)];
}

/** Adds a pass with this message if there are no observations other than notes. */
export function withPassIfClean(
  observations: readonly Observation[],
  message: string,
): Observation[] {
  const isClean = observations.every(({ status }) => status === "info");
  return isClean ? [...observations, observe("pass", [], message)] : [...observations];
}

export const WAIT_FOR_BOOT = "the node has only just booted: check again in a few minutes";

/** An `unknown` about something that was seen and may be a fault. */
export function observeSuspicion(
  devices: readonly Device[],
  message: string,
  fix: string | null,
  place?: PciFunction,
): Observation {
  return { ...observe("unknown", devices, message, fix, place), isSuspicion: true };
}

export const RUN_AS_ROOT = "it takes root on the node: `sudo topo check`, or `sudo topo capture`";

/** Advice on supplying missing evidence. `null` if topo read the node itself, as `command` would add nothing. */
export function howToSupply(machine: Machine, command = "sudo topo capture"): string | null {
  return isCaptured(machine) ? null : `add the output of \`${command}\``;
}

/** `GPU3 (0000:5d:00.0)`, or `the GPU at 0000:5d:00.0` for a device that has no name of its own. */
export function nameAtAddress(device: Device | undefined, noun: string, address: string): string {
  return device && device.name !== address
    ? `${device.name} (${address})`
    : `the ${noun} at ${address}`;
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
