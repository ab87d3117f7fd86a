/** `nvidia-smi --query-gpu=… --format=csv`, with its header. */
import { cutShort, LineError } from "../../base/errors.ts";
import type { Facts } from "../../model/source_facts.ts";
import { cellsOf, delimiterOf } from "../csv.ts";
import type { Format } from "../format.ts";
import { countFaults, decodeQuery, type Fields, QUERY_TOPICS } from "./smi_query.ts";

/** Maps a column's name to its field's path in `nvidia-smi -q`, where the two differ. */
const PATHS: readonly (readonly [RegExp, string])[] = [
  [/^(?:gpu_)?name$/, "product_name"],
  [/^gpu_serial$/, "serial"],
  [/^(?:pci\.|gpu_)bus_id$/, "bus_id"],
  [/^pci\.device_id$/, "pci/device_id"],
  [/^memory\.total$/, "fb_memory_usage/total"],
  [/^pstate$/, "performance_state"],
  [/^mig\.mode\.current$/, "mig_mode/current"],
  [/^ecc\.mode\.current$/, "ecc_mode/current"],
  [/^pcie\.link\.gen\.(current|max)$/, "pcie_gen/$1"],
  [/^pcie\.link\.width\.(current|max)$/, "link_width/$1"],
  [/^ecc\.errors\.((?:un)?correct)ed\.volatile\.total$/, "ecc_errors/volatile/all_$1able"],
  [/^clocks_\w+_reasons\.(\w+)$/, "clocks_event_reasons/$1"],
  [/^remapped_rows\.pending$/, "remapped_rows/pending"],
  [/^remapped_rows\.failure$/, "remapped_rows/remapping_failure"],
  [/^enforced\.power\.limit$/, "power_readings/enforced_power_limit"],
  [/^fabric\.(state|status)$/, "fabric/$1"],
];

/** A name, and perhaps a unit: `power.draw [W]`. */
const COLUMN = /^(?:[a-z][\w. ]{0,80}(?:\[[^\[\]]{1,16}\])?)?$/i;
/** Columns that only nvidia-smi has, and that say which GPU a row is about or what it is. */
const GPU_COLUMN =
  /^(?:pci\.bus_id|gpu_bus_id|compute_cap|gpu_name|gpu_uuid|vbios_version|memory\.total)\b/i;
/** nvidia-smi's other columns. Without an index, their rows could be samples of one GPU. */
const READING_COLUMN =
  /^(?:(?:pci|pcie|ecc|mig|memory|power|enforced|fan|fabric|temperature|utilization|clocks\w*|remapped_rows|retired_pages)\.\w|(?:driver_version|pstate|persistence_mode)$)/i;
