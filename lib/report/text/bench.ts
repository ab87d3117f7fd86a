/** `topo bench`, and the benchmarks of copies that `topo sol --log` reads. */
import type { CopyKind } from "../../base/copy_result.ts";
import { present, unique } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import { type GradedCopy, LOW_SHARE } from "../../analysis/copies.ts";
import type { GradedCopyRun } from "../../analysis/copy_log.ts";
import { bold, type Line, sections, type Span, styled, wrap } from "./lines.ts";
import { notesOf } from "./speed.ts";
import { table } from "./table.ts";

/** The widths of the column of GPU names and of a column of figures, with their gaps. */
const NAME_WIDTH = 6;
const FIGURE_WIDTH = 11;

function figure(copy: GradedCopy | undefined): Span {
  if (!copy) return "";
  if (copy.gbytesPerSec === null) return styled("red", "failed");
  const percent = copy.percent === null ? "" : ` ${Math.round(copy.percent)}%`;
  const text = copy.gbytesPerSec.toFixed(copy.gbytesPerSec < 100 ? 1 : 0) + percent;
  return copy.isLow ? styled("red", `!${text}`) : text;
}

/** A table for each kind of copy that there is. `title` is put before each table's subject. */
function grids(copies: readonly GradedCopy[], width: number, title?: string): Line[] {
  const gpus = unique(copies.flatMap(({ gpu, peer }) => present([gpu, peer])))
    .sort((a, b) => a.length - b.length || a.localeCompare(b));
  const byEnds = new Map(copies.map((copy) => [`${copy.kind} ${copy.gpu} ${copy.peer}`, copy]));
  const find = (kind: CopyKind, gpu: string, peer: string | null = null) =>
    byEnds.get(`${kind} ${gpu} ${peer}`);
  const has = (kind: CopyKind) => copies.some((copy) => copy.kind === kind);
  const grid = (subject: string, columns: (readonly [string, (gpu: string) => Span])[]) => {
    const perBlock = Math.max(1, Math.floor((width - NAME_WIDTH) / FIGURE_WIDTH));
    const blocks = Map.groupBy(columns, (_, at) => Math.floor(at / perBlock));
    return [
      ...wrap(title ? `${title}: ${subject.toLowerCase()}` : subject, width, "", "bold"),
      ...[...blocks.values()].flatMap((block) =>
        table<string>(gpus, [
          { heading: "", cell: bold },
          ...block.map(([heading, cell]) => ({ heading, cell, align: "right" as const })),
        ], width)
      ),
    ];
  };
  const between = (subject: string, kind: CopyKind) =>
    has(kind)
      ? grid(subject, gpus.map((peer) => [peer, (gpu) => figure(find(kind, gpu, peer))]))
      : [];
  const withHost = ([["to the GPU", "host-to-gpu"], ["from the GPU", "gpu-to-host"]] as const)
    .filter(([, kind]) => has(kind));
  return sections(
    withHost.length > 0
      ? grid(
        "Host memory",
        withHost.map(([heading, kind]) => [heading, (gpu) => figure(find(kind, gpu))]),
      )
      : [],
    between("From row to column", "gpu-to-gpu"),
    between("Both ways at once, added up", "gpu-both-ways"),
  );
}

export function benchText(copies: readonly GradedCopy[], width: number): Line[] {
  return sections(grids(copies, width), legend(copies, width));
}

export function copyRunText({ tool, file, matrices, notes }: GradedCopyRun, width: number): Line[] {
  return sections(
    wrap(`${file}: ${tool}`, width, "", "bold"),
    ...matrices.map(({ name, copies }) => grids(copies, width, name)),
    legend(matrices.flatMap(({ copies }) => copies), width),
    notesOf(notes, width),
  );
}

function legend(copies: readonly GradedCopy[], width: number): Line[] {
  const remarks = [...Map.groupBy(copies, (copy) => copy.problem ?? copy.note)]
    .map(([text, group]) => text && `${foldNames(group.map(({ gpu }) => gpu))}: ${text}.`);
  return present([
    "GB/s, and the share of the route's ceiling.",
    copies.some(({ isLow }) => isLow) &&
    `! is below ${LOW_SHARE * 100}% of its siblings' median.`,
    ...remarks,
  ]).flatMap((text) => wrap(text, width, "", "dim"));
}
