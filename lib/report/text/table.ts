import { minBy, sum } from "../../base/lists.ts";
import { bold, clip, type Line, spansOf, widthOf } from "./lines.ts";

export interface Column<Row> {
  readonly heading: string;
  /** `null` is unknown. A column that is unknown in every row is left out. */
  readonly cell: (row: Row) => Line | null;
  readonly align?: "right";
  /** On a narrow terminal, the columns that have this go, the lowest first. */
  readonly keep?: number;
  /** The cells may be cut to this width before any column goes. */
  readonly shrinksTo?: number;
}

export const UNKNOWN = "--";
const GAP = 2;

export function table<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  width: number,
): Line[] {
  let shown = columns.flatMap((column) => {
    const cells = rows.map(column.cell);
    if (cells.every((cell) => cell === null)) return [];
    const lines = [bold(column.heading), ...cells.map((cell) => cell ?? UNKNOWN)];
    const size = lines.reduce((size: number, line) => Math.max(size, widthOf(line)), 0);
    return [{ ...column, lines, size, least: Math.min(size, column.shrinksTo ?? size) }];
  });
  if (shown.length === 0) return [];

  const excess = (size: "size" | "least") => sum(shown.map((it) => it[size] + GAP)) - GAP - width;
  while (excess("least") > 0) {
    const victim = minBy(shown.filter(({ keep }) => keep), ({ keep = 0 }) => [keep]);
    if (!victim) break;
    shown = shown.filter((column) => column !== victim);
  }
  for (const column of shown) {
    column.size = Math.max(column.least, column.size - Math.max(0, excess("size")));
  }
  return [null, ...rows].map((_, at) => {
    const cells = shown.flatMap(({ lines, size, align }, position) => [
      " ".repeat(position === 0 ? 0 : GAP),
      ...pad(clip(lines[at] ?? "", size), size, align),
    ]);
    return clip(cells, width);
  });
}

export function pad(line: Line, width: number, align?: "right") {
  const space = " ".repeat(Math.max(0, width - widthOf(line)));
  return align ? [space, ...spansOf(line)] : [...spansOf(line), space];
}
