/** From what was read to what every command starts from. */
import { conflictsOf } from "../analysis/gaps.ts";
import { analyse, type Topology } from "../analysis/topology.ts";
import type { Decoded } from "../decode/input.ts";
import { decodeSnapshot } from "../decode/snapshot/snapshot.ts";
import { merge } from "../model/merge.ts";
import { remark } from "./output.ts";

export type Loaded = Decoded & { readonly name: string };

const MAX_CONFLICTS_SHOWN = 4;

export function topologyOf(inputs: readonly Loaded[]): Topology {
  return analyse(merge(inputs.map((input) => (
    { name: input.name, facts: "snapshot" in input ? decodeSnapshot(input.snapshot) : input.facts }
  ))));
}

export function remarkOnConflicts(topology: Topology): void {
  const conflicts = conflictsOf(topology);
  for (const { subject, field, reason } of conflicts.slice(0, MAX_CONFLICTS_SHOWN)) {
    remark(`${subject} ${field}: ${reason}`);
  }
  if (conflicts.length > MAX_CONFLICTS_SHOWN) {
    remark("`topo --json` lists the other disagreements as gaps");
  }
}
