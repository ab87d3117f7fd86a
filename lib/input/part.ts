/** The decoded parts of the inputs, and how they are sorted into hosts. */
import { analyse, type Topology } from "../analysis/topology.ts";
import { InputError, quote } from "../base/errors.ts";
import { hostKey } from "../base/host_list.ts";
import { present } from "../base/lists.ts";
import { foldNames } from "../base/words.ts";
import { decodeSnapshot } from "../decode/snapshot/snapshot.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import type { Input } from "../merge/input.ts";
import { merge } from "../merge/merge.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";

export interface Part extends Input {
  /** What pdsh, clush or srun put before its lines. */
  readonly label: string | null;
  /** Kept whole, since `capture` can save it again. */
  readonly snapshot?: Snapshot;
  /** Why it could not be read. */
  readonly failure?: string;
}

export function snapshotPart(name: string, snapshot: Snapshot): Part {
  return { name, label: null, rank: 0, facts: decodeSnapshot(snapshot), snapshot };
}

/** A task's number is the last resort, and a redacted name tells nothing. */
function hostOf({ label, facts }: Part): string | null {
  const own = present(facts.map(({ host }) => host?.name)).find((it) => it !== REDACTED_HOST);
  return label !== null && !/^\d+$/.test(label) ? label : own ?? label;
}

export interface HostParts {
  /** `null` when nothing names it. */
  readonly host: string | null;
  readonly parts: readonly Part[];
}

/** A part that names no host goes with every host. */
export function groupByHost(parts: readonly Part[]): HostParts[] {
  const groups = Map.groupBy(parts, (part) => {
    const host = hostOf(part);
    return host === null ? null : hostKey(host);
  });
  const unnamed = groups.get(null) ?? [];
  groups.delete(null);
  if (groups.size <= 1) return [{ host: present(parts.map(hostOf))[0] ?? null, parts }];
  return [...groups.values()].map((own) => {
    const host = present(own.map(hostOf))[0] ?? null;
    const facts = [{ sources: [], functions: [], host: { name: host } }];
    const name = { name: "its label", label: host, rank: Infinity, facts };
    return { host, parts: [...own, ...unnamed, name] };
  });
}

/** The parts of the only host, or of the one that is `wanted`. */
export function partsOfOneHost(parts: readonly Part[], wanted: string | null): readonly Part[] {
  const groups = groupByHost(parts);
  const names = foldNames(present(groups.slice(0, 1000).map(({ host }) => host)));
  if (wanted === null && groups.length > 1) {
    throw new InputError(
      `this is the output of several hosts (${names}), which are different machines; ` +
        "choose one with --host, or compare them with `topo fleet`",
    );
  }
  const group = groups.find(({ host }) =>
    wanted === null || hostKey(host ?? "") === hostKey(wanted)
  );
  if (group) return group.parts;
  throw new InputError(`no host ${quote(wanted ?? "")}; the input names ${names || "none"}`);
}

/** Throws when no part could be read. */
export function topologyOf(parts: readonly Part[]): Topology {
  const failed = parts.find(({ failure }) => failure);
  if (failed && parts.every(({ failure, rank }) => failure || rank === Infinity)) {
    throw new UnreadableInput(failed.name, failed.failure ?? "");
  }
  return analyse(merge(parts));
}

export class UnreadableInput extends InputError {
  constructor(origin: string, readonly reason: string) {
    super(`${origin}: ${reason}`);
  }
}
