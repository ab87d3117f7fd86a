import * as v from "valibot";
import { checkVersion, validate } from "../schema/validate.ts";
import { PROBE_OUTCOMES, type Snapshot, SNAPSHOT_VERSION } from "./snapshot.ts";

const entry = v.union([
  v.string(),
  v.object({ link: v.string() }),
  v.object({ hex: v.record(v.string(), v.string()) }),
  v.object({ list: v.array(v.string()) }),
  v.object({ error: v.string() }),
]);

const count = v.pipe(v.number(), v.minValue(-(2 ** 64)), v.maxValue(2 ** 64));

const probe = v.object({
  outcome: v.picklist(PROBE_OUTCOMES),
  library: v.optional(v.string()),
  detail: v.optional(v.string()),
  mismatched_library: v.optional(v.string()),
  unanswered: v.optional(
    v.array(v.object({ name: v.string(), args: v.array(v.number()), hung: v.boolean() })),
  ),
  calls: v.array(
    v.tuple([v.string(), v.array(v.number()), v.number(), v.array(v.union([count, v.string()]))]),
  ),
});

export const snapshotSchema = v.object({
  schema_version: v.literal(1),
  snapshot_version: v.literal(SNAPSHOT_VERSION),
  topo_version: v.string(),
  simulated: v.optional(v.string()),
  redacted: v.optional(v.boolean()),
  taken_at: v.optional(v.string()),
  files: v.record(v.string(), v.record(v.string(), entry)),
  nvml: probe,
  cudart: probe,
});

export function readSnapshot(json: Record<string, unknown>): Snapshot {
  checkVersion("snapshot", json.snapshot_version, SNAPSHOT_VERSION);
  if (!hasPlainBulk(json)) return validate("snapshot", snapshotSchema, json);
  const { files, nvml } = json;
  const rest = validate("snapshot", snapshotSchema, {
    ...json,
    files: {},
    nvml: { ...nvml, calls: [] },
  });
  return { ...rest, files, nvml: { ...rest.nvml, calls: nvml.calls } };
}

const isText = (value: unknown) => typeof value === "string";
const isNumber = (value: unknown) => typeof value === "number" && Math.abs(value) <= 2 ** 64;
const isListOf = (list: unknown, test: (item: unknown) => boolean) =>
  Array.isArray(list) && list.every(test);
const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isTableOf = (table: unknown, test: (value: unknown) => boolean) =>
  isObject(table) && Object.values(table).every(test);

/**
 * Whether the files and NVML's calls are just as topo writes them. They are nearly all of a
 * snapshot, and the schema takes twice as long over them as parsing does.
 */
function hasPlainBulk(json: Record<string, unknown>): json is Pick<Snapshot, "files" | "nvml"> {
  const isEntry = (it: unknown) =>
    isText(it) || (isObject(it) && Object.keys(it).length === 1 &&
      (isText(it.link) || isListOf(it.list, isText) || isTableOf(it.hex, isText) ||
        isText(it.error)));
  const isCall = (it: unknown) =>
    Array.isArray(it) && it.length === 4 && isText(it[0]) && isListOf(it[1], isNumber) &&
    isNumber(it[2]) &&
    isListOf(it[3], (value) => isText(value) || isNumber(value));
  return isTableOf(json.files, (folder) => isTableOf(folder, isEntry)) && isObject(json.nvml) &&
    isListOf(json.nvml.calls, isCall);
}
