/** The output of nccl-tests as text, from version 2.0 on. Source: its src/common.cu and util.cu. */
import { parseBusId } from "../../base/bus_id.ts";
import { cutShort, NoAnswer } from "../../base/errors.ts";
import type { NcclRun, Rank, Row, Timing } from "../../model/nccl_run.ts";
import { findJson, parseJsonObject } from "../json.ts";
import { lastLine } from "../text.ts";
import { decodeNcclTestsJson } from "./nccl_tests_json.ts";

/** NCCL's own log lines, which can start in the middle of a row. */
const NCCL_LOG_LINE =
  /(?:[A-Za-z][\w.-]{0,252})?:\d+:\d+ \[\d+\] .{0,200}NCCL (?:INFO|WARN|TRACE).*/;
const RANK =
  /^#?\s*Rank\s+(\d{1,7})\s+(?:Group\s+(\d+))?.*?\bon\s+(.*?)\s*\bdevice\s+(\d+)\s+\[(\S*)\]\s*(.*)/;
const COMMAND = /(?:^|[\s/])([a-z_]{5,20}_perf)\w*(?:\s|$)/;
const FAILURE =
  /Test (?:NCCL |CUDA )?failure|Segmentation fault|exited on signal|DUE TO TIME LIMIT/;
const ROW_START = /^\d+\s+\d+\s+[a-z]\w*(?:\s|$)/;
/** A row with both its timings, which is enough to identify the columns without their headings. */
const WHOLE_ROW =
  /^\d+\s+\d+\s+[a-z]\w*(\s+[a-z]+)?(\s+-?\d+)?(?:\s+\d[\d.e+]*(?:\s+\d+\.\d+){2}\s+(\d[\d.e+-]*|N\/A)){2}$/;
const TIMING_START = /^\d[\d.e+]*\s+\d[\d.e+]*\s+\d[\d.e+]*(?:\s|$)/;

const MAX_LINE = 1000;
const MAX_QUOTED_FAILURE = 200;

interface RunDraft {
  name: string | null;
  line: number;
  maxBytes: number | null;
  failure: string | null;
  ranks: Map<number, Rank>;
  headings: string[];
  /** Each row in the pieces that NCCL's log lines have cut it into. */
  rows: { line: number; pieces: string[][] }[];
  outOfBounds: number;
  isFinished: boolean;
}

/** Returns no runs for a text that is not from nccl-tests. */
export function decodeNcclTests(lines: readonly string[]): NcclRun[] {
  const drafts = readDrafts(lines);
  if (drafts.length > 0) return drafts.map((draft) => finishRun(draft, lastLine(lines)));

  const text = lines.join("\n");
  if (/"nvbandwidth"\s*:/.test(text)) return [];
  const start = findJson(text);
  return start === null ? [] : decodeNcclTestsJson(parseJsonObject(text, start));
}

function readDrafts(lines: readonly string[]): RunDraft[] {
  const drafts: RunDraft[] = [];
  let command: string | null = null;
  lines.forEach((text, at) => {
    const line = text.slice(0, MAX_LINE).replace(NCCL_LOG_LINE, "").trim();
    const name = /^# Collective test starting: (\S+)/.exec(line)?.[1];
    const maxBytes = /^# nThread \d.* maxBytes (\d{1,15})/.exec(line)?.[1];
    const rank = RANK.exec(line);
    const isHeading = /^#?\s*size\s+count\s/.test(line);
    let draft = drafts.at(-1);
    const inferredHeadings = draft?.headings.length && !draft.isFinished
      ? null
      : headingsOfRow(line);
    // A run's preamble ends at its headings, so a line of a preamble after those starts a new run.
    const isPreambleLine = maxBytes || rank || isHeading || inferredHeadings;
    if (name || (isPreambleLine && (!draft || draft.headings.length > 0))) {
      const blank = { ranks: new Map(), headings: [], rows: [], outOfBounds: 0, isFinished: false };
      draft = { ...blank, name: name ?? command, line: at + 1, maxBytes: null, failure: null };
      drafts.push(draft);
      command = null;
    }
    if (!line.startsWith("# C") && (!draft || draft.headings.length > 0)) {
      command = COMMAND.exec(line)?.[1] ?? command;
    }
    if (!draft || draft.isFinished) return;
    if (inferredHeadings) draft.headings = inferredHeadings;
    if (maxBytes) draft.maxBytes = Number(maxBytes);
    if (FAILURE.test(line)) draft.failure ??= line.slice(0, MAX_QUOTED_FAILURE);

    const words = line.split(/\s+/);
    const footer = /^# Out of bounds values\s*:\s*(\d{1,15})/.exec(line);
    if (rank) {
      const [, number, group = 0, host = "", device, address = "", model = ""] = rank;
      draft.ranks.set(Number(number), {
        rank: Number(number),
        group: Number(group),
        host,
        device: Number(device),
        address,
        busId: parseBusId(address),
        model,
      });
    } else if (isHeading) draft.headings = words.slice(words.indexOf("size"));
    else if (footer) [draft.outOfBounds, draft.isFinished] = [Number(footer[1]), true];
    else if (draft.headings.length === 0) return;
    else if (ROW_START.test(line)) draft.rows.push({ line: at + 1, pieces: [words] });
    else if (TIMING_START.test(line)) draft.rows.at(-1)?.pieces.push(words);
  });
  return drafts;
}

