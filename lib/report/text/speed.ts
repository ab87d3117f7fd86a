/** `topo sol` for a terminal: a collective's ceiling, the grade of a run, and a chart by size. */
import { present } from "../../base/lists.ts";
import { formatRate, formatSize, grouped, round } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import type { GradedRun, LoggedRun } from "../../analysis/collectives/grade_run.ts";
import { type Grade, grade, type Limit, minMicroseconds } from "../../analysis/collectives/sol.ts";
import { findingLines } from "../findings.ts";
import { bold, definitions, dim, type Line, sections, styled, wrap } from "./lines.ts";

type Row = readonly [term: Line, text: string];

/** The chart shows the largest sizes; the small ones measure latency. */
const CHART_ROWS = 12;

/** The columns that are kept for the size and the rate on either side of a bar. */
const CHART_MARGINS = 32;
const MIN_BAR_WIDTH = 10;
const MAX_BAR_WIDTH = 50;

const microseconds = (value: number) => `${grouped(round(value, value < 100 ? 2 : 0))} µs`;
const rateRange = ([low, high]: readonly [number, number]) =>
  `${round(low, 0)} to ${round(high, 0)} GB/s`;

export function runTitle(
  { collective, ranks, nodes }: Pick<GradedRun, "collective" | "ranks" | "nodes">,
): string {
  const where = (nodes ?? 1) > 1 ? ` in ${nodes} nodes` : "";
  return `${collective.name} on ${counted(ranks, "GPU")}${where}`;
}

function limitRows({ peak, bottleneck, typical, nvls, isBound }: Limit): Row[] {
  const ceiling = `${isBound ? "at most " : ""}${formatRate(peak)}`;
  return present<Row>([
    ["Ceiling", `${ceiling} busbw, one way (${round(peak * 2)} both ways)`],
    ["Bottleneck", bottleneck],
    typical &&
    ["Typical", `${rateRange(typical)} on healthy machines, with a ring and large messages`],
    nvls && [
      "NVLS",
      "the NVSwitches can do the adding, so less crosses the links than busbw assumes and it may " +
      `pass 100%: typically ${rateRange(nvls.typical)}, at most ${round(nvls.limit, 0)}`,
    ],
  ]);
}

function gradeRows(limit: Limit, bytes: number, time: number): Row[] {
  const graded = grade(limit, bytes, time);
  const { algbw, busbw, percent, isImpossible } = graded;
  const rates = `algbw ${formatRate(algbw)}, busbw ${formatRate(busbw)}`;
  const measured: Row = ["Measured", `${microseconds(time)}: ${rates}`];
  if (isImpossible) {
    const fastest = formatRate(limit.hardLimit);
    const text = `no algorithm passes ${fastest} busbw here; check the size, the time and the GPUs`;
    return [measured, [styled("red", "Impossible"), text]];
  }
  const share = `${limit.isBound ? "at least " : ""}${round(percent, 1)}%`;
  return [measured, [bold("Of the ceiling"), share + commentOnGrade(limit, graded)]];
}

function commentOnGrade({ peak, nvls }: Limit, { busbw, isBelowTypical }: Grade): string {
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
      `${microseconds(minMicroseconds(limit, bytes))} for ${formatSize(bytes)}, with a ring`,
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
    const isSlow = limit && grade(limit, best.sizeBytes, best.microseconds).isBelowTypical;
    return [
      [
        ...wrap(`${heading}, best at ${formatSize(best.sizeBytes)}`, width, "", "bold"),
        ...definitions(rows, width, "  "),
      ],
      chart(run, width),
      notesOf(run.notes, width),
      isSlow && run.causes?.length === 0
        ? wrap("NCCL's lines show no cause; run `topo check` on the nodes.", width)
        : findingLines(run.causes ?? [], width),
    ];
  }));
}

/** A bar of busbw for each size. Dots fill the rest of the way to the ceiling. */
function chart({ points, best, limit }: GradedRun, width: number): Line[] {
  const room = Math.max(MIN_BAR_WIDTH, Math.min(width - CHART_MARGINS, MAX_BAR_WIDTH));
  const fullScale = Math.max(best.busbw, limit?.peak ?? 0) || 1;
  const lengthOf = (rate: number) => Math.round(rate / fullScale * room);
  const ceilingLength = lengthOf(limit?.peak ?? 0);
  const first = Math.max(0, Math.min(points.indexOf(best), points.length - CHART_ROWS));
  return points.slice(first, first + CHART_ROWS).map((point) => {
    const length = lengthOf(point.busbw);
    return [
      `${formatSize(point.sizeBytes).padStart(11)} `,
      styled(point === best ? "green" : null, "█".repeat(length)),
      dim("·".repeat(Math.max(0, ceilingLength - length))),
      " ".repeat(room - Math.max(length, ceilingLength)),
      `${point.busbw.toFixed(1).padStart(8)} GB/s`,
    ];
  });
}
