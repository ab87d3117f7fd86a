/** What nccl-tests writes with `-J`. Source: its src/util.cu. */
import * as v from "valibot";
import { parseBusId } from "../../base/bus_id.ts";
import { InputError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { present, range } from "../../base/lists.ts";
import type { NcclRun } from "../../model/nccl_run.ts";
import { amount, count, maybe } from "../../schema/common.ts";
import { validate } from "../../schema/validate.ts";

/** A value that was not measured is `null` or the text `nan`. */
const measured = v.fallback(maybe(amount), null);
const countPerProcess = v.optional(v.pipe(count, v.minValue(1), v.maxValue(1024)), 1);

const timing = maybe(v.object({
  time: measured,
  cpu_time: measured,
  alg_bw: measured,
  bus_bw: measured,
  nwrong: measured,
}));

const schema = v.object({
  args: v.optional(v.array(v.string()), []),
  config: v.object({
    nthreads: countPerProcess,
    ngpus: countPerProcess,
    devices: v.array(v.object({
      hostname: v.string(),
      device: measured,
      device_hex: maybe(v.string()),
      device_info: v.optional(v.string(), ""),
    })),
  }),
  results: v.array(v.object({
    size: count,
    count: v.optional(count, 0),
    type: v.optional(v.string(), ""),
    redop: v.optional(v.string(), "none"),
    root: v.optional(v.union([v.string(), v.number()]), -1),
    out_of_place: timing,
    in_place: timing,
  })),
});

export function decodeNcclTestsJson(json: Record<string, unknown>): NcclRun[] {
  if (!("results" in json)) {
    throw new InputError("this JSON is not from nccl-tests: it has no results");
  }
  const { args, config, results } = validate("nccl-tests result", schema, json);
  const [first] = results;
  if (!first || config.devices.length === 0) throw new InputError("this run has no results");

  // Only the first GPU of each process is listed.
  const perProcess = config.nthreads * config.ngpus;
  enforce("lines", config.devices.length * perProcess);
  return [{
    name: /\w+_perf/.exec(args[0]?.slice(-200) ?? "")?.[0] ?? null,
    line: 1,
    maxBytes: null,
    failure: null,
    ranks: config.devices.flatMap(({ hostname, device, device_hex, device_info }, process) =>
      range(perProcess).map((offset) => ({
        rank: process * perProcess + offset,
        group: 0,
        address: device_hex ?? "",
        host: hostname,
        device: device === null ? null : device + offset,
        busId: offset === 0 ? parseBusId(device_hex ?? "") : null,
        model: device_info,
      }))
    ),
    redop: first.redop.trim(),
    rooted: Number(first.root) >= 0,
    rows: results.map(({ size, count, type, out_of_place, in_place }) => ({
      sizeBytes: size,
      count,
      type,
      timings: present([out_of_place, in_place]).map((result) => ({
        microseconds: result.time ?? result.cpu_time ?? 0,
        algbw: result.alg_bw ?? 0,
        busbw: result.bus_bw ?? 0,
        wrong: result.nwrong ?? 0,
      })),
    })),
    outOfBounds: 0,
    isFinished: true,
  }];
}