function headingsOfRow(line: string): string[] | null {
  const [row, redop, root, last = ""] = WHOLE_ROW.exec(line) ?? [];
  if (!row) return null;
  const timing = ["time", "algbw", "busbw", /e[+-]/.test(last) ? "error" : "#wrong"];
  const optional = [...redop ? ["redop"] : [], ...root ? ["root"] : []];
  return ["size", "count", "type", ...optional, ...timing, ...timing];
}

function finishRun(draft: RunDraft, end: number): NcclRun {
  const { headings, rows, ranks, maxBytes, failure, isFinished } = draft;
  const redopAndRoot = rows[0]?.pieces[0]?.slice(3, firstTimeColumn(headings, rows[0].pieces[0])) ??
    [];
  const decoded = rows.flatMap(({ line, pieces }) => {
    const row = decodeRow(headings, pieces);
    if (row.timings.length === 0 && !failure) throw cutShort(line, "the row has no time");
    return row.timings.length > 0 ? [row] : [];
  });
  if (failure && decoded.length === 0) {
    throw new NoAnswer(
      `the test failed before its first result: ${failure}; \`topo explain\` looks for the cause`,
    );
  }
  if (decoded.length === 0) throw cutShort(end, `the test at line ${draft.line} has no results`);
  return {
    name: draft.name,
    line: draft.line,
    ranks: [...ranks.values()].sort((a, b) => a.rank - b.rank),
    maxBytes,
    failure,
    redop: headings.includes("redop")
      ? redopAndRoot.find((word) => /^[a-z]/.test(word)) ?? ""
      : null,
    rooted: redopAndRoot.some((word) => /^\d+$/.test(word)),
    rows: decoded,
    outOfBounds: draft.outOfBounds,
    isFinished,
  };
}

const isTime = (heading: string) => heading.endsWith("time");

/** The index of a row's first time. The `redop` column before it can be empty. */
function firstTimeColumn(headings: readonly string[], words: readonly string[]): number {
  const lacksRedop = headings.includes("redop") && !/^[a-z]/.test(words[3] ?? "");
  return headings.findIndex(isTime) - (lacksRedop ? 1 : 0);
}

function decodeRow(headings: readonly string[], [first = [], ...rest]: string[][]): Row {
  const groupSize = headings.findLastIndex(isTime) - headings.findIndex(isTime) || Infinity;
  const groups = [first.slice(firstTimeColumn(headings, first)), ...rest]
    .flatMap((words) => [words.slice(0, groupSize), words.slice(groupSize)]);
  const timings = groups.flatMap((words): Timing[] => {
    const [microseconds = NaN, algbw = NaN, busbw = NaN, last = NaN] = words.map(Number);
    if (!Number.isFinite(microseconds + algbw + busbw) || microseconds < 0) return [];
    // The old `error` column is the largest rounding error, not a count.
    const wrong = headings.includes("#wrong") && last > 0 && Number.isFinite(last) ? last : 0;
    return [{ microseconds, algbw, busbw, wrong }];
  });
  const [size = "", count = "", type = ""] = first;
  const integer = (text: string) => Math.min(Number(text), Number.MAX_SAFE_INTEGER);
  return { sizeBytes: integer(size), count: integer(count), type, timings: timings.slice(0, 2) };
}
