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
  /** Identities that two nodes showed at the same time. Each node's is followed by itself. */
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
  const stays = nodes.flatMap(({ stays }) => stays)
    .filter(({ identity, incidents }) => identity || incidents.length > 0);
  const sharedIds: string[] = [];
  const parts = [...Map.groupBy(stays, (stay) => stay.identity?.id ?? stay)].flatMap(
    ([id, own]) => {
      const inOrder = sortBy(own, ({ firstSeen }) => [firstSeen]);
      const overlaps = inOrder.some((stay, at) =>
        stay.firstSeen <= (inOrder[at - 1]?.lastSeen ?? -1)
      );
      if (!overlaps || typeof id !== "string") return partFrom(inOrder);
      sharedIds.push(id);
      return [...Map.groupBy(inOrder, ({ host }) => host).values()].flatMap(partFrom);
    },
  );
  return { nodes, parts, sharedIds };
}

function partFrom(stays: readonly Stay[]): PartHistory[] {
  const incidents = stays.flatMap(({ incidents }) => incidents);
  return stays.slice(-1).map((latest) => ({ stays, latest, incidents }));
}

/** A capture without root, or of a lost GPU, has only the UUID. Another capture ties it to the serial. */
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
