/** One decoded part of an input, and the machine that several parts add up to. */
import { analyse, type Topology } from "../analysis/topology.ts";
import { InputError } from "../base/errors.ts";
import { decodeSnapshot } from "../decode/snapshot/snapshot.ts";
import { withSourceTopics } from "../decode/snapshot/source_topics.ts";
import type { Input } from "../merge/input.ts";
import { merge } from "../merge/merge.ts";
import { SnapshotCache } from "../snapshot/cache.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { type Sender, UNKNOWN_SENDER } from "./section.ts";

export interface Part extends Input {
  readonly sender: Sender;
  /** Kept whole, since `capture` can save it again. */
  readonly snapshot?: Snapshot;
  /** Why the part could not be read. */
  readonly failure?: string;
}

export function snapshotPart(name: string, snapshot: Snapshot, cache = new SnapshotCache()): Part {
  return {
    name,
    sender: UNKNOWN_SENDER,
    rank: 0,
    facts: decodeSnapshot(snapshot, cache).map((it) => withSourceTopics(it)),
    snapshot,
  };
}

/**
 * Merges and analyses the parts. `label` is the host's name if the parts give none. Throws when no
 * part could be read.
 */
export function topologyOf(parts: readonly Part[], label: string | null = null): Topology {
  const [first] = parts;
  if (first && parts.every(({ failure }) => failure)) {
    throw new UnreadableInput(first.name, first.failure ?? "");
  }
  const machine = merge(parts);
  const isNamed = machine.host.name !== null || label === null;
  return analyse(isNamed ? machine : { ...machine, host: { ...machine.host, name: label } });
}

export class UnreadableInput extends InputError {
  constructor(origin: string, readonly reason: string) {
    super(`${origin}: ${reason}`);
  }
}
