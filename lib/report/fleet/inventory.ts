/** The inventory as rows of text, and as CSV. */
import { printable } from "../printable.ts";
import type { FleetNode } from "./answer.ts";

const COLUMNS = [
  "kind",
  "name",
  "bus_id",
  "model",
  "serial",
  "part_number",
  "firmware",
  "slot",
  "module_id",
  "guid",
  "uuid",
] as const;

/** The heading, and a row for each part. New columns go last, since scripts read by position. */
export function inventoryRows(nodes: readonly FleetNode[]): string[][] {
  const rows = nodes.flatMap(({ name, health, inventory = [] }) =>
    inventory.map((part) =>
      [name, ...COLUMNS.map((column) => part[column]), health.verdict]
        .map((value) => printable(String(value ?? "")))
    )
  );
  return [["host", ...COLUMNS, "verdict"], ...rows];
}

export function inventoryCsv(nodes: readonly FleetNode[]): string {
  return inventoryRows(nodes).map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
function csvCell(value: string): string {
  const text = value.replace(/^\s*[=+@-]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
