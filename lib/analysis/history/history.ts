/** Joins the histories of all nodes, and follows each part from one to the next. */
import { fullNames } from "../../base/host_list.ts";
import { sortBy } from "../../base/lists.ts";
import { sortNames } from "../../base/words.ts";
import {
  followNode,
  type Identity,
  type Incident,
  type NodeHistory,
  type Stay,
  type TimedState,
} from "./follow_node.ts";
import type { SeenDevice } from "./state.ts";

export interface History {
  readonly nodes: readonly NodeHistory[];
  readonly parts: readonly PartHistory[];
  /** Identities that two nodes showed at the same time. They are followed within each node only. */
  readonly sharedIds: readonly string[];
}

export interface PartHistory {
  /** In order of time. */
  readonly stays: readonly Stay[];
  readonly latest: Stay;
  readonly incidents: readonly Incident[];
}

export function historyOf(captures: readonly (TimedState & { readonly name: string })[]): History {
  const fullName = fullNames(captures.map(({ name }) => name));
  const byHost = Map.groupBy(captures, ({ name }) => fullName(name));
  const identify = identifierFor(captures);
  const nodes = sortNames(byHost.keys()).map((host) =>
    followNode(host, sortBy(byHost.get(host) ?? [], ({ time }) => [time]), identify)
  );
  const followed = nodes.flatMap(({ stays }) => stays)
    .filter(({ identity, incidents }) => identity || incidents.length > 0);
  const sharedIds: string[] = [];
  const parts: PartHistory[] = [];
  for (const [id, staysOfId] of Map.groupBy(followed, (stay) => stay.identity?.id ?? stay)) {
    const inOrder = sortBy(staysOfId, ({ firstSeen }) => [firstSeen]);
    const isShared = typeof id === "string" && overlapInTime(inOrder);
    if (isShared) sharedIds.push(id);
    const staysByPart = isShared ? Map.groupBy(inOrder, ({ host }) => host).values() : [inOrder];
    for (const stays of staysByPart) {
      const latest = stays.at(-1);
      if (latest) parts.push({ stays, latest, incidents: stays.flatMap((it) => it.incidents) });
    }
  }
  return { nodes, parts, sharedIds };
}

const overlapInTime = (inOrder: readonly Stay[]) =>
  inOrder.some((stay, at) => stay.firstSeen <= (inOrder[at - 1]?.lastSeen ?? -1));

/** A capture without root, or of a lost GPU, has only the UUID. Other captures give its serial. */
function identifierFor(captures: readonly TimedState[]): (device: SeenDevice) => Identity | null {
  const serials = new Map<string, string>();
  const withTwoSerials = new Set<string>();
  for (const devices of new Set(captures.map(({ state }) => state.devices))) {
    for (const { uuid, serial } of devices) {
      if (!uuid || !serial) continue;
      if ((serials.get(uuid) ?? serial) !== serial) withTwoSerials.add(uuid);
      serials.set(uuid, serial);
    }
  }
  return ({ serial, uuid }) => {
    if (serial !== null) return { id: serial, serial };
    if (uuid === null || withTwoSerials.has(uuid)) return null;
    return { id: serials.get(uuid) ?? uuid, serial: serials.get(uuid) ?? null };
  };
}
