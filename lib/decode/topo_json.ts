/** The format of the JSON that `topo` writes itself: a snapshot or a report. */
import { InputError } from "../base/errors.ts";
import { TOPICS } from "../base/evidence.ts";
import { readSnapshot } from "../snapshot/validate_snapshot.ts";
import type { Format } from "./format.ts";
import { parseJsonObject } from "./json.ts";
import { decodeReport } from "./report.ts";

export const TOPO_JSON: Format = {
  name: "topo",
  madeBy: "topo capture, topo --json",
  topics: TOPICS,
  uniqueKey: (line) => /^\{/.exec(line)?.[0],
  starts: (line, next) =>
    /^\s*\{\s*"/.test(line) || (/^\s*\{\s*$/.test(line) && /^\s*"/.test(next)),
  // A snapshot's lines can quote the kernel log, and must not be taken for it.
  keeps: /^\s*"/,
  signature: /"(?:schema|snapshot)_version"/,
  decode(lines) {
    const text = lines.join("\n");
    const json = parseJsonObject(text, text.indexOf("{"));
    const { snapshot_version, schema_version } = json;
    if (snapshot_version !== undefined) return readSnapshot(json);
    if ("devices" in json || (typeof schema_version === "number" && schema_version > 1)) {
      return decodeReport({ ...json, schema_version });
    }
    throw new InputError("this JSON is neither a `topo capture` nor a `topo --json`");
  },
};
