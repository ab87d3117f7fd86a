/** The inputs of a merge, and the gap that records a conflict between two of them. */
import type { Facts, FunctionFacts, GapFacts, Ref } from "../model/source_facts.ts";

/** One snapshot, report or tool's output. The sources within it never conflict. */
export interface Input {
  /** For messages: the file, and the part of it. */
  readonly name: string;
  /** An input with a lower rank is trusted more. */
  readonly rank: number;
  readonly facts: readonly Facts[];
}

/** A value, with the input that reports it. */
export interface Claim<T = FunctionFacts> {
  readonly input: Input;
  readonly value: T;
}

export function conflict(
  subject: Ref,
  field: string,
  first: Claim<unknown>,
  second: Claim<unknown>,
): GapFacts {
  const reason = `the inputs disagree: ${first.input.name} says ${first.value}, ` +
    `but ${second.input.name} says ${second.value}`;
  return { subject, field, reason, conflict: true };
}
