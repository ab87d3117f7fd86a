/** Reads a regular expression's source to find the words that a line must have to match it. */
import { minBy } from "./lists.ts";

/** Digits separate words, so `mlx5_core` is the words `mlx` and `_core`. */
export const WORD = /[A-Za-z_]{3,}/g;

const INNERMOST_GROUP = /\((\?:|\?<\w+>|\?)?([^()]*)\)([?*+{][\d,}?]*)?/g;
const GROUP_NUMBER = /<(\d+)>/g;
const WHOLE_WORD = /(?<=^| )[A-Za-z_]{3,}(?= |$)/g;

/**
 * Returns whole words of which every match has at least one, or `null` if the pattern has none.
 * There are several when they come from the alternatives of a `|`. The start and the end of the
 * pattern count as the edges of a word.
 *
 * Of the possible answers, this takes the one whose worst word has the lowest `costOf`, then the
 * one with the fewest words, then the one with the longest words.
 */
export function requiredWords(
  pattern: RegExp,
  costOf: (word: string) => number = () => 0,
): string[] | null {
  if (pattern.ignoreCase) return null;
  const { outline, groups } = outlineOf(pattern);

  /** `before` and `after` are the characters of the outline on each side of the alternatives. */
  function inAlternatives(alternatives: string, before: string, after: string): string[] | null {
    const words: string[] = [];
    for (const alternative of alternatives.split("|")) {
      const best = inSequence(before + alternative + after);
      if (!best) return null;
      words.push(...best);
    }
    return words;
  }

  function inSequence(sequence: string): string[] | undefined {
    const choices = (sequence.match(WHOLE_WORD) ?? []).map((word) => [word]);
    const edgeAt = (index: number) => sequence[index] === " " ? " " : "#";
    for (const { 0: mark, 1: number, index } of sequence.matchAll(GROUP_NUMBER)) {
      const group = groups[Number(number)] ?? "";
      const words = inAlternatives(group, edgeAt(index - 1), edgeAt(index + mark.length));
      if (words) choices.push(words);
    }
    return minBy(choices, (words) => [
      Math.max(...words.map(costOf)),
      words.length,
      -Math.min(...words.map(({ length }) => length)),
    ]);
  }

  return inAlternatives(outline, " ", " ");
}

/**
 * Reduces a pattern to its literal letters and its `|`. What can match only a character between
 * words becomes a space, and what may match a letter or nothing becomes `#`. A group that must
 * match exactly once becomes `<N>`, and `groups[N]` is the outline of its contents.
 */
function outlineOf({ source }: RegExp): { outline: string; groups: string[] } {
  let outline = source
    .replace(/\\[sdb]|\\[^A-Za-z]/g, " ")
    .replace(/\\.|\[[^\]]*\]|\./g, "#")
    .replace(/[^()?*+}](?:[?*]|\{[^}]*\})\??|[A-Za-z_#]\+\??/g, "#")
    // A `<` or `>` that is not around a group's name must not be taken for a group's number.
    .replace(/(\(\?<\w+>)|[<>]/g, (_, name) => name ?? " ");
  const groups: string[] = [];
  while (outline.includes("(")) {
    outline = outline.replace(INNERMOST_GROUP, (_, opening, contents, quantifier) => {
      const isLookaround = opening === "?";
      return isLookaround || quantifier ? "#" : `<${groups.push(withSpaces(contents)) - 1}>`;
    });
  }
  return { outline: withSpaces(outline), groups };
}

/** Turns literal digits and punctuation into spaces. */
const withSpaces = (outline: string) =>
  outline.replace(/(<\d+>)|[^A-Za-z_#|]/g, (_, groupNumber) => groupNumber ?? " ");
