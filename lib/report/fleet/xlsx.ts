/**
 * The inventory as a workbook. The library zips with `fflate`, which deno.json maps to its browser
 * build for the bundler, because its build for Node calls `require`.
 */
import writeXlsxFile from "write-excel-file/node";
import type { FleetNode } from "./answer.ts";
import { inventoryRows } from "./inventory.ts";

/** The number format that keeps a cell text when somebody edits it. */
const TEXT_FORMAT = "@";

/** In characters. A GPU's UUID has 40. */
const MAX_COLUMN_WIDTH = 44;

export function inventoryXlsx(nodes: readonly FleetNode[]): Promise<Uint8Array> {
  const rows = inventoryRows(nodes);
  const columns = rows[0]?.map((_, at) => {
    const longest = rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0);
    return { width: Math.min(longest, MAX_COLUMN_WIDTH) + 3 };
  });
  const cells = rows.map((row, at) =>
    row.map((text) => ({
      type: String,
      value: escaped(text),
      format: TEXT_FORMAT,
      fontWeight: at === 0 ? "bold" as const : undefined,
    }))
  );
  return writeXlsxFile(cells, { sheet: "Parts", columns, stickyRowsCount: 1 }).toBuffer();
}

function escaped(text: string): string {
  // The library looks strings up in a plain object, so one such as "constructor" would match an
  // inherited property. A trailing NUL prevents that, and the library drops it on writing.
  if (text in Object.prototype) return `${text}\0`;
  // A spreadsheet reads `_x0041_` as `A`, unless its first underscore is escaped in the same way.
  return text.replace(/_(?=x[\da-f]{4}_)/gi, "_x005F_");
}
