/** Follows one node through its captures: which part was where, and what failed when. */
import type { Failure, NodeState, SeenDevice } from "./state.ts";

export interface TimedState {
  readonly path: string;
  /** Milliseconds since 1970, as are all times here. */
  readonly time: number;
  readonly state: NodeState;
}

/** Failures with no healthy capture between them. */
export interface Incident {
  readonly host: string;
  /** The first of its failures, and the capture that shows it. */
  readonly failure: Failure;
  readonly path: string;
  readonly checks: Set<string>;
  readonly firstSeen: number;
  lastSeen: number;
  /** The first capture in which the part was healthy again, or was gone. */
  endedAt: number | null;
}

/** One part in one node, from its arrival until it is taken out. */
export interface Stay {
  readonly host: string;
  /** `null` for a part that never told its serial, UUID or GUID. */
  readonly identity: Identity | null;
  /** The ports of one NIC share a serial, and so do the two GPUs of a GB200. */
  devices: readonly [SeenDevice, ...SeenDevice[]];
  readonly firstSeen: number;
  /** When it last told its identity. */
  lastSeen: number;
  removedAt: number | null;
  readonly incidents: Incident[];
}

export interface Identity {
  /** The serial, or else the UUID or GUID. */
  readonly id: string;
  readonly serial: string | null;
}

export interface PartChange {
  readonly time: number;
  /** `null` where a part was only added, or only removed. */
  readonly before: Stay | null;
  readonly after: Stay | null;
}

export interface NodeHistory {
  readonly host: string;
  readonly captures: number;
  readonly firstSeen: number;
  readonly lastSeen: number;
  readonly stays: readonly Stay[];
  readonly changes: readonly PartChange[];
  /** Those that are no fault of any one part. */
  readonly incidents: readonly Incident[];
}

type Identify = (device: SeenDevice) => Identity | null;

/** `captures` are in order of time. */
export function followNode(
  host: string,
  captures: readonly TimedState[],
  identify: Identify,
): NodeHistory {
  const stays: Stay[] = [];
  const changes: PartChange[] = [];
  const incidents: Incident[] = [];
  let installed: Stay[] = [];
  let couldTellArrivals = false;
  for (const capture of captures) {
    const { time, state: { failures, listsAll } } = capture;
    const seen = staysIn(capture, host, installed, identify);
    const arrived = seen.filter((stay) => !installed.includes(stay));
    const unseen = installed.filter((stay) => !seen.includes(stay));
    const replaced = unseen.filter((old) => seen.some((now) => sharePlace(old, now)));
    const absent = unseen.filter((stay) => !replaced.includes(stay));

    // A part that has dropped off the bus is still in the node, for as long as a check misses it.
    const absences = failures.filter(({ blames }) => blames === "absence");
    const vanished = listsAll && absences.length > 0 ? absent : [];
    const isOnePart = vanished.length === 1;
    const removed = [...replaced, ...listsAll && vanished.length === 0 ? absent : []];
    for (const stay of removed) takeOut(stay, time);
    changes.push(...changesOf(time, removed, arrived, couldTellArrivals));
    stays.push(...arrived);
    installed = [...seen, ...unseen.filter((stay) => !removed.includes(stay))];
    couldTellArrivals ||= listsAll;

    for (const { devices, incidents } of seen) {
      const isHere = ({ places }: Pick<Failure, "places">) =>
        devices.some(({ place }) => places.includes(place));
      const own = failures.filter((it) => it.blames === "devices" && isHere(it));
      if (own.length > 0) recordFailures(incidents, host, capture, own);
      else if (!failures.some(isHere)) endIfJudged(incidents, capture, isHere);
    }
    for (const stay of isOnePart ? vanished : []) {
      recordFailures(stay.incidents, host, capture, absences);
    }
    const ofNode = failures.filter(({ blames }) =>
      blames === "node" || (blames === "absence" && !isOnePart)
    );
    if (ofNode.length > 0) recordFailures(incidents, host, capture, ofNode);
    else endIfJudged(incidents, capture, () => true);
  }
  const [firstSeen, lastSeen] = [captures[0]?.time ?? 0, captures.at(-1)?.time ?? 0];
  return { host, captures: captures.length, firstSeen, lastSeen, stays, changes, incidents };
}

/** The parts that a capture shows. One that does not tell its identity is the one that was there. */
function staysIn(
  { time, state }: TimedState,
  host: string,
  installed: readonly Stay[],
  identify: Identify,
): Stay[] {
  const byId = new Map(installed.map((stay) => [stay.identity?.id, stay]));
  const found = new Map<Stay, Stay["devices"]>();
  for (const device of state.devices) {
    const identity = identify(device);
    const isThere = ({ kind, place }: SeenDevice) => place === device.place && kind === device.kind;
    const earlier = identity
      ? byId.get(identity.id)
      : installed.find(({ devices }) => devices.some(isThere));
    const times = { firstSeen: time, lastSeen: time, removedAt: null };
    const stay: Stay = earlier ?? { host, identity, devices: [device], ...times, incidents: [] };
    if (identity) byId.set(identity.id, stay);
    if (identity || !stay.identity) stay.lastSeen = time;
    const others = found.get(stay);
    found.set(stay, others ? [...others, device] : [device]);
  }
  for (const [stay, devices] of found) stay.devices = devices;
  return [...found.keys()];
}

export const sharePlace = (a: Stay, b: Stay): boolean =>
  a.devices.some(({ place }) => b.devices.some((it) => it.place === place));

function takeOut(stay: Stay, time: number): void {
  stay.removedAt = time;
  const open = openIncident(stay.incidents);
  if (open) open.endedAt = time;
}

/** Where either of two parts in one place has no identity, they may well be the same. */
function changesOf(
  time: number,
  removed: readonly Stay[],
  arrived: readonly Stay[],
  couldTellArrivals: boolean,
): PartChange[] {
  const pairs = removed.map((before) => (
    { time, before, after: arrived.find((it) => sharePlace(it, before)) ?? null }
  ));
  const added = arrived.filter((stay) => !pairs.some(({ after }) => after === stay));
  return [
    ...pairs.filter(({ before, after }) => !after || (before.identity && after.identity)),
    ...couldTellArrivals ? added.map((after) => ({ time, before: null, after })) : [],
  ];
}

function openIncident(incidents: readonly Incident[]): Incident | undefined {
  const last = incidents.at(-1);
  return last?.endedAt === null ? last : undefined;
}

function recordFailures(
  incidents: Incident[],
  host: string,
  { path, time }: TimedState,
  failures: readonly Failure[],
): void {
  for (const failure of failures) {
    const open = openIncident(incidents);
    if (open) {
      open.lastSeen = time;
      open.checks.add(failure.check);
    } else {
      const checks = new Set([failure.check]);
      incidents.push({
        host,
        failure,
        path,
        checks,
        firstSeen: time,
        lastSeen: time,
        endedAt: null,
      });
    }
  }
}

/** A capture that could not run the checks that had failed does not show that the fault is gone. */
function endIfJudged(
  incidents: readonly Incident[],
  { time, state }: TimedState,
  isConcerned: (lack: Pick<Failure, "places">) => boolean,
): void {
  const open = openIncident(incidents);
  const isUnjudged = state.unjudged.some((lack) =>
    open?.checks.has(lack.check) && (lack.places.length === 0 || isConcerned(lack))
  );
  if (open && !isUnjudged) open.endedAt = time;
}
