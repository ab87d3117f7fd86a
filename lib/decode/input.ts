/** Tells the kinds of input apart by their content. */
import { InputError } from "../base/errors.ts";
import { listed } from "../base/words.ts";
import type { Facts } from "../model/facts.ts";
import { readSnapshot } from "../snapshot/read.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { findJson, parseJsonObject } from "./json.ts";
import { linesOf, textOf, unlabel } from "./paste.ts";
import { decodeReport } from "./report.ts";
import { decodeHwloc } from "./tools/hwloc.ts";
import { decodeLspci, LSPCI_HEADING } from "./tools/lspci.ts";
import { decodeNcclXml } from "./tools/nccl_xml.ts";
import { decodeSmiNvlink, NVLINK_LINE } from "./tools/smi_nvlink.ts";
import { decodeSmiTopo, MATRIX_HEADING } from "./tools/smi_topo.ts";

/** A snapshot stays whole, since `capture` can save it again. */
export type Decoded = { readonly snapshot: Snapshot } | { readonly facts: readonly Facts[] };

/** Each with a line that only it has. A ticket may hold several, one after another. */
const FORMATS: readonly { telling: RegExp; decode: (lines: readonly string[]) => Facts }[] = [
  { telling: LSPCI_HEADING, decode: decodeLspci },
  { telling: /^\s*(?:<\?xml[^<]{0,200})?(?:<![^<]{0,200})?<topology[\s>]/, decode: decodeHwloc },
  { telling: /^\s*(?:<\?xml[^<]{0,200})?<system[\s>]/, decode: decodeNcclXml },
  { telling: MATRIX_HEADING, decode: decodeSmiTopo },
  { telling: NVLINK_LINE, decode: decodeSmiNvlink },
];

/** What people send by mistake, and what to ask them for. */
const LOOK_ALIKES: readonly (readonly [RegExp, string])[] = [
  [
    /^\s*-(?:\+-)?\[[\da-f]{4,8}:[\da-f]{2}\]-/,
    "this is `lspci -t`; run `sudo lspci -vvv` instead",
  ],
  [/^\s*\| NVIDIA-SMI |NVSMI LOG/, "this is plain `nvidia-smi`; run `nvidia-smi topo -m` instead"],
  [
    /^\s*GPU \d+: .{0,200}\(UUID/,
    "this lists GPUs but no links; run `nvidia-smi nvlink -s` instead",
  ],
  [/^\s*available: \d+ nodes/, "this is `numactl`, which shows no devices; run `topo capture`"],
  [/^\s*Machine \(/, "this is lstopo's text; run `lstopo --of xml` instead"],
  [/# nThread \d|# Using devices/, "this is an nccl-tests log; run `topo sol --log` on it"],
  [/^\s*<graphs[\s>]/, "this is NCCL's graph; set NCCL_TOPO_DUMP_FILE to get its topology"],
];

const JSON_LINE = /^\s*\{?\s*"(?:schema|snapshot)_version"/;

export function decodeInput(bytes: Uint8Array): Decoded {
  const text = textOf(bytes);
  // What topo wrote itself is nearly always untouched, and a fleet reads thousands of these.
  if (text.startsWith("{")) return decodeJson(text, 0);

  const isTelling = (line: string) =>
    JSON_LINE.test(line) || FORMATS.some(({ telling }) => telling.test(line));
  const lines = unlabel(linesOf(text), isTelling);
  const has = (pattern: RegExp) => lines.some((line) => pattern.test(line));
  const found = FORMATS.filter(({ telling }) => has(telling));
  if (found.length > 0) return { facts: found.map(({ decode }) => decode(lines)) };

  const cleaned = lines.join("\n");
  const start = findJson(cleaned);
  if (start !== null) return decodeJson(cleaned, start);
  const [, advice] = LOOK_ALIKES.find(([pattern]) => has(pattern)) ?? [];
  throw new InputError(advice ?? `not a format that topo reads; it takes ${ACCEPTED}`);
}

const ACCEPTED = listed([
  "a snapshot",
  "a report",
  "`lspci -vvv`",
  "hwloc XML",
  "NCCL XML",
  "`nvidia-smi topo -m`",
  "`nvidia-smi nvlink -s`",
], "or");

function decodeJson(text: string, start: number): Decoded {
  const json = parseJsonObject(text, start);
  const { snapshot_version, schema_version } = json;
  if (snapshot_version !== undefined) {
    return { snapshot: readSnapshot({ ...json, snapshot_version }) };
  }
  if ("devices" in json || (typeof schema_version === "number" && schema_version > 1)) {
    return { facts: [decodeReport({ ...json, schema_version })] };
  }
  throw new InputError("this JSON is neither a `topo capture` nor a `topo --json`");
}
