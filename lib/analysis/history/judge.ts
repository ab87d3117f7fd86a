/** What a history shows: parts that fail again and again, failed parts that have moved, and repairs. */
import { present, sortBy, unique } from "../../base/lists.ts";
import { formatDay } from "../../base/units.ts";
import { counted, foldNames, listed } from "../../base/words.ts";
import { type Finding, type Judgement, judgementOf, type Status } from "../finding.ts";
import {
  type Incident,
  type NodeHistory,
  type PartChange,
  sharePlace,
  type Stay,
} from "./follow_node.ts";
import type { History, PartHistory } from "./history.ts";

export const HISTORY_IDS = [
  "repeated-failure",
  "failed-part-moved",
  "failing-slot",
  "failing-node",
  "part-changed",
  "captures",
] as const;

/** A message lists no more incidents than the last few. */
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
    ...sharedIds.slice(0, 1).map((id) =>
      finding(
        "captures",
        "info",
        `several nodes show the same ${counted(sharedIds.length, "serial")} at one time, ` +
          `such as ${id}; those parts are followed only within each node`,
      )
    ),
  ], []);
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
function whereIs({ host, devices, identity }: Stay) {
  const serial = identity?.serial ?? null;
  return {
    subject: devices[0].place,
    affects: devices.map(({ name }) => name),
    parts: devices.slice(0, 1).map(({ name, bus_id, slot, module_id }) => (
      { name, bus_id, slot, serial, module_id }
    )),
    hosts: [host],
  };
}

export const nameOf = ({ devices }: Stay): string => foldNames(devices.map(({ name }) => name));

const withId = (stay: Stay) => nameOf(stay) + (stay.identity ? ` (${stay.identity.id})` : "");

function describeIncidents(incidents: readonly Incident[], currentHost: string): string {
  const last = incidents.slice(-MAX_LISTED).map(({ failure, firstSeen, host }) =>
    `${failure.check} on ${formatDay(firstSeen)}${host === currentHost ? "" : ` in ${host}`}`
  );
  return (incidents.length > MAX_LISTED ? "most recently " : "") + listed(last);
}

function judgeRepeats({ latest, incidents }: PartHistory): Finding[] {
  const last = incidents.at(-1);
  if (!last || incidents.length < 2) return [];
  const message = `${withId(latest)} has failed ${incidents.length} times: ` +
    describeIncidents(incidents, latest.host);
  if (latest.removedAt !== null) {
    const note = `${message}; it has been out since ${formatDay(latest.removedAt)}`;
    return [{ ...finding("repeated-failure", "info", note), ...whereIs(latest) }];
  }
  // A link or a port can fail again and again because of its slot or its cable.
  const mayBeTheCable = incidents.every(({ failure, host }) =>
    failure.action === "reseat" && host === latest.host
  );
  const step = mayBeTheCable ? last.failure.fix ?? "reseat it" : "ask the vendor to replace it";
  const fix = `${step}; for the ticket, run \`topo check --format ticket --from ${last.path}\``;
  const { silenced } = last.failure;
  return [{
    ...finding("repeated-failure", silenced ? "info" : "fail", message, fix),
    ...whereIs(latest),
    action: silenced ? "none" : mayBeTheCable ? "reseat" : "replace",
    silenced,
  }];
}

function judgeMove({ latest, incidents }: PartHistory): Finding[] {
  const elsewhere = incidents.filter(({ host }) => host !== latest.host);
  if (elsewhere.length === 0 || latest.removedAt !== null) return [];
  const message = `${withId(latest)}, here since ${formatDay(latest.firstSeen)}, ` +
    `has failed in another node: ${describeIncidents(elsewhere, latest.host)}`;
  const fix = "ask whether it was repaired before it was put in, and watch it";
  return [{ ...finding("failed-part-moved", "warn", message, fix), ...whereIs(latest) }];
}

/** The same check has failed a part and the part that replaced it. */
function judgeSlots({ stays }: NodeHistory): Finding[] {
  const failed = stays.filter(({ identity, incidents }) => identity && incidents.length > 0);
  const checksOf = ({ incidents }: Stay) => incidents.flatMap(({ checks }) => [...checks]);
  return failed.filter(({ removedAt }) => removedAt === null).flatMap((now) => {
    const earlier = failed.filter((it) =>
      it.identity?.id !== now.identity?.id && sharePlace(it, now)
    );
    const checks = unique(earlier.flatMap(checksOf)).filter((id) => checksOf(now).includes(id));
    if (checks.length === 0) return [];
    const message = `${withId(now)} has failed ${listed(checks)}, as did the part before it`;
    const fix = "have the slot, its power and its cooling checked before another part is replaced";
    return [{ ...finding("failing-slot", "warn", message, fix), ...whereIs(now) }];
  });
}

function judgeNode({ host, incidents }: NodeHistory): Finding[] {
  if (incidents.length < 2) return [];
  const message = `it has failed ${incidents.length} times with no one part to blame: ` +
    describeIncidents(incidents, host);
  const fix = incidents.at(-1)?.failure.fix;
  return [{ ...finding("failing-node", "warn", message, fix), subject: host, hosts: [host] }];
}

function describeChange({ time, before, after }: PartChange): Finding[] {
  return present([after ?? before]).map((stay) => {
    const what = before && after
      ? `${nameOf(after)} was replaced, as first seen on ${formatDay(time)}: ` +
        `${before.identity?.id} is out, and ${after.identity?.id} is in`
      : `${withId(stay)} ${after ? "has been there" : "has been gone"} since ${formatDay(time)}`;
    return { ...finding("part-changed", "info", what), ...whereIs(stay) };
  });
}

/** A damaged snapshot may have held an incident. Any other file in the folder only warns. */
function judgeUnreadable({ path, reason }: Unreadable): Finding {
  const status = /\.json(\.gz)?$/.test(path) ? "unknown" : "warn";
  return { ...finding("captures", status, `${path}: ${reason}`), subject: path, isSuspicion: true };
}
