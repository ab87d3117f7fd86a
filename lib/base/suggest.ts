import { distance } from "fastest-levenshtein";
import { minBy } from "./lists.ts";

/** Ends a sentence about a mistyped word: `; did you mean "matrix"?`, or a full stop. */
export function didYouMean(typed: string, choices: readonly string[]): string {
  const cost = (choice: string) => distance(typed.toLowerCase(), choice.toLowerCase());
  const begun = (choice: string) => typed.length > 2 && choice.startsWith(typed);
  const nearest = minBy(choices, (choice) => [begun(choice) ? 0 : 1, cost(choice)]);
  if (nearest === undefined) return ".";
  const isClose = begun(nearest) || cost(nearest) <= Math.max(2, typed.length / 3);
  return isClose ? `; did you mean "${nearest}"?` : ".";
}
