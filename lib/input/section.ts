/** Some lines of an input that belong together. Containers cut a section into smaller ones. */
export interface Section {
  /** For messages: the file, and the part of it. */
  readonly origin: string;
  readonly host: string | null;
  /** What printed it; empty when that is unknown. */
  readonly command: string;
  readonly lines: readonly string[];
  /** Where each line stands in the file. */
  readonly lineNumbers: readonly number[];
}

export function slice(section: Section, start: number, end?: number): Section {
  const { lines, lineNumbers } = section;
  return { ...section, lines: lines.slice(start, end), lineNumbers: lineNumbers.slice(start, end) };
}

/** The lines of all, under the origin, host and command of the first. */
export function concatenate(first: Section, rest: readonly Section[]): Section {
  if (rest.length === 0) return first;
  const all = [first, ...rest];
  return {
    ...first,
    lines: all.flatMap(({ lines }) => lines),
    lineNumbers: all.flatMap(({ lineNumbers }) => lineNumbers),
  };
}
