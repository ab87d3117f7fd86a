import { InputError, messageOf } from "./errors.ts";

/** The operating system's error message, without the call and the path that Deno appends. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/ \(os error [^]*/, "").toLowerCase();
}

/** Runs `work`, and turns any error into an `InputError` that begins with `what`. */
export function orInputError<T>(what: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`${what}: ${causeOf(error)}`);
  }
}
