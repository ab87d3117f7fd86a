/** The columns of `nvidia-smi topo -m` that give each GPU's CPUs and NUMA nodes. */
import { consecutiveRuns, parseCpuList } from "../../base/cpu_set.ts";
import { unique } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";

export const AFFINITIES = ["CPU Affinity", "NUMA Affinity", "GPU NUMA ID"];

const MAX_CPU_ENTRIES = 6;

/** Each GPU on Grace brings this many NUMA nodes without CPUs. */
const NODES_PER_GRACE_GPU = 8;

interface Row {
  /** In the order of `AFFINITIES`. */
  readonly affinities: readonly string[];
}

/**
 * A terminal can run the CPU list and the NUMA node together: `48-95,144-1911`. The last digit is
 * split off as the node if that gives all CPU ranges the same length.
 */
export function withNodeSplitFromCpus<T extends Row>(
  rows: readonly T[],
  isGpu: (row: T) => boolean,
): readonly T[] {
  const hasEqualRanges = (list: readonly T[]) => {
    const lengths = list.filter(isGpu).flatMap(({ affinities: [cpus = ""] }) =>
      /^[\d,-]+$/.test(cpus) && !/\d{5}/.test(cpus)
        ? consecutiveRuns(parseCpuList(cpus) ?? [NaN]).map(([a, b]) => b - a)
        : [NaN]
    );
    return unique(lengths).length === 1 && !lengths.includes(NaN);
  };
  const split = rows.map((row) => {
    const [cpus = "", ...rest] = row.affinities;
    const lacksNode = rest.length === 0 || (rest.length === 1 && rest[0] === "N/A");
    return lacksNode && /-\d{2,}$/.test(cpus)
      ? { ...row, affinities: [cpus.slice(0, -1), cpus.slice(-1), ...rest] }
      : row;
  });
  return !hasEqualRanges(rows) && hasEqualRanges(split) ? split : rows;
}

/** A row's affinity columns. Unknown ones are empty, and only tabs show which those are. */
export function affinitiesIn(line: string, cells: number, columns: number): string[] {
  const words = line.trim().split(/\s+/).slice(1 + cells);
  if (words.length === 0 || words.length >= columns) return words;
  const tabbed = line.trim().split("\t").slice(1 + cells).map((field) => field.trim());
  // nvidia-smi prints two tabs before the last column.
  if (tabbed.length > columns) return [...tabbed.slice(0, columns - 1), tabbed.at(-1) ?? ""];
  return words;
}

export function localityOf({ affinities: [cpus, nodes, memory] }: Row) {
  const memoryNode = parseCount(memory);
  const ids = parseCpuList(nodes ?? "") ?? [];
  // Grace lists its GPUs' nodes after the CPU's: `0,2-17`. Elsewhere a range means "no locality".
  const isOneNode = ids.length % NODES_PER_GRACE_GPU === 1 || memoryNode !== null;
  const numaNode = isOneNode ? ids[0] ?? null : null;
  const listed = cpus ? parseCpuList(cpus) : null;
  return cpus && listed && mayBeCut(cpus)
    ? { cpus: null, truncatedCpus: listed, numaNode, memoryNode }
    : { cpus: listed, numaNode, memoryNode };
}

/**
 * nvidia-smi silently cuts an interleaved list after six entries (`0,2,4,6,8,10`), or after fewer
 * if they fill the column's width.
 */
function mayBeCut(list: string): boolean {
  const entries = list.split(",").length;
  const fillsColumn = !list.includes("-") && list.length >= "CPU Affinity".length - 1;
  return entries === MAX_CPU_ENTRIES || (entries < MAX_CPU_ENTRIES && fillsColumn);
}
