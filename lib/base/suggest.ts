import { distance } from "fastest-levenshtein";
import { minBy } from "./lists.ts";

/** Ends a sentence about a mistyped word: `; did you mean "matrix"?`, or a full stop. */
export function didYouMean(typed: string, choices: readonly string[]): string {
  const editsTo = (choice: string) => distance(typed.toLowerCase(), choice.toLowerCase());
  const startsWithTyped = (choice: string) => typed.length > 2 && choice.startsWith(typed);
  const nearest = minBy(choices, (choice) => [startsWithTyped(choice) ? 0 : 1, editsTo(choice)]);
  if (nearest === undefined) return ".";
  const isClose = startsWithTyped(nearest) || editsTo(nearest) <= Math.max(2, typed.length / 3);
  return isClose ? `; did you mean "${nearest}"?` : ".";
}
