/** `topo sol --format svg`: bandwidth by message size, with the ceiling and the typical range. */
import type { LoggedRun } from "../../analysis/collectives/grade_run.ts";
import { present, range, unique } from "../../base/lists.ts";
import { formatSize, round } from "../../base/units.ts";
import { element, type Markup } from "../markup.ts";
import { runTitle } from "../text/speed.ts";
import { COLOURS, label, page } from "./svg.ts";

const WIDTH = 760;
const PLOT = { left: 64, right: 728, top: 56, bottom: 376 };
const LEGEND_ROW = 20;

/** The Okabe-Ito palette, whose colours colour-blind readers can tell apart. */
const LINE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const BAND_COLOUR = "#e6f4ea";

export function plotSvg(runs: readonly LoggedRun[]): string {
  const powers = runs.flatMap(({ points }) => points.map(({ sizeBytes }) => Math.log2(sizeBytes)));
  const minPower = Math.floor(powers.reduce((a, b) => Math.min(a, b)));
  const powerRange = Math.max(1, Math.ceil(powers.reduce((a, b) => Math.max(a, b))) - minPower);
  const limits = present(runs.map(({ limit }) => limit));
  const peaks = unique(limits.map(({ peak }) => peak));
  const highest = Math.max(0.01, ...peaks, ...runs.map(({ best }) => best.busbw));
  const step = roundStep(highest / 5);
  const steps = Math.ceil(highest * 1.06 / step);
  const x = (power: number) =>
    round(PLOT.left + (power - minPower) / powerRange * (PLOT.right - PLOT.left), 1);
  const y = (rate: number) =>
    round(PLOT.bottom - rate / (steps * step) * (PLOT.bottom - PLOT.top), 1);
  const horizontalLine = (rate: number, style: Record<string, string>) =>
    element("line", { x1: PLOT.left, x2: PLOT.right, y1: y(rate), y2: y(rate), ...style });
  const caption = (text: string, top: number, fill = COLOURS.faint) =>
    label(text, PLOT.left + 6, top, 600, { anchor: "start", size: 11, fill });

  // One band would mislead for runs with different ceilings.
  const [low, high] = peaks.length === 1 ? limits[0]?.typical ?? [] : [];
  const band = low && high ? { top: y(high), bottom: y(low) } : null;
  const bandArea = band && element("rect", {
    x: PLOT.left,
    y: band.top,
    width: PLOT.right - PLOT.left,
    height: round(band.bottom - band.top, 1),
    fill: BAND_COLOUR,
  });
  const bandCaption = band &&
    caption("typical of healthy machines", (band.bottom + band.top) / 2 + 4, COLOURS.gpuLink);
  const powersPerTick = Math.ceil(powerRange / 10);
  const axes = [
    ...range(steps + 1).flatMap((at) => [
      horizontalLine(at * step, { stroke: at === 0 ? COLOURS.faint : "#e4e7eb" }),
      label(`${round(at * step, 3)}`, PLOT.left - 22, y(at * step) + 4, 48),
    ]),
    ...range(Math.floor(powerRange / powersPerTick) + 1).map((at) =>
      minPower + powerRange - at * powersPerTick
    )
      .map((power) => label(formatSize(2 ** power), x(power), PLOT.bottom + 18, 64)),
  ];
  const ceilings = peaks.flatMap((peak) => {
    const name = limits.find((it) => it.peak === peak)?.isBound ? "upper bound" : "ceiling";
    return [
      horizontalLine(peak, { stroke: COLOURS.ink, "stroke-dasharray": "6 4" }),
      caption(`${name} ${round(peak)} GB/s`, y(peak) - 5, COLOURS.ink),
    ];
  });
  const lines = runs.flatMap((run, at): Markup[] => {
    const colour = LINE_COLOURS[at % LINE_COLOURS.length];
    const dots = run.points.map((it) => ({ cx: x(Math.log2(it.sizeBytes)), cy: y(it.busbw) }));
    const row = PLOT.bottom + 48 + at * LEGEND_ROW;
    const points = dots.map(({ cx, cy }) => `${cx},${cy}`).join(" ");
    return [
      element("polyline", { points, fill: "none", stroke: colour, "stroke-width": 2 }),
      ...dots.map((dot) => element("circle", { ...dot, r: 3, fill: colour })),
      element("rect", { x: PLOT.left, y: row - 6, width: 18, height: 4, fill: colour }),
      label(`${run.file.slice(-40)}: ${runTitle(run)}`, PLOT.left + 26, row, 640, {
        anchor: "start",
        size: 11,
        fill: COLOURS.ink,
      }),
    ];
  });
  const title = "busbw in GB/s, by the size of the message";
  const heading = { anchor: "start", size: 15, bold: true, fill: COLOURS.ink } as const;
  const height = PLOT.bottom + 48 + runs.length * LEGEND_ROW;
  const content = present([
    label(title, PLOT.left, 32, WIDTH, heading),
    bandArea,
    ...axes,
    bandCaption,
    ...ceilings,
    ...lines,
  ]);
  return page(title, WIDTH, height, content);
}

/** Rounds up to the next of 1, 2, 5, 10, 20 and so on. */
function roundStep(step: number): number {
  const unit = 10 ** Math.floor(Math.log10(step));
  return unit * ([1, 2, 5].find((times) => times * unit >= step) ?? 10);
}
