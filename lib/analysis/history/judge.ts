/** What a history shows: parts that fail again and again, failed parts that have moved, and repairs. */
import { sortBy, unique } from "../../base/lists.ts";
import { formatDay } from "../../base/units.ts";
import { counted, foldNames, listed } from "../../base/words.ts";
import { type Finding, type Judgement, judgementOf, type Status } from "../finding.ts";
import { type Incident, type NodeHistory, type PartChange, type Stay } from "./follow_node.ts";
import type { History, PartHistory } from "./history.ts";

export const HISTORY_IDS = [
  "repeated-failure",
  "failed-part-moved",
  "failing-slot",
  "failing-node",
  "part-changed",
  "captures",
] as const;

/** A message lists at most this many incidents, the most recent ones. */
const MAX_LISTED = 4;

export interface Unreadable {
  readonly path: string;
  readonly reason: string;
}

export function judgeHistory(history: History, unreadable: readonly Unreadable[]): Judgement {
  const { nodes, parts, sharedIds } = history;
  const mostIncidentsFirst = sortBy(
    parts.filter(({ incidents }) => incidents.length > 0),
    ({ incidents }) => [-incidents.length],
  );
  const changes = sortBy(nodes.flatMap(({ changes }) => changes), ({ time }) => [time]);
  return judgementOf([
    ...mostIncidentsFirst.flatMap(judgeRepeats),
    ...mostIncidentsFirst.flatMap(judgeMove),
    ...nodes.flatMap(judgeSlots),
    ...nodes.flatMap(judgeNode),
    ...changes.flatMap(describeChange),
    ...unreadable.map(judgeUnreadable),
    ...describeSharedIds(sharedIds),
  ], []);
}

function describeSharedIds(ids: readonly string[]): Finding[] {
  if (ids.length === 0) return [];
  const message = `several nodes show the same ${counted(ids.length, "serial")} at one time, ` +
    `such as ${ids[0]}; those parts are followed only within each node`;
  return [finding("captures", "info", message)];
}

function finding(
  check: typeof HISTORY_IDS[number],
  status: Status,
  message: string,
  fix: string | null = null,
): Finding {
  return { check, status, subject: "host", affects: [], message, fix, action: "none", parts: [] };
}

/** The fields of a finding that say which part it is about. */
function partFields({ host, devices, identity }: Stay) {
  const [{ place, name, bus_id, slot, module_id }] = devices;
  return {
    subject: place,
    affects: devices.map((it) => it.name),
    parts: [{ name, bus_id, slot, serial: identity?.serial ?? null, module_id }],
    hosts: [host],
  };
}

export const nameOf = ({ devices }: Stay): string => foldNames(devices.map(({ name }) => name));

const nameWithId = (stay: Stay) => nameOf(stay) + (stay.identity ? ` (${stay.identity.id})` : "");

function describeIncidents(incidents: readonly Incident[], currentHost: string): string {
  const last = incidents.slice(-MAX_LISTED).map(({ failure, firstSeen, host }) =>
    `${failure.check} on ${formatDay(firstSeen)}${host === currentHost ? "" : ` in ${host}`}`
  );
  return (incidents.length > MAX_LISTED ? "most recently " : "") + listed(last);
}

function judgeRepeats({ latest, incidents }: PartHistory): Finding[] {
  const last = incidents.at(-1);
  if (!last || incidents.length < 2) return [];
  const message = `${nameWithId(latest)} has failed ${incidents.length} times: ` +
    describeIncidents(incidents, latest.host);
  if (latest.removedAt !== null) {
    const note = `${message}; it has been out since ${formatDay(latest.removedAt)}`;
    return [{ ...finding("repeated-failure", "info", note), ...partFields(latest) }];
  }
  // A link or a port can fail again and again because of its slot or its cable.
  const mayBeTheCable = incidents.every(({ failure, host }) =>
    failure.action === "reseat" && host === latest.host
  );
  const step = mayBeTheCable ? last.failure.fix ?? "reseat it" : "ask the vendor to replace it";
  const fix = `${step}; for the ticket, run \`topo check --format ticket --from ${last.path}\``;
  const action = mayBeTheCable ? "reseat" : "replace";
  const { silenced } = last;
  return [{
    ...finding("repeated-failure", silenced ? "info" : "fail", message, fix),
    ...partFields(latest),
    action: silenced ? "none" : action,
    silenced,
  }];
}

function judgeMove({ latest, incidents }: PartHistory): Finding[] {
  const elsewhere = incidents.filter(({ host }) => host !== latest.host);
  if (elsewhere.length === 0 || latest.removedAt !== null) return [];
  const message = `${nameWithId(latest)}, here since ${formatDay(latest.firstSeen)}, ` +
    `has failed in another node: ${describeIncidents(elsewhere, latest.host)}`;
  const fix = "ask whether it was repaired before it was put in, and watch it";
  return [{ ...finding("failed-part-moved", "warn", message, fix), ...partFields(latest) }];
}

/** Warns when a part fails the same check as an earlier part did in the same place. */
function judgeSlots({ stays }: NodeHistory): Finding[] {
  const failed = stays.filter(({ identity, incidents }) => identity && incidents.length > 0);
  return failed.filter(({ removedAt }) => removedAt === null).flatMap((now) => {
    const wasHere = ({ places }: Incident) => now.devices.some((it) => places.includes(it.place));
    const ofOthers = failed.filter(({ identity }) => identity?.id !== now.identity?.id)
      .flatMap(({ incidents }) => incidents).filter(wasHere);
    const checks = unique(
      now.incidents.filter(wasHere).flatMap((incident) =>
        ofOthers.filter(({ firstSeen }) => firstSeen < incident.firstSeen)
          .flatMap((earlier) => [...earlier.checks].filter((id) => incident.checks.has(id)))
      ),
    );
    if (checks.length === 0) return [];
    const message = `${nameWithId(now)} has failed ${listed(checks)}, as did the part before it`;
    const fix = "have the slot, its power and its cooling checked before another part is replaced";
    return [{ ...finding("failing-slot", "warn", message, fix), ...partFields(now) }];
  });
}

function judgeNode({ host, incidents }: NodeHistory): Finding[] {
  const last = incidents.at(-1);
  if (!last || incidents.length < 2) return [];
  const message = `it has failed ${incidents.length} times with no one part to blame: ` +
    describeIncidents(incidents, host);
  const { silenced, failure: { fix } } = last;
  const status = silenced ? "info" : "warn";
  return [{
    ...finding("failing-node", status, message, fix),
    subject: host,
    hosts: [host],
    silenced,
  }];
}

function describeChange({ time, before, after }: PartChange): Finding[] {
  const stay = after ?? before;
  if (!stay) return [];
  const message = before && after
    ? `${nameOf(after)} was replaced, as first seen on ${formatDay(time)}: ` +
      `${before.identity?.id} is out, and ${after.identity?.id} is in`
    : `${nameWithId(stay)} ${after ? "has been there" : "has been gone"} since ${formatDay(time)}`;
  return [{ ...finding("part-changed", "info", message), ...partFields(stay) }];
}

/** A damaged snapshot may have held an incident. Any other file in the folder only warns. */
function judgeUnreadable({ path, reason }: Unreadable): Finding {
  const status = /\.json(\.gz)?$/.test(path) ? "unknown" : "warn";
  return { ...finding("captures", status, `${path}: ${reason}`), subject: path, isSuspicion: true };
}
