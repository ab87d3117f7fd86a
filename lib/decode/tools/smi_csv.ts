/** `nvidia-smi --query-gpu=… --format=csv`, with its header. */
import { cutShort } from "../../base/errors.ts";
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

const HEADER =
  /^\s*[a-z][\w.]{1,80}(?: \[[\w%]+\])?(?:, ?[a-z][\w.]{1,80}(?: \[[\w%]+\])?){0,300}\s*$/;
const GPU_COLUMN =
  /\b(?:pci\.bus_id|gpu_bus_id|compute_cap|gpu_name|gpu_uuid|vbios_version|memory\.total)\b/;

export const SMI_CSV: Format = {
  name: "nvidia-smi-csv",
  madeBy: "nvidia-smi --query-gpu=… --format=csv",
  starts: (line, next) =>
    HEADER.test(line) && !/\bpid\b/.test(line) &&
    (GPU_COLUMN.test(line) ||
      (/\b(?:name|uuid)\b/.test(line) && /NVIDIA|Tesla|Quadro|GeForce|GPU-/.test(next))),
  decode,
};

function decode(lines: readonly string[]): Facts {
  const columns = (lines[0] ?? "").split(",").map((text) => {
    const [name = "", unit = ""] = text.trim().split(/ \[|\]/);
    const [pattern, path = name] = PATHS.find(([pattern]) => pattern.test(name)) ?? [];
    return { path: pattern ? name.replace(pattern, path) : name, unit };
  });
  const rows = new Map<string, Fields>();
  for (const [at, line] of lines.entries()) {
    if (at === 0 || line === lines[0] || line.trim() === "") continue;
    const cells = line.split(",").map((cell) => cell.trim());
    if (
      cells.length !== columns.length ||
      (cells.length === 1 && !/^(?:\d|NVIDIA|Tesla|Quadro|GeForce|GPU-)/.test(line.trim()))
    ) {
      if (lines.slice(at + 1).some((it) => it.trim()) || cells.length === 1) break;
      throw cutShort(at + 1, `the row has ${cells.length} of ${columns.length} cells`);
    }
    // `nounits` leaves the unit in the header alone.
    const fields = columns.map(({ path, unit }, column): [string, string] => {
      const cell = cells[column] ?? "";
      return [path, unit === "MiB" && /^\d+$/.test(cell) ? `${cell} MiB` : cell];
    });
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
