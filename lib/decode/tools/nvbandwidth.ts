/** The output of nvbandwidth. Source: its output.cpp and testcases_ce.cpp. */
import * as v from "valibot";
import { parseBusId } from "../../base/bus_id.ts";
import type { CopyKind } from "../../base/copy_result.ts";
import { InputError } from "../../base/errors.ts";
import { range, unique } from "../../base/lists.ts";
import type { CopyCell, CopyMatrix, CopyRun, CudaGpu } from "../../model/copy_run.ts";
import type { Format } from "../format.ts";
import { findJson, parseJsonObject } from "../json.ts";
import { matchesIn } from "../text.ts";
import { distinctGpus, gpuFacts, readMatrix } from "./copy_matrix.ts";

const DEVICE =
  /^\s*Device (\d{1,4}): (\S.{0,200}?)(?: \(([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2})\).{0,300})?\s*$/;
const DRIVER = /^\s*Driver Version: (\d+\.[\d.]+)/;
const RUNNING = /^\s*Running (\w{1,100})\.\s*$/;
const TITLE =
  /^\s*mem\w+ .{0,20}?([CG]PU)\(row\) (->|<-|<->) GPU\(column\) (.{0,40})\((?:GB\/s|ns)\)/;

/** The tests that use one route at a time. In the others, several copies share links. */
const KINDS: readonly (readonly [RegExp, CopyKind])[] = [
  [/^host_to_device_memcpy_/, "host-to-gpu"],
  [/^device_to_host_memcpy_/, "gpu-to-host"],
  [/^device_to_device_memcpy_/, "gpu-to-gpu"],
  [/^device_to_device_bidirectional_memcpy_/, "gpu-both-ways"],
];

export const NVBANDWIDTH: Format = {
  name: "nvbandwidth",
  madeBy: "nvbandwidth",
  topics: ["gpus"],
  starts: (line, next) =>
    /^\s*nvbandwidth Version: /.test(line) ||
    (/^\s*CUDA Runtime Version: \d{4,5}\s*$/.test(line) && /CUDA Driver Version: /.test(next)),
  decode(lines) {
    const functions = gpusIn(lines).map(gpuFacts);
    return {
      sources: [{ name: NVBANDWIDTH.name, status: "ok" }],
      isProcessView: functions.length > 0,
      host: { driverVersion: matchesIn(lines, DRIVER)[0]?.[1] },
      functions,
    };
  },
};

function gpusIn(lines: readonly string[]): CudaGpu[] {
  return distinctGpus(
    matchesIn(lines, DEVICE).map(([, ordinal, model = "", address = ""]) => (
      { ordinal: Number(ordinal), model, busId: parseBusId(address) }
    )),
  );
}

/** Returns no runs for a text that is not from nvbandwidth. */
export function decodeNvbandwidth(given: readonly string[]): CopyRun[] {
  const lines = given.some((line) => /"nvbandwidth"\s*:/.test(line)) ? jsonAsText(given) : given;
  const matrices: CopyMatrix[] = [];
  const otherTests: string[] = [];
  const gpus = gpusIn(lines);
  // A column beyond the last listed GPU was not printed by this run.
  const lastOrdinal = gpus.length > 0 ? Math.max(...gpus.map(({ ordinal }) => ordinal)) : Infinity;
  let running: string | undefined;
  lines.forEach((line, at) => {
    running = RUNNING.exec(line)?.[1] ?? running;
    const [title, rows, arrow, quantity = ""] = TITLE.exec(line) ?? [];
    if (!title) return;
    const name = running ?? title.trim();
    const kind = KINDS.find(([pattern]) => pattern.test(running ?? testFromTitle(rows, arrow)))
      ?.[1];
    // A bidirectional test prints each direction by itself, and only newer versions their total.
    const isOneDirection = kind === "gpu-both-ways" && !quantity.startsWith("Total");
    if (!kind || isOneDirection || !quantity.includes("bandwidth")) {
      return void otherTests.push(name);
    }
    const cells = cellsOf(lines, at, kind, name).filter(({ gpu, peer }) =>
      Math.max(gpu, peer ?? 0) <= lastOrdinal
    );
    matrices.push({ name, kind, isStaged: false, cells });
  });
  if (matrices.length + otherTests.length === 0) return [];
  const decodedTests = new Set(matrices.map(({ name }) => name));
  return [{
    tool: NVBANDWIDTH.name,
    gpus,
    matrices,
    otherTests: unique(otherTests).filter((name) => !decodedTests.has(name)),
  }];
}

/** Infers the test's name, for a matrix that was pasted without its "Running" line. */
function testFromTitle(rows: string | undefined, arrow: string | undefined): string {
  if (arrow === "<->") return "";
  if (rows === "GPU") return "device_to_device_memcpy_";
  return arrow === "->" ? "host_to_device_memcpy_" : "device_to_host_memcpy_";
}

function cellsOf(lines: readonly string[], at: number, kind: CopyKind, name: string): CopyCell[] {
  const isBetweenGpus = kind === "gpu-to-gpu" || kind === "gpu-both-ways";
  // Whatever the title's arrow says, the row's GPU does the reading or the writing.
  const isRead = name.includes("_read_");
  // Old versions print 0.00 for a pair that they did not measure.
  return readMatrix(lines, at, isBetweenGpus).filter(({ value }) => value > 0)
    .map(({ row, column, value: gbytesPerSec }) => {
      if (!isBetweenGpus) return { gpu: column, peer: null, gbytesPerSec };
      return { gpu: isRead ? column : row, peer: isRead ? row : column, gbytesPerSec };
    });
}

const JSON_OUTPUT = v.object({
  nvbandwidth: v.object({
    "GPU Device list": v.optional(v.array(v.string()), []),
    testcases: v.array(v.object({
      name: v.string(),
      bandwidth_description: v.optional(v.string(), ""),
      bandwidth_matrix: v.optional(v.array(v.array(v.string())), []),
    })),
  }),
});

/** `--json` holds the same strings that the text prints. */
function jsonAsText(lines: readonly string[]): string[] {
  const text = lines.join("\n");
  const parsed = v.safeParse(JSON_OUTPUT, parseJsonObject(text, findJson(text) ?? 0));
  if (!parsed.success) throw new InputError("this JSON of nvbandwidth has no list of tests");
  const { "GPU Device list": devices, testcases } = parsed.output.nvbandwidth;
  return [
    ...devices.map((device) => `Device ${device}`),
    ...testcases.flatMap(({ name, bandwidth_description: title, bandwidth_matrix: rows }) => [
      `Running ${name}.`,
      title,
      range(rows[0]?.length ?? 0).join(" "),
      ...rows.map((cells, row) => `${row} ${cells.join(" ")}`),
    ]),
  ];
}
