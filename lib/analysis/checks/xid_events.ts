/** Classifies and describes the events in the kernel's log: Xids, SXids and failed starts. */
import { findStartFailure } from "../../catalog/start_failures.ts";
import { findSxid, findXid, OFF_THE_BUS, RECOVERY_XID, type Xid } from "../../catalog/xids.ts";
import type { KernelEvent } from "../../model/kernel_log.ts";
import type { Machine } from "../../model/machine.ts";
import type { History } from "./baseline.ts";
import { describeTimes, isRecent } from "./log_history.ts";

const UNLISTED: Xid = { class: "degraded", meaning: "not in topo's table" };

/** The events within `--since`. An inferred event is dropped when the log also has its own line. */
export function recentEvents(machine: Machine, history: History): KernelEvent[] {
  const events = machine.kernelLog?.events.filter((event) => isRecent(event, history)) ?? [];
  const keyOf = ({ kind, busId, code, before }: KernelEvent) => [kind, busId, code, before].join();
  const withOwnLine = new Set(events.filter(({ isInferred }) => !isInferred).map(keyOf));
  return events.filter((event) => !event.isInferred || !withOwnLine.has(keyOf(event)));
}

/** The event's class and meaning. A failed start is treated as an Xid that needs a reset. */
export function xidOf({ kind, code, severity }: KernelEvent): Xid {
  if (kind === "init-failed") {
    const { reason } = findStartFailure(code);
    const meaning = `the driver could not start it${reason && `: ${reason}`}`;
    return { class: "reset", meaning, check: "gpu-lost" };
  }
  if (kind === "sxid") return findSxid(code ?? 0, severity);
  const xid = findXid(code ?? 0) ?? UNLISTED;
  return severity === "non-fatal" ? { ...xid, class: "handled" } : xid;
}

export const classOf = (event: KernelEvent): Xid["class"] => xidOf(event).class;

export const isSerious = (event: KernelEvent): boolean =>
  event.kind !== "aer" && ["reset", "hardware"].includes(classOf(event));

export const isRecoveryRequest = ({ kind, code }: KernelEvent): boolean =>
  kind === "xid" && code === RECOVERY_XID;

/** A short name, such as `Xid 79`. */
export function labelOf({ kind, code, isInferred }: KernelEvent): string {
  if (isInferred && code === OFF_THE_BUS) return "a fall off the bus";
  if (kind === "init-failed") return "RmInitAdapter failed";
  return `${kind === "xid" ? "Xid" : "SXid"} ${code}`;
}

/** What happened, how often and when. */
export function describeEvent(event: KernelEvent): string {
  return [whatHappened(event), ...describeTimes(event)].join(", ");
}

function whatHappened(event: KernelEvent): string {
  const { meaning } = xidOf(event);
  const labelled = `${labelOf(event)} (${meaning})`;
  if (!event.isInferred || event.kind === "sxid") return labelled;
  return event.code === OFF_THE_BUS ? meaning : `its jobs were cleared because of ${labelled}`;
}
