/** `nvidia-smi --query-gpu=… --format=csv`, with its header. */
import { cutShort, LineError } from "../../base/errors.ts";
import type { Facts } from "../../model/facts.ts";
import type { Format } from "../format.ts";
import { decodeQuery, type Fields } from "./smi_query.ts";

/** Where each column stands in `nvidia-smi -q`, if not under its own name. */
const PATHS: readonly (readonly [RegExp, string])[] = [
  [/^(?:gpu_)?name$/, "product_name"],
  [/^gpu_serial$/, "serial"],
  [/^(?:pci\.|gpu_)bus_id$/, "bus_id"],
  [/^pci\.device_id$/, "pci/device_id"],
  [/^memory\.total$/, "fb_memory_usage/total"],
  [/^pstate$/, "performance_state"],
  [/^mig\.mode\.current$/, "mig_mode/current"],
  [/^pcie\.link\.gen\.(current|max)$/, "pcie_gen/$1"],
  [/^pcie\.link\.width\.(current|max)$/, "link_width/$1"],
  [/^ecc\.errors\.((?:un)?correct)ed\.volatile\.total$/, "ecc_errors/volatile/all_$1able"],
  [/^clocks_\w+_reasons\.(\w+)$/, "clocks_event_reasons/$1"],
  [/^remapped_rows\.pending$/, "remapped_rows/pending"],
  [/^remapped_rows\.failure$/, "remapped_rows/remapping_failure"],
  [/^enforced\.power\.limit$/, "power_readings/enforced_power_limit"],
  [/^fabric\.(state|status)$/, "fabric/$1"],
];

const COLUMN = /^(?:[a-z][\w. ]{0,80}(?:\[[\w%]+\])?)?$/i;
const GPU_COLUMN =
  /^(?:pci\.bus_id|gpu_bus_id|compute_cap|gpu_name|gpu_uuid|vbios_version|memory\.total)\b/i;
const GPU_VALUE = /NVIDIA|Tesla|Quadro|GeForce|GPU-/;

/** nvidia-smi writes commas, but a spreadsheet may save semicolons, tabs and quotes. */
const cellsOf = (line: string) =>
  line.split(/[,;\t]/).map((cell) => cell.replace(/^[\s"]+|[\s"]+$/g, ""));

function isHeader(line: string, next: string): boolean {
  if (
    line.length > 8000 || !/name|uuid|bus_id|compute_cap|vbios_version|memory\.total/i.test(line)
  ) return false;
  const names = cellsOf(line);
  return names.every((name) => COLUMN.test(name) && name !== "pid") &&
    names.some((name) =>
      GPU_COLUMN.test(name) || (/^(?:name|uuid)$/i.test(name) && GPU_VALUE.test(next))
    );
}

export const SMI_CSV: Format = {
  name: "nvidia-smi-csv",
  madeBy: "nvidia-smi --query-gpu=… --format=csv",
  starts: isHeader,
  decode,
};

/** A spreadsheet may add `.0` to a whole number, or drop it. `nounits` leaves units in the header. */
function valueOf(cell: string, { path, unit }: { path: string; unit: string }): string {
  const whole = /^(\d+)(?:\.0+)?$/.exec(cell)?.[1];
  if (whole === undefined || path.endsWith("version")) return cell;
  return path === "compute_cap" ? `${whole}.0` : unit === "mib" ? `${whole} MiB` : whole;
}

function decode(lines: readonly string[]): Facts {
  const columns = cellsOf(lines[0] ?? "").map((text) => {
    const [name = "", unit = ""] = text.toLowerCase().split(/ ?\[|\]/);
    const [pattern, path = name] = PATHS.find(([pattern]) => pattern.test(name)) ?? [];
    return { path: pattern ? name.replace(pattern, path) : name, unit };
  });
  const rows = new Map<string, Fields>();
  for (const [at, line] of lines.entries()) {
    const cells = cellsOf(line.slice(0, 8000));
    if (line === lines[0] || cells.every((cell) => /^[-=]*$/.test(cell))) continue;
    // Other text may follow the table, but a row that names a GPU must be whole.
    const isRow = GPU_VALUE.test(line) || /^[\s"]*\d[^,]*(?:,|$)/.test(line);
    if (cells.length === 1 && (columns.length > 1 || !isRow)) break;
    if (cells.length !== columns.length) {
      if (!isRow) break;
      throw cells.length < columns.length
        ? cutShort(at + 1, `the row has ${cells.length} of ${columns.length} cells`)
        : new LineError(
          at + 1,
          `the row has ${cells.length} cells, but the header ${columns.length}; a value may hold a comma, a semicolon or a tab`,
        );
    }
    const fields = columns.map((
      column,
      at,
    ): [string, string] => [column.path, valueOf(cells[at] ?? "", column)]);
    // With `--loop`, a GPU's last row counts.
    rows.set(
      fields.find(([path]) => /^(?:index|bus_id|(?:gpu_)?uuid)$/.test(path))?.[1] ?? `row ${at}`,
      fields,
    );
  }
  const gpus = [...rows.values()].map((fields) => ({
    address: Object.fromEntries(fields).bus_id ?? "",
    fields,
  }));
  if (gpus.length === 0) throw cutShort(1, "the header has no rows");
  return decodeQuery(SMI_CSV.name, { host: gpus[0]?.fields ?? [], gpus });
}
