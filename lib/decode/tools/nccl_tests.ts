/** The output of nccl-tests as text, from version 2.0 on. Source: its src/common.cu and util.cu. */
import { parseBusId } from "../../base/bus_id.ts";
import { cutShort, InputError } from "../../base/errors.ts";
import type { NcclRun, Rank, Row, Timing } from "../../model/nccl_run.ts";
import { findJson, parseJsonObject } from "../json.ts";
import { lastLine, linesOf, textOf } from "../text.ts";
import { decodeNcclTestsJson } from "./nccl_tests_json.ts";

/** What mpirun, srun, pdsh and a Markdown quote put before each line. */
const PREFIX = /^(?:\[\d+,\d+\]<std\w+>:| {0,8}[\w.-]{1,253}: |> )/;
/** NCCL's own log lines, which can start in the middle of a row. */
const NOISE = /(?:[A-Za-z][\w.-]{0,252})?:\d+:\d+ \[\d+\] .{0,200}NCCL (?:INFO|WARN|TRACE).*/;
const RANK = /^#\s*Rank\s+(\d+)\s.*?\bon\s+(\S+)\s+device\s+(\d+)\s+\[(\S*)\]\s*(.*)/;
const ROW_START = /^\d+\s+\d+\s+[a-z]\w*(?:\s|$)/;
const TIMING_START = /^\d[\d.e+]*\s+\d[\d.e+]*\s+\d[\d.e+]*(?:\s|$)/;

interface Draft {
  name: string | null;
  line: number;
  ranks: Map<number, Rank>;
  headings: string[];
  /** Each row in the pieces that NCCL's log lines have cut it into. */
  rows: { line: number; pieces: string[][] }[];
  outOfBounds: number;
  isFinished: boolean;
}

export function decodeNcclTests(bytes: Uint8Array): NcclRun[] {
  const lines = linesOf(textOf(bytes)).map((line) => line.replace(PREFIX, ""));
  const drafts = readDrafts(lines);
  if (drafts.length > 0) return drafts.map((draft) => finish(draft, lastLine(lines)));

  const text = lines.join("\n");
  if (/nvbandwidth/.test(text.slice(0, 1000))) {
    throw new InputError(
      "this is nvbandwidth's output, not nccl-tests'; `topo bench` grades copies",
    );
  }
  const start = findJson(text);
  if (start !== null) return decodeNcclTestsJson(parseJsonObject(text, start));
  throw new InputError("not the output of nccl-tests: it lists no ranks and has no table of sizes");
}

function readDrafts(lines: readonly string[]): Draft[] {
  const drafts: Draft[] = [];
  lines.forEach((whole, at) => {
    const line = whole.slice(0, 1000).replace(NOISE, "").trim();
    const name = /^# Collective test starting: (\S+)/.exec(line)?.[1];
    const rank = RANK.exec(line);
    const isHeading = /^#\s+size\s+count\s/.test(line);
    let draft = drafts.at(-1);
    if (name || ((rank || isHeading) && (!draft || draft.headings.length > 0))) {
      const blank = { ranks: new Map(), headings: [], rows: [], outOfBounds: 0, isFinished: false };
      drafts.push(draft = { ...blank, name: name ?? null, line: at + 1 });
    }
    if (!draft || draft.isFinished) return;

    const words = line.split(/\s+/);
    const footer = /^# Out of bounds values\s*:\s*(\d{1,15})/.exec(line);
    if (rank) {
      const [, number, host = "", device, address = "", model = ""] = rank;
      draft.ranks.set(Number(number), {
        host,
        device: Number(device),
        busId: parseBusId(address),
        model,
      });
    } else if (isHeading) draft.headings = words.slice(1);
    else if (footer) [draft.outOfBounds, draft.isFinished] = [Number(footer[1]), true];
    else if (draft.headings.length === 0) return;
    else if (ROW_START.test(line)) draft.rows.push({ line: at + 1, pieces: [words] });
    else if (TIMING_START.test(line)) draft.rows.at(-1)?.pieces.push(words);
  });
  return drafts;
}

function finish(draft: Draft, end: number): NcclRun {
  const { headings, rows, ranks, isFinished } = draft;
  if (ranks.size === 0) {
    throw new InputError(
      `line ${draft.line}: this test lacks its "Rank" lines; give the whole log`,
    );
  }
  const leading = rows[0]?.pieces[0]?.slice(3, firstTime(headings, rows[0].pieces[0])) ?? [];
  const decoded = rows.map(({ line, pieces }) => {
    const row = decodeRow(headings, pieces);
    if (row.timings.length === 0) throw cutShort(line, "the row has no time");
    return row;
  });
  if (decoded.length === 0) throw cutShort(end, `the test at line ${draft.line} has no results`);
  return {
    name: draft.name,
    line: draft.line,
    ranks: [...ranks.values()],
    redop: headings.includes("redop") ? leading.find((word) => /^[a-z]/.test(word)) ?? "" : null,
    rooted: leading.some((word) => /^\d+$/.test(word)),
    rows: decoded,
    outOfBounds: draft.outOfBounds,
    isFinished,
  };
}

const isTime = (heading: string) => heading.endsWith("time");

/** Where a row's first time stands. The `redop` column can be empty. */
function firstTime(headings: readonly string[], words: readonly string[]): number {
  const lacksRedop = headings.includes("redop") && !/^[a-z]/.test(words[3] ?? "");
  return headings.findIndex(isTime) - (lacksRedop ? 1 : 0);
}

function decodeRow(headings: readonly string[], [first = [], ...rest]: string[][]): Row {
  const groupSize = headings.findLastIndex(isTime) - headings.findIndex(isTime) || Infinity;
  const groups = [first.slice(firstTime(headings, first)), ...rest]
    .flatMap((words) => [words.slice(0, groupSize), words.slice(groupSize)]);
  const timings = groups.flatMap((words): Timing[] => {
    const [microseconds = NaN, algbw = NaN, busbw = NaN, last = NaN] = words.map(Number);
    if (!Number.isFinite(microseconds + algbw + busbw) || microseconds < 0) return [];
    // The old `error` column is the largest rounding error, not a count.
    const wrong = headings.includes("#wrong") && last > 0 && Number.isFinite(last) ? last : 0;
    return [{ microseconds, algbw, busbw, wrong }];
  });
  const [size = "", count = "", type = ""] = first;
  const whole = (text: string) => Math.min(Number(text), Number.MAX_SAFE_INTEGER);
  return { sizeBytes: whole(size), count: whole(count), type, timings: timings.slice(0, 2) };
}
