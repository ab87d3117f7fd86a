/** `topo bench`. */
import type { CopyKind } from "../../base/copy.ts";
import { present, unique } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import { type GradedCopy, LOW_SHARE } from "../../analysis/copies.ts";
import { bold, type Line, sections, type Span, styled, wrap } from "./lines.ts";
import { table } from "./table.ts";

function figure(copy: GradedCopy | undefined): Span {
  if (!copy) return "";
  if (copy.gbytesPerSec === null) return styled("red", "failed");
  const percent = copy.percent === null ? "" : ` ${Math.round(copy.percent)}%`;
  const text = copy.gbytesPerSec.toFixed(copy.gbytesPerSec < 100 ? 1 : 0) + percent;
  return copy.isLow ? styled("red", `!${text}`) : text;
}

export function benchText(copies: readonly GradedCopy[], width: number): Line[] {
  const gpus = unique(copies.map(({ gpu }) => gpu));
  const find = (kind: CopyKind, gpu: string, peer: string | null = null) =>
    copies.find((copy) => copy.kind === kind && copy.gpu === gpu && copy.peer === peer);
  const grid = (title: string, columns: (readonly [string, (gpu: string) => Span])[]) => {
    const perBlock = Math.max(1, Math.floor((width - 6) / 11));
    const blocks = Map.groupBy(columns, (_, at) => Math.floor(at / perBlock));
    return [
      bold(title),
      ...[...blocks.values()].flatMap((block) =>
        table<string>(gpus, [
          { heading: "", cell: bold },
          ...block.map(([heading, cell]) => ({ heading, cell, align: "right" as const })),
        ], width)
      ),
    ];
  };
  const between = (title: string, kind: CopyKind) =>
    copies.some((copy) => copy.kind === kind)
      ? grid(title, gpus.map((peer) => [peer, (gpu) => figure(find(kind, gpu, peer))]))
      : [];
  const remarks = [...Map.groupBy(copies, (copy) => copy.problem ?? copy.note)]
    .map(([text, own]) => text && `${foldNames(own.map(({ gpu }) => gpu))}: ${text}.`);
  return sections(
    grid("Host memory", [
      ["to the GPU", (gpu) => figure(find("host-to-gpu", gpu))],
      ["from the GPU", (gpu) => figure(find("gpu-to-host", gpu))],
    ]),
    between("From row to column", "gpu-to-gpu"),
    between("Both ways at once, added up", "gpu-both-ways"),
    present([
      "GB/s, and the share of the route's ceiling.",
      copies.some(({ isLow }) => isLow) &&
      `! is below ${LOW_SHARE * 100}% of its siblings' median.`,
      ...remarks,
    ]).flatMap((text) => wrap(text, width, "", "dim")),
  );
}
