import { InputError, messageOf } from "./errors.ts";

/** The system's own words, without the call and the path that Deno adds to them. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/ \(os error [^]*/, "").toLowerCase();
}

/** Runs `work`, and blames the input for any error that the system gives. */
export function orInputError<T>(what: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`${what}: ${causeOf(error)}`);
  }
}
