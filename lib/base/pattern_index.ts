/** Finds the rows whose patterns match a line, at a cost that does not grow with the number of rows. */
import { requiredWords, WORD } from "./required_words.ts";

/** A word that is in more patterns than this, such as a driver's name, is a last choice as a key. */
const MAX_PATTERNS_PER_WORD = 4;

interface Entry<Row> {
  readonly row: Row;
  readonly position: number;
}

interface Index<Row> {
  readonly entriesByWord: ReadonlyMap<string, readonly Entry<Row>[]>;
  /** Matches each word that is a key of `entriesByWord`. V8 compiles the words into a tree. */
  readonly keyWord: RegExp;
}

/**
 * Files each row under words that its pattern requires, and tries only the rows under the words of
 * a line. The index is built for the first line, so a run without a log does not pay for it.
 */
export class PatternIndex<Row extends { readonly pattern: RegExp }> {
  readonly #rows: readonly Row[];
  #index?: Index<Row>;

  constructor(rows: readonly Row[]) {
    this.#rows = rows;
  }

  /** A quick test that most lines fail. */
  mayMatch(text: string): boolean {
    this.#index ??= buildIndex(this.#rows);
    return text.search(this.#index.keyWord) >= 0;
  }

  /** The rows that match, in the order of the table. */
  matches(text: string): { row: Row; match: RegExpExecArray }[] {
    const { entriesByWord, keyWord } = this.#index ??= buildIndex(this.#rows);
    const candidates = new Set<Entry<Row>>();
    for (const word of text.match(keyWord) ?? []) {
      entriesByWord.get(word)?.forEach((entry) => candidates.add(entry));
    }
    const matches = [];
    for (const { row } of [...candidates].sort((a, b) => a.position - b.position)) {
      const match = row.pattern.exec(text);
      if (match) matches.push({ row, match });
    }
    return matches;
  }
}

function buildIndex<Row extends { readonly pattern: RegExp }>(rows: readonly Row[]): Index<Row> {
  const patternCounts = new Map<string, number>();
  for (const { pattern } of rows) {
    for (const word of new Set(pattern.source.replace(/\\./g, " ").match(WORD))) {
      patternCounts.set(word, (patternCounts.get(word) ?? 0) + 1);
    }
  }
  const costOf = (word: string) => Math.max(patternCounts.get(word) ?? 0, MAX_PATTERNS_PER_WORD);

  const entriesByWord = new Map<string, Entry<Row>[]>();
  rows.forEach((row, position) => {
    const words = requiredWords(row.pattern, costOf);
    if (!words) throw new Error(`${row.pattern} requires no whole word, so it cannot be indexed`);
    const entry = { row, position };
    for (const word of words) entriesByWord.set(word, [...entriesByWord.get(word) ?? [], entry]);
  });
  const keys = [...entriesByWord.keys()].sort().join("|");
  return { entriesByWord, keyWord: RegExp(`(?<![A-Za-z_])(?:${keys})(?![A-Za-z_])`, "g") };
}

/** Puts the values of a pattern's named groups in the places that `{name}` marks. */
export function fillIn(
  template: string,
  values: Readonly<Record<string, string | undefined>>,
): string {
  return template.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "?");
}
