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
  /** The first failure, and the path of the capture that shows it. */
  readonly failure: Failure;
  readonly path: string;
  /** Where the part was when the incident began. Empty for an incident of the node. */
  readonly places: readonly string[];
  readonly checks: Set<string>;
  /** Set only while the policy silences every one of its failures. */
  silenced: Failure["silenced"];
  readonly firstSeen: number;
  lastSeen: number;
  /** The first capture in which the part was healthy again, or was gone. */
  endedAt: number | null;
}

/** One part in one node, from its arrival until it is taken out. */
export interface Stay {
  readonly host: string;
  /** `null` for a part whose serial, UUID and GUID are all unknown. */
  readonly identity: Identity | null;
  /**
   * As last seen. A part can be several devices: the ports of a NIC, or the two GPUs of a GB200.
   */
  devices: readonly [SeenDevice, ...SeenDevice[]];
  readonly firstSeen: number;
  /** The last capture that showed its identity. */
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
  /** The incidents that no single part is to blame for. */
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
  // Until a capture has listed every device, a part that appears may have been there all along.
  let hasSeenWholeNode = false;
  for (const capture of captures) {
    const { time, state } = capture;
    const seen = staysIn(capture, host, installed, identify);
    const arrived = seen.filter((stay) => !installed.includes(stay));
    const unseen = installed.filter((stay) => !seen.includes(stay));
    const { removed, vanished } = classifyUnseen(unseen, seen, arrived, state);
    for (const stay of removed) takeOut(stay, time);
    changes.push(...changesOf(time, removed, arrived, hasSeenWholeNode));
    stays.push(...arrived);
    installed = [...seen, ...unseen.filter((stay) => !removed.includes(stay))];
    hasSeenWholeNode ||= state.listsAll;

    for (const stay of seen) updatePartIncidents(stay, capture);
    // "A device is missing" is a part's incident only when that part alone has vanished.
    const culprit = vanished.length === 1 ? vanished[0] : undefined;
    if (culprit) recordFailures(culprit, capture, state.failures.filter(isAbsence));
    const ofNode = state.failures.filter((it) =>
      it.blames === "node" || (isAbsence(it) && !culprit)
    );
    if (ofNode.length > 0) recordFailures({ host, incidents, devices: [] }, capture, ofNode);
    else endIfJudged(incidents, capture, () => true);
  }
  const firstSeen = captures[0]?.time ?? 0;
  const lastSeen = captures.at(-1)?.time ?? 0;
  return { host, captures: captures.length, firstSeen, lastSeen, stays, changes, incidents };
}

const isAbsence = ({ blames }: Failure) => blames === "absence";

/**
 * Of the installed parts that a capture does not show, which were taken out, and which have vanished
 * from the bus. A vanished part counts as installed for as long as a check reports a missing device.
 */
function classifyUnseen(
  unseen: readonly Stay[],
  seen: readonly Stay[],
  arrived: readonly Stay[],
  { listsAll, failures }: NodeState,
): { removed: Stay[]; vanished: Stay[] } {
  const isDeviceMissing = failures.some(isAbsence);
  // When a device vanishes, the names and bus ids of the others can shift into its place.
  const successors = isDeviceMissing ? arrived : seen;
  const replaced = unseen.filter((old) => successors.some((stay) => sharePlace(old, stay)));
  if (!listsAll) return { removed: replaced, vanished: [] };
  const absent = unseen.filter((stay) => !replaced.includes(stay));
  return isDeviceMissing
    ? { removed: replaced, vanished: absent }
    : { removed: [...replaced, ...absent], vanished: [] };
}

/** A failure that affects the part but is the node's fault neither starts nor ends its incident. */
function updatePartIncidents(stay: Stay, capture: TimedState): void {
  const { devices, incidents } = stay;
  const affectsPart = ({ places }: Pick<Failure, "places">) =>
    devices.some(({ place }) => places.includes(place));
  const failures = capture.state.failures.filter(affectsPart);
  const ofPart = failures.filter(({ blames }) => blames === "devices");
  if (ofPart.length > 0) recordFailures(stay, capture, ofPart);
  else if (failures.length === 0) endIfJudged(incidents, capture, affectsPart);
}