const GPU_VALUE = /NVIDIA|Tesla|Quadro|GeForce|GPU-/;
const SINGLE_COLUMN_VALUE = /^[\s"]*(?:\d|NVIDIA|Tesla|Quadro|GeForce|GPU-|\[N\/A|$)/;

/** A quick test that keeps most lines of a long log from being parsed as CSV. */
const KEY_WORD = /index|name|uuid|bus_id|compute_cap|vbios_version|memory\.total|pcie\.link/i;
const MAX_LINE = 8000;

/** A spreadsheet that did not split the lines saves each as one quoted cell. */
function rowReader(header: string): (line: string) => string[] | null {
  const delimiter = delimiterOf(header);
  const read = (line: string) => cellsOf(line.slice(0, MAX_LINE), delimiter);
  const isOneCell = header.includes(delimiter) && read(header)?.length === 1;
  return isOneCell ? (line) => read(read(line)?.[0] ?? line) : read;
}

function isHeader(line: string, next: string): boolean {
  if (line.length > MAX_LINE || !KEY_WORD.test(line)) return false;
  if (!line.split(/[,;\t"]/).every((piece) => COLUMN.test(piece.trim()))) return false;
  const names = rowReader(line)(line) ?? [];
  const has = (pattern: RegExp) => names.some((name) => pattern.test(name));
  if (has(/^pid$/)) return false;
  // nvidia-smi's help also has column names alone on a line, but a sentence follows each.
  if (names.length === 1 && !SINGLE_COLUMN_VALUE.test(next)) return false;
  if (has(GPU_COLUMN)) return true;
  if (has(/^(?:name|uuid)$/i) && GPU_VALUE.test(next)) return true;
  if (has(/^index$/i)) return has(READING_COLUMN);
  return has(/^pcie\.link\./i) && !has(/^timestamp$/i);
}

export const SMI_CSV: Format = {
  name: "nvidia-smi-csv",
  madeBy: "nvidia-smi --query-gpu=… --format=csv",
  topics: QUERY_TOPICS.filter((topic) => topic !== "gpu-details"),
  uniqueKey: (line, next) => isHeader(line, next) ? "header" : undefined,
  starts: isHeader,
  decode,
};

/**
 * A spreadsheet may add `.0` to a whole number, drop it, or write a decimal comma. `nounits` leaves
 * the units in the header.
 */
function valueOf(text: string, { path, unit }: { path: string; unit: string }): string {
  const cell = text.replace(/^(\d+),(\d\d?)\b/, "$1.$2");
  const integer = /^(\d+)(?:\.0+)?$/.exec(cell)?.[1];
  if (integer === undefined || path.endsWith("version")) return cell;
  if (path === "compute_cap") return `${integer}.0`;
  return unit === "mib" ? `${integer} MiB` : integer;
}

function decode(lines: readonly string[]): Facts {
  const readRow = rowReader(lines[0] ?? "");
  const columns = (readRow(lines[0] ?? "") ?? []).map((text) => {
    const [name = "", unit = ""] = text.toLowerCase().split(/ ?\[|\]/);
    const [pattern, path = name] = PATHS.find(([pattern]) => pattern.test(name)) ?? [];
    return { path: pattern ? name.replace(pattern, path) : name, unit };
  });
  const rows = new Map<string, Fields>();
  for (const [at, line] of lines.entries()) {
    const cells = readRow(line);
    if (line === lines[0] || cells?.every((cell) => /^[-=]*$/.test(cell))) continue;
    // Other text may follow the table, but a row that names a GPU must be whole.
    const isRow = GPU_VALUE.test(line) || /^[\s"]*\d[^,]*(?:,|$)/.test(line);
    if (!cells) {
      if (isRow) throw cutShort(at + 1, "a quote in the row is not closed");
      break;
    }
    if (cells.length === 1 && (columns.length > 1 || !isRow)) break;
    if (cells.length !== columns.length) {
      if (!isRow) break;
      throw cells.length < columns.length
        ? cutShort(at + 1, `the row has ${cells.length} of ${columns.length} cells`)
        : new LineError(
          at + 1,
          `the row has ${cells.length} cells, but the header ${columns.length}; put quotes around a value that holds the separator`,
        );
    }
    const fields: Fields = columns.map((
      column,
      index,
    ) => [column.path, valueOf(cells[index] ?? "", column)]);
    // Samples over time that name no GPU show each model, but not how many GPUs there are of it.
    const isSeries = columns.some(({ path }) => path === "timestamp");
    // With `--loop`, a GPU has many rows. The last of those with the most faults is kept.
    const gpu = fields.find(([path]) => /^(?:index|bus_id|(?:gpu_)?uuid)$/.test(path))?.[1] ??
      (isSeries ? Object.fromEntries(fields).product_name ?? "" : `row ${at}`);
    if (countFaults(fields) >= countFaults(rows.get(gpu) ?? [])) rows.set(gpu, fields);
  }
  const gpus = [...rows.values()].map((fields) => ({
    address: Object.fromEntries(fields).bus_id ?? "",
    fields,
  }));
  if (gpus.length === 0) throw cutShort(1, "the header has no rows");
  return decodeQuery(SMI_CSV.name, { host: gpus[0]?.fields ?? [], gpus });
}
