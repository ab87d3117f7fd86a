/** `nvidia-smi -q`, whose indentation says which heading a field is under. */
import type { Topic } from "../../base/evidence.ts";
import { enforce } from "../../base/limits.ts";
import type { Decoded, EvidenceLine, Format, Problem } from "../format.ts";
import { expandTabs, lastLine } from "../text.ts";
import { decodeQuery, isUnreadable, QUERY_TOPICS } from "./smi_query.ts";
import { levelWithoutIndent } from "./smi_query_levels.ts";

const BANNER = /^\s*=+NVSMI LOG=/;
const GPU_HEADING = /^\s*GPU ([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d)\s*$/i;

/** The sections about health, which people cut out with grep. */
const SECTION =
  /^\s*(?:ECC Errors|Volatile|Remapped Rows|Retired Pages|Clocks (?:Event|Throttle) Reasons|Fabric|(?:vGPU Software|GRID) Licensed Product)\s*$/i;

/** A heading, or a field with its value. A piece of a wrapped line or a pager's mark is neither. */
const ENTRY = /^\s*([A-Za-z][\w .()/-]{0,70}?)\s*(?::(.*))?$/;

/** Each level is indented by this much more. */
const INDENT = 4;

/** For each GPU. The decoded fields come before this many, and a list of processes can be long. */
const MAX_FIELDS = 2000;

const MAX_LINE = 300;

/** The fields about health: how the line looks, its topic, and the paths at which it is valid. */
const HEALTH_FIELDS: readonly (readonly [...EvidenceLine, path: RegExp])[] = [
  [
    /\b(?:Uncorrectable(?: Parity| SEC-DED| Error)?|Double Bit ECC|SRAM Threshold Exceeded|Remapping Failure Occurred|Pending Page Blacklist)(?: {2}| : | ?$)|\bPending\s+: (?:Yes|No)\b/,
    "gpu-memory",
    /(?:ecc_errors\/(?:volatile|aggregate)|^ecc_errors(?=\/\w+_repair_)|^remapped_rows|^retired_pages)\//,
  ],
  [/\bGPU Recovery Action(?: {2}| : )/, "gpu-recovery", /^gpu_recovery_action$/],
  [
    /\b(?:HW Thermal|Power Brake)(?: Slowdown)?(?: {2}| : | ?$)/,
    "gpu-clocks",
    /^clocks_\w+_reasons/,
  ],
  [/^\s*Current\s+: \d+x\s*$/, "pcie-links", /link_width\//],
  [/^\s*State\s*: (?:Completed|In Progress|Not Started)/, "fabric", /^fabric\//],
  [/\s: GPU (?:is lost|requires reset)/, "gpus", /./],
];

export const SMI_QUERY_TEXT: Format = {
  name: "nvidia-smi-q",
  madeBy: "nvidia-smi -q",
  topics: QUERY_TOPICS,
  starts: (line) =>
    BANNER.test(line) || /^\s*Attached GPUs\s+:/.test(line) || GPU_HEADING.test(line),
  keeps: SECTION,
  uniqueKey: (line) => BANNER.test(line) ? "banner" : GPU_HEADING.exec(line)?.[1],
  evidence: HEALTH_FIELDS.map(([pattern, topic]) => [pattern, topic]),
  decode,
};

export const SMI_QUERY_SECTIONS: Format = {
  ...SMI_QUERY_TEXT,
  starts: (line, next) => SECTION.test(line) && /^\s*(?:Volatile|\w[\w ]*\s: )/.test(next),
  uniqueKey: undefined,
  decode: decodeSections,
};

interface Field {
  readonly path: string;
  readonly value: string;
  /** Counted from 1. */
  readonly line: number;
}

function decode(given: readonly string[]): Decoded {
  const lines = given.map((line) => expandTabs(line.slice(0, MAX_LINE)));
  const starts = lines.flatMap((line, at) => GPU_HEADING.test(line) ? [at] : []);
  enforce("listed devices", starts.length);
  const gpus = starts.map((start, index) => ({
    address: GPU_HEADING.exec(lines[start] ?? "")?.[1] ?? "",
    fields: fieldsOfGpu(lines, start, starts[index + 1]),
  }));
  const host = lines.slice(0, starts[0]).map((line) => {
    const [, name = "", value = ""] = ENTRY.exec(line) ?? [];
    return [keyOf(name), value.trim()] as const;
  });
  const facts = decodeQuery(SMI_QUERY_TEXT.name, {
    host,
    gpus: gpus.map(({ address, fields }) => (
      { address, fields: pairsOf(fields) }
    )),
  });
  const problems = [
    ...unusedHealthFields(lines, gpus.flatMap(({ fields }) => fields)),
    ...missingEnd(gpus, lastLine(lines)),
  ];
  return { ...facts, problems };
}

const keyOf = (name: string) => name.toLowerCase().replace(/\W+/g, "_");
const indentOf = (line = "") => line.search(/\S/);

/** Decodes sections without their GPU headings. A repeated section belongs to the next GPU. */
function decodeSections(given: readonly string[]): Decoded {
  const lines = given.map((line) => expandTabs(line.slice(0, MAX_LINE)));
  const starts = lines.flatMap((line, at) =>
    SECTION.test(line) && !/ECC Errors/i.test(lines[at - 1] ?? "") ? [at] : []
  );
  enforce("listed devices", starts.length);
  const sections = starts.map((start, index) =>
    fieldsOfGpu(lines, start, starts[index + 1]).map((field) => ({
      ...field,
      path: field.path.replace(/^(?=volatile|aggregate)/, "ecc_errors/"),
    }))
  );
  const gpus: Field[][] = [];
  for (
    const sameSections of Map.groupBy(sections, ([heading]) => heading?.path.split("/")[0]).values()
  ) {
    sameSections.forEach((fields, gpu) => gpus[gpu] = [...gpus[gpu] ?? [], ...fields]);
  }
  const reason = "nothing says which GPUs these fields are of, so they are numbered in order";
  return {
    ...decodeQuery(SMI_QUERY_TEXT.name, {
      host: [],
      gpus: gpus.map((fields) => ({ address: "", fields: pairsOf(fields) })),
    }),
    problems: [
      { line: 1, topics: SMI_QUERY_TEXT.topics, reason },
      ...unusedHealthFields(lines, sections.flat()),
    ],
  };
}

const pairsOf = (fields: readonly Field[]) =>
  fields.map(({ path, value }) => [path, value] as const);

function fieldsOfGpu(lines: readonly string[], start: number, end?: number): Field[] {
  const body = lines.slice(start, end);
  const gpuIndent = indentOf(body[0]) - (SECTION.test(body[0] ?? "") ? INDENT : 0);
  const isIndented = body.some((line) => indentOf(line) >= indentOf(body[0]) + INDENT);
  const fields: Field[] = [];
  const headings: string[] = [];
  for (const [at, line] of body.entries()) {
    const [, name, value] = ENTRY.exec(line) ?? [];
    if (name === undefined || GPU_HEADING.test(line)) continue;
    const key = keyOf(name);
    const level = isIndented
      ? Math.round((indentOf(line) - gpuIndent) / INDENT)
      : levelWithoutIndent(key, value !== undefined, headings);
    if (level < 1) continue;
    const path = [...headings.slice(0, level - 1), key].join("/");
    // `HW Slowdown` has a value of its own, and fields below it too.
    if (isIndented || value === undefined) headings.splice(level - 1, Infinity, key);
    else headings.splice(level - 1);
    fields.push({ path, value: value?.trim() ?? "", line: start + at + 1 });
    if (fields.length === MAX_FIELDS) break;
  }
  return fields;
}

/** The health fields whose value cannot be read, or that have lost their heading or their GPU. */
function unusedHealthFields(lines: readonly string[], fields: readonly Field[]): Problem[] {
  const byLine = new Map(fields.map((field) => [field.line, field]));
  return lines.flatMap((text, at) => {
    const { path = "", value = "" } = byLine.get(at + 1) ?? {};
    const [, topic, validPath] = HEALTH_FIELDS.find(([pattern]) => pattern.test(text)) ?? [];
    if (topic && !validPath?.test(path)) return [{ line: at + 1, topics: [topic] }];
    const isHeading = byLine.get(at + 2)?.path.startsWith(`${path}/`);
    return !isHeading && isUnreadable([path, value])
      ? [{ line: at + 1, topics: [topicAt(path)] }]
      : [];
  });
}

function topicAt(path: string): Topic {
  if (path.startsWith("pci/")) return "pcie-errors";
  return HEALTH_FIELDS.find(([, , validPath]) => validPath.test(path))?.[1] ?? "gpus";
}

/**
 * Finds a report that was cut. Every driver prints the clocks after all the decoded fields except
 * the fabric's.
 */
function missingEnd(
  gpus: readonly { address: string; fields: Field[] }[],
  line: number,
): Problem[] {
  const has = (at: number, path: string) => gpus.at(at)?.fields.some((it) => it.path === path);
  const end = gpus.length > 1 && has(0, "processes") ? "processes" : "clocks";
  if (!has(0, "product_name") || !has(0, "pci") || has(-1, end)) return [];
  const reason = `the input is cut short: GPU ${gpus.at(-1)?.address} has no ${end}`;
  return [{ line, topics: SMI_QUERY_TEXT.topics, reason }];
}
