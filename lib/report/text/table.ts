/** A table that fits the terminal. A column without room is written below the rows instead. */
import { sortBy } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import { bold, definitions, type Line, pad, plainText, widthOf, wrap } from "./lines.ts";

export interface Column<Row> {
  readonly heading: string;
  /** `null` is unknown. A column that is unknown in every row is left out. */
  readonly cell: (row: Row) => Line | null;
  readonly align?: "right";
  /** Columns without a priority get room first, then the others, the highest priority first. */
  readonly priority?: number;
}

interface FilledColumn<Row> extends Column<Row> {
  readonly cells: readonly (Line | null)[];
  readonly size: number;
}

export const UNKNOWN = "--";
const COLUMN_GAP = 2;

/**
 * A cell that has no room is written below its own row. With `nameOf`, such cells are written after
 * the table instead, each value once, with the names of the rows that have it.
 */
export function table<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  width: number,
  nameOf?: (row: Row) => string,
): Line[] {
  const filled = columns.map((column) => fill(column, rows))
    .filter(({ cells }) => cells.some((cell) => cell !== null));
  if (filled.length === 0) return [];
  const shown = columnsThatFit(filled, width);
  const moved = filled.filter((column) => !shown.includes(column));

  const lineOf = (cellOf: (column: FilledColumn<Row>) => Line): Line =>
    shown.flatMap((column, at) => [
      " ".repeat(at === 0 ? 0 : COLUMN_GAP),
      ...pad(cellOf(column), column.size, column.align),
    ]);
  const headings = lineOf(({ heading }) => bold(heading));
  const rowLine = (at: number) => lineOf(({ cells }) => cells[at] ?? UNKNOWN);
  if (nameOf) {
    const names = rows.map(nameOf);
    const values = moved.map((it) => [bold(it.heading), valuesByName(it.cells, names)] as const);
    return [headings, ...rows.map((_, at) => rowLine(at)), ...definitions(values, width)];
  }
  const movedLines = (at: number) =>
    moved.flatMap(({ heading, cells }) => {
      const text = plainText(cells[at] ?? "");
      return text === "" ? [] : wrap(text, width, `  ${heading}: `, "dim");
    });
  return [headings, ...rows.flatMap((_, at) => [rowLine(at), ...movedLines(at)])];
}

function fill<Row>(column: Column<Row>, rows: readonly Row[]): FilledColumn<Row> {
  const cells = rows.map(column.cell);
  const size = cells.reduce(
    (widest: number, cell) => Math.max(widest, widthOf(cell ?? UNKNOWN)),
    column.heading.length,
  );
  return { ...column, cells, size };
}

function columnsThatFit<Row>(columns: readonly FilledColumn<Row>[], width: number) {
  const fitting = new Set<FilledColumn<Row>>();
  let room = width + COLUMN_GAP;
  for (const column of sortBy(columns, ({ priority = Infinity }) => [-priority])) {
    if (column.size + COLUMN_GAP > room) continue;
    room -= column.size + COLUMN_GAP;
    fitting.add(column);
  }
  return columns.filter((column) => fitting.has(column));
}

/** `GPU[0-3]: 0-55; GPU[4-7]: 56-111`. */
function valuesByName(cells: readonly (Line | null)[], names: readonly string[]): string {
  const namesByValue = Map.groupBy(names, (_, at) => plainText(cells[at] ?? UNKNOWN));
  return [...namesByValue].filter(([value]) => value !== "")
    .map(([value, owners]) => `${foldNames(owners)}: ${value}`).join("; ");
}
