/** The tools that describe the host and no device: lscpu, numactl, uname and /proc/cpuinfo. */
import { cpuSet, parseCpuList } from "../../base/cpu_set.ts";
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts } from "../../model/source_facts.ts";
import type { NumaNode } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { cpuModelIn, fieldsOf } from "../snapshot/system.ts";
import { lastLine, matchesIn } from "../text.ts";

/** ACPI stores a NUMA distance in one byte. */
const MAX_DISTANCE = 255;

/** The first CPU's entry in /proc/cpuinfo ends within this many lines. */
const FIRST_CPU_LINES = 40;

const hostOnlyFacts = (name: string, facts: Partial<Facts>): Facts => ({
  sources: [{ name, status: "ok" }],
  functions: [],
  ...facts,
});

/** Only x86 has a `hypervisor` flag, so the answer is unknown for other CPUs. */
const isGuestByFlags = (flags: string | null) =>
  flags?.includes("sse") ? /\bhypervisor\b/.test(flags) : null;

function checkNodeCount(
  nodes: readonly NumaNode[],
  count: number | null,
  lines: readonly string[],
): void {
  enforce("NUMA nodes", nodes.length);
  if (nodes.length < (count ?? 0)) {
    throw cutShort(lastLine(lines), `it has ${nodes.length} of ${count} NUMA nodes`);
  }
}

export const LSCPU: Format = {
  name: "lscpu",
  madeBy: "lscpu",
  command: /^lscpu$/,
  topics: ["numa-nodes"],
  starts: (line) =>
    /^\s*(?:Architecture: +(?:x86|aarch|ppc)|Hypervisor vendor:|NUMA node\(s\):)/.test(line),
  decode(lines) {
    const field = fieldsOf(lines.join("\n"));
    const numaNodes = matchesIn(lines, /^\s*NUMA node(\d{1,4}) CPU\(s\):(.*)/)
      .map(([, id, cpus = ""]) => ({
        id: Number(id),
        cpus: parseCpuList(cpus),
        memoryBytes: null,
        distances: null,
      }));
    const count = parseCount(field("NUMA node(s)"));
    checkNodeCount(numaNodes, numaNodes.length > 0 ? count : null, lines);
    const host = {
      cpuModel: field("Model name")?.replace(/^Neoverse-/, "Arm Neoverse "),
      virtualized: field("Hypervisor vendor") !== null || isGuestByFlags(field("Flags")),
    };
    return hostOnlyFacts(LSCPU.name, { host, numaNodes, allNumaNodes: numaNodes.length === count });
  },
};

export const NUMACTL: Format = {
  name: "numactl",
  madeBy: "numactl -H",
  command: /^numactl (?:-H|--hardware)/,
  topics: ["numa-nodes"],
  uniqueKey: (line) => /available:/.exec(line)?.[0],
  starts: (line) => /^\s*available: \d+ nodes \(/.test(line),
  decode(lines) {
    const byNode = (pattern: RegExp) =>
      new Map(matchesIn(lines, pattern).map(([, id, text = ""]) => [Number(id), text]));
    const numbers = (text: string) => text.match(/\d+/g)?.map(Number) ?? [];
    const sizes = byNode(/^\s*node (\d{1,4}) size: (\d{1,9}) MB/);
    const distanceRows = byNode(/^\s*(\d{1,4}):([\d\s]+)$/);
    const numaNodes = [...byNode(/^\s*node (\d{1,4}) cpus:([\d\s]*)$/)].map(([id, text]) => {
      const cpus = cpuSet(numbers(text));
      const size = sizes.get(id);
      const row = distanceRows.get(id);
      enforce("CPUs", (cpus.at(-1) ?? 0) + 1);
      return {
        id,
        cpus,
        memoryBytes: size === undefined ? null : Number(size) * 2 ** 20,
        distances: row === undefined ? null : numbers(row).map((it) => Math.min(it, MAX_DISTANCE)),
      };
    });
    checkNodeCount(numaNodes, parseCount(/\d+/.exec(lines[0] ?? "")?.[0]), lines);
    return hostOnlyFacts(NUMACTL.name, { numaNodes, allNumaNodes: true });
  },
};

export const CPUINFO: Format = {
  name: "cpuinfo",
  madeBy: "cat /proc/cpuinfo",
  command: /^\/proc\/cpuinfo$/,
  topics: [],
  starts: (line, next) =>
    /^processor\s*: 0\s*$/.test(line) && /^(?:vendor_id|BogoMIPS|cpu)\s*:/.test(next),
  decode(lines) {
    const field = fieldsOf(lines.slice(0, FIRST_CPU_LINES).join("\n"));
    return hostOnlyFacts(CPUINFO.name, {
      host: { cpuModel: cpuModelIn(field), virtualized: isGuestByFlags(field("flags")) },
    });
  },
};

const UNAME_LINE = /^(?:uname: )?Linux ([\w.-]{1,255}) (\d\.\d\S{0,64}) #/;

/** nvidia-bug-report.sh prints the date on the line before uname's. */
const DATE_LINE = /^Date: (.{1,80})/;

export const UNAME: Format = {
  name: "uname",
  madeBy: "uname -a",
  command: /^uname\b/,
  topics: [],
  uniqueKey: (line) => UNAME_LINE.test(line) ? "uname" : undefined,
  starts: (line, next) => UNAME_LINE.test(DATE_LINE.test(line) ? next : line),
  decode(lines) {
    const [, name, kernel] = matchesIn(lines, UNAME_LINE)[0] ?? [];
    const statedTime = DATE_LINE.exec(lines[0] ?? "")?.[1];
    return hostOnlyFacts(UNAME.name, { host: { name, kernel }, statedTime });
  },
};
