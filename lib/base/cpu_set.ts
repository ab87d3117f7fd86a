import { enforce } from "./limits.ts";

/** CPU numbers, ascending and without repeats. Lists of NUMA nodes have the same form. */
export type CpuSet = readonly number[];

export function cpuSet(cpus: Iterable<number>): CpuSet {
  return [...new Set(cpus)].sort((a, b) => a - b);
}

/** Parses the kernel's list form, `0-55,112-167`. An empty text is the empty set. */
export function parseCpuList(text: string): CpuSet | null {
  if (text.trim() === "") return [];
  const ranges: [number, number][] = [];
  for (const part of text.trim().split(",")) {
    const match = /^(\d+)(?:-(\d+))?$/.exec(part);
    if (!match) return null;
    const first = Number(match[1]);
    const last = Number(match[2] ?? match[1]);
    if (last < first) return null;
    enforce("CPUs", Math.max(last, ranges.length) + 1);
    ranges.push([first, last]);
  }
  const cpus: number[] = [];
  for (const [first, last] of ranges.sort((a, b) => a[0] - b[0])) {
    // Ranges may overlap.
    const firstNew = Math.max(first, (cpus.at(-1) ?? -1) + 1);
    for (let cpu = firstNew; cpu <= last; cpu++) cpus.push(cpu);
  }
  return cpus;
}

export function formatCpuList(cpus: CpuSet): string {
  return consecutiveRuns(cpus).map(([first, last]) => first === last ? first : `${first}-${last}`)
    .join(",");
}

/** Splits ascending numbers into runs of consecutive ones: 1, 2, 3, 7 gives [1, 3] and [7, 7]. */
export function consecutiveRuns(numbers: readonly number[]): [number, number][] {
  const runs: [number, number][] = [];
  for (const number of numbers) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  return runs;
}

/** The set bits of a mask given as 32-bit words, low word first. */
export function cpusFromWords(words: readonly number[]): CpuSet {
  const cpus: number[] = [];
  words.forEach((word, index) => {
    for (let bit = 0; word !== 0 && bit < 32; bit++) {
      if ((word >>> bit) & 1) cpus.push(index * 32 + bit);
    }
    enforce("CPUs", (cpus.at(-1) ?? 0) + 1);
  });
  return cpus;
}

export function cpusToWords(cpus: CpuSet): number[] {
  const words = new Uint32Array(((cpus.at(-1) ?? 0) >>> 5) + 1);
  for (const cpu of cpus) words[cpu >>> 5] = (words[cpu >>> 5] ?? 0) | (1 << (cpu & 31));
  return [...words];
}

/** Parses 32-bit hex words, high word first. hwloc adds `0x` and leaves zero words empty. */
export function parseCpuMask(text: string): CpuSet | null {
  const words = text.trim().split(",").reverse();
  if (text.trim() === "" || !words.every((word) => /^(?:0x)?[\da-f]{1,8}$|^$/i.test(word))) {
    return null;
  }
  return cpusFromWords(words.map((word) => parseInt(word || "0", 16)));
}

export function formatCpuMask(cpus: CpuSet): string {
  return cpusToWords(cpus).reverse().map((word) => word.toString(16).padStart(8, "0")).join(",");
}

export function intersect(a: CpuSet, b: CpuSet): CpuSet {
  let at = 0;
  return a.filter((cpu) => {
    while ((b[at] ?? Infinity) < cpu) at++;
    return b[at] === cpu;
  });
}