/**
 * The stay of each part in a capture: an installed one, which is updated, or a new one. A device
 * without an identity, such as a lost GPU, is taken to be the part that was in its place.
 */
function staysIn(
  { time, state }: TimedState,
  host: string,
  installed: readonly Stay[],
  identify: Identify,
): Stay[] {
  const byId = new Map(installed.map((stay) => [stay.identity?.id, stay]));
  const devicesByStay = new Map<Stay, Stay["devices"]>();
  for (const device of state.devices) {
    const identity = identify(device);
    const isInSamePlace = ({ kind, place }: SeenDevice) =>
      place === device.place && kind === device.kind;
    const earlier = identity
      ? byId.get(identity.id)
      : installed.find(({ devices }) => devices.some(isInSamePlace));
    const times = { firstSeen: time, lastSeen: time, removedAt: null };
    const stay: Stay = earlier ?? { host, identity, devices: [device], ...times, incidents: [] };
    if (identity) byId.set(identity.id, stay);
    if (identity || !stay.identity) stay.lastSeen = time;
    const others = devicesByStay.get(stay);
    devicesByStay.set(stay, others ? [...others, device] : [device]);
  }
  for (const [stay, devices] of devicesByStay) stay.devices = devices;
  return [...devicesByStay.keys()];
}

const sharePlace = (a: Stay, b: Stay): boolean =>
  a.devices.some(({ place }) => b.devices.some((it) => it.place === place));

function takeOut(stay: Stay, time: number): void {
  stay.removedAt = time;
  const open = openIncident(stay.incidents);
  if (open) open.endedAt = time;
}

/**
 * A part without an identity may be the same as the next in its place, so that is no replacement.
 */
function changesOf(
  time: number,
  removed: readonly Stay[],
  arrived: readonly Stay[],
  canDetectArrivals: boolean,
): PartChange[] {
  const pairs = removed.map((before) => (
    { time, before, after: arrived.find((it) => sharePlace(it, before)) ?? null }
  ));
  const added = arrived.filter((stay) => !pairs.some(({ after }) => after === stay));
  return [
    ...pairs.filter(({ before, after }) => !after || (before.identity && after.identity)),
    ...canDetectArrivals ? added.map((after) => ({ time, before: null, after })) : [],
  ];
}

function openIncident(incidents: readonly Incident[]): Incident | undefined {
  const last = incidents.at(-1);
  return last?.endedAt === null ? last : undefined;
}

/** A part, or the node itself, which has no devices. */
interface IncidentOwner {
  readonly host: string;
  readonly devices: readonly SeenDevice[];
  readonly incidents: Incident[];
}

function recordFailures(
  { host, devices, incidents }: IncidentOwner,
  { path, time }: TimedState,
  failures: readonly Failure[],
): void {
  for (const failure of failures) {
    const open = openIncident(incidents);
    if (open) {
      open.lastSeen = time;
      open.checks.add(failure.check);
      if (!failure.silenced) open.silenced = undefined;
    } else {
      incidents.push({
        host,
        failure,
        path,
        places: devices.map(({ place }) => place),
        checks: new Set([failure.check]),
        silenced: failure.silenced,
        firstSeen: time,
        lastSeen: time,
        endedAt: null,
      });
    }
  }
}

/** Ends the open incident, unless the capture lacked the evidence for one of its checks. */
function endIfJudged(
  incidents: readonly Incident[],
  { time, state }: TimedState,
  isConcerned: (unjudged: Pick<Failure, "places">) => boolean,
): void {
  const open = openIncident(incidents);
  const isUnjudged = state.unjudged.some((unjudged) =>
    open?.checks.has(unjudged.check) && (unjudged.places.length === 0 || isConcerned(unjudged))
  );
  if (open && !isUnjudged) open.endedAt = time;
}
