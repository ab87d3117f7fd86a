/** Validates a saved snapshot. */
import * as v from "valibot";
import { checkVersion, validate } from "../schema/validate.ts";
import { PROBE_OUTCOMES, type Snapshot, SNAPSHOT_VERSION } from "./snapshot.ts";

export const entrySchema = v.union([
  v.string(),
  v.object({ link: v.string() }),
  v.object({ hex: v.record(v.string(), v.string()) }),
  v.object({ list: v.array(v.string()) }),
  v.object({ error: v.string() }),
]);

const outputNumber = v.pipe(v.number(), v.minValue(-(2 ** 64)), v.maxValue(2 ** 64));

export const callSchema = v.tuple([
  v.string(),
  v.array(v.number()),
  v.number(),
  v.array(v.union([outputNumber, v.string()])),
]);

const probeSchema = v.object({
  outcome: v.picklist(PROBE_OUTCOMES),
  library: v.optional(v.string()),
  detail: v.optional(v.string()),
  mismatched_library: v.optional(v.string()),
  unanswered: v.optional(
    v.array(v.object({ name: v.string(), args: v.array(v.number()), hung: v.boolean() })),
  ),
  calls: v.array(callSchema),
});

export const snapshotSchema = v.object({
  schema_version: v.literal(1),
  snapshot_version: v.literal(SNAPSHOT_VERSION),
  topo_version: v.string(),
  simulated: v.optional(v.string()),
  redacted: v.optional(v.boolean()),
  sees_all_gpus: v.optional(v.boolean()),
  taken_at: v.optional(v.string()),
  files: v.record(v.string(), v.record(v.string(), entrySchema)),
  nvml: probeSchema,
  cudart: probeSchema,
});

export function readSnapshot(json: Record<string, unknown>): Snapshot {
  checkVersion("snapshot", json.snapshot_version, SNAPSHOT_VERSION);
  return validate("snapshot", snapshotSchema, json);
}
