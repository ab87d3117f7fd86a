/** `topo sol`. */
import { present } from "../../base/lists.ts";
import { formatRate, formatSize, grouped, round } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import type { GradedRun, LoggedRun } from "../../analysis/collectives/log.ts";
import {
  type Grade,
  grade,
  leastMicroseconds,
  type Limit,
} from "../../analysis/collectives/sol.ts";
import { findingLines } from "../findings.ts";
import { bold, definitions, dim, type Line, sections, styled, wrap } from "./lines.ts";

type Row = readonly [term: Line, text: string];

/** The chart shows the largest sizes; the small ones measure latency. */
const CHART_ROWS = 12;

const microseconds = (value: number) => `${grouped(round(value, value < 100 ? 2 : 0))} µs`;
const between = ([low, high]: readonly [number, number]) =>
  `${round(low, 0)} to ${round(high, 0)} GB/s`;

export function runTitle(
  { collective, ranks, nodes }: Pick<GradedRun, "collective" | "ranks" | "nodes">,
): string {
  return `${collective.name} on ${counted(ranks, "GPU")}${
    (nodes ?? 1) > 1 ? ` in ${nodes} nodes` : ""
  }`;
}

function limitRows({ peak, bottleneck, typical, nvls, isBound }: Limit): Row[] {
  return present<Row>([
    [
      "Ceiling",
      `${isBound ? "at most " : ""}${formatRate(peak)} busbw, one way (${
        round(peak * 2)
      } both ways)`,
    ],
    ["Bottleneck", bottleneck],
    typical &&
    ["Typical", `${between(typical)} on healthy machines, with a ring and large messages`],
    nvls && [
      "NVLS",
      "the NVSwitches can do the adding, so less crosses the links than busbw assumes and it may " +
      `pass 100%: typically ${between(nvls.typical)}, at most ${round(nvls.limit, 0)}`,
    ],
  ]);
}

function gradeRows(limit: Limit, bytes: number, time: number): Row[] {
  const graded = grade(limit, bytes, time);
  const { algbw, busbw, percent, isImpossible } = graded;
  const judgement: Row = isImpossible
    ? [
      styled("red", "Impossible"),
      `no algorithm passes ${
        formatRate(limit.hardLimit)
      } busbw here; check the size, the time and the GPUs`,
    ]
    : [
      bold("Of the ceiling"),
      `${limit.isBound ? "at least " : ""}${round(percent, 1)}%${comment(limit, graded)}`,
    ];
  return [[
    "Measured",
    `${microseconds(time)}: algbw ${formatRate(algbw)}, busbw ${formatRate(busbw)}`,
  ], judgement];
}

function comment({ peak, nvls }: Limit, { busbw, isBelowTypical }: Grade): string {
  if (busbw > peak) return `, which takes ${nvls ? "NVLS" : "more than one ring's links"}`;
  return isBelowTypical
    ? ", below what is typical; `topo explain` reads NCCL's log for the cause"
    : "";
}

export const notesOf = (notes: readonly string[], width: number) =>
  notes.flatMap((note) => wrap(`${note}.`, width, styled("yellow", "note ")));

export function solText(
  limit: Limit,
  bytes: number | null,
  time: number | null,
  width: number,
): Line[] {
  const rows = present<Row>([
    ...limitRows(limit),
    bytes !== null &&
    [
      "Least time",
      `${microseconds(leastMicroseconds(limit, bytes))} for ${formatSize(bytes)}, with a ring`,
    ],
    ...bytes !== null && time !== null ? gradeRows(limit, bytes, time) : [],
  ]);
  return sections(
    [
      ...wrap(runTitle(limit), width, "", "bold"),
      ...definitions(rows, width, "  "),
    ],
    notesOf(limit.notes, width),
  );
}

export function logText(runs: readonly LoggedRun[], width: number): Line[] {
  const hasSeveralFiles = runs.some(({ file }) => file !== runs[0]?.file);
  return sections(...runs.flatMap((run) => {
    const { limit, best } = run;
    const rows: Row[] = limit
      ? [...limitRows(limit), ...gradeRows(limit, best.sizeBytes, best.microseconds)]
      : [["Measured", `algbw ${formatRate(best.algbw)}, busbw ${formatRate(best.busbw)}`]];
    const heading = `${hasSeveralFiles ? `${run.file}: ` : ""}${runTitle(run)}`;
    return [
      [
        ...wrap(`${heading}, best at ${formatSize(best.sizeBytes)}`, width, "", "bold"),
        ...definitions(rows, width, "  "),
      ],
      chart(run, width),
      notesOf(run.notes, width),
      run.causes?.length === 0 && limit &&
        grade(limit, best.sizeBytes, best.microseconds).isBelowTypical
        ? wrap("NCCL's lines show no cause; run `topo check` on the nodes.", width)
        : findingLines(run.causes ?? [], width),
    ];
  }));
}

/** A bar of busbw for each size. The dots run on to the ceiling. */
function chart({ points, best, limit }: GradedRun, width: number): Line[] {
  const room = Math.max(10, Math.min(width - 32, 50));
  const cells = (rate: number) =>
    Math.round(rate / (Math.max(best.busbw, limit?.peak ?? 0) || 1) * room);
  const first = Math.max(0, Math.min(points.indexOf(best), points.length - CHART_ROWS));
  return points.slice(first, first + CHART_ROWS).map((point) => [
    `${formatSize(point.sizeBytes).padStart(11)} `,
    styled(point === best ? "green" : null, "█".repeat(cells(point.busbw))),
    dim("·".repeat(Math.max(0, cells(limit?.peak ?? 0) - cells(point.busbw)))),
    " ".repeat(room - Math.max(cells(point.busbw), cells(limit?.peak ?? 0))),
    `${point.busbw.toFixed(1).padStart(8)} GB/s`,
  ]);
}
