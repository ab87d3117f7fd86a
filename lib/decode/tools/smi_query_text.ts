/** `nvidia-smi -q`, whose indentation says which heading a field is under. */
import { cutShort, LineError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import type { Facts } from "../../model/facts.ts";
import type { Format } from "../format.ts";
import { expandTabs, lastLine } from "../text.ts";
import { decodeQuery } from "./smi_query.ts";

const GPU_HEADING = /^\s*GPU ([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d)\s*$/i;

/** No field that matters is deeper, and a list of processes can be long. */
const MAX_FIELDS = 2000;

export const SMI_QUERY_TEXT: Format = {
  name: "nvidia-smi-q",
  madeBy: "nvidia-smi -q",
  starts: (line) => /^\s*=+NVSMI LOG=|^\s*Attached GPUs\s+:/.test(line) || GPU_HEADING.test(line),
  decode,
};

type Field = [path: string, value: string];

function decode(lines: readonly string[]): Facts {
  const host: Field[] = [];
  const gpus: { address: string; fields: Field[]; indent: number; line: number }[] = [];
  let headings: { name: string; indent: number }[] = [];
  lines.forEach((raw, at) => {
    const line = expandTabs(raw.slice(0, 300));
    const indent = line.search(/\S/);
    if (indent < 0) return;
    const address = GPU_HEADING.exec(line)?.[1];
    if (address) {
      enforce("listed devices", gpus.push({ address, fields: [], indent, line: at + 1 }));
      headings = [];
      return;
    }
    const cut = line.indexOf(":");
    const name = (cut < 0 ? line : line.slice(0, cut)).trim().toLowerCase().replace(/\W+/g, "_");
    const gpu = gpus.at(-1);
    if (gpu?.fields.length === 0 && name === "product_name" && indent <= gpu.indent) {
      throw new LineError(
        at + 1,
        "the paste has lost its indentation; send the file itself, or `nvidia-smi -q -x`",
      );
    }
    headings = headings.filter((it) => it.indent < indent);
    const fields = gpu && indent > gpu.indent ? gpu.fields : host;
    const path = [...headings.map((it) => it.name), name].join("/");
    if (fields.length < MAX_FIELDS) fields.push([path, cut < 0 ? "" : line.slice(cut + 1).trim()]);
    // `HW Slowdown` has a value of its own, and fields below it too.
    headings.push({ name, indent });
  });

  const [first, last] = [gpus[0], gpus.at(-1)];
  const has = (fields: readonly Field[], path: string) => fields.some(([it]) => it === path);
  if (first && last && has(first.fields, "product_name") && has(first.fields, "pci")) {
    // Every driver's whole report goes on to the clocks, past all that is read here but the fabric.
    const end = has(first.fields, "processes") && first !== last ? "processes" : "clocks";
    if (!has(last.fields, end)) {
      throw cutShort(lastLine(lines), `GPU ${last.address} has no ${end}`);
    }
  }
  return decodeQuery(SMI_QUERY_TEXT.name, { host, gpus });
}
