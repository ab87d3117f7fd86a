/** Bad arguments or unusable input. The message names the cause and the next step. Exit 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** A compressed file or an archive that is truncated or corrupt. */
export class DamagedFile extends InputError {}

/** The request is valid, but this machine lacks the facts to answer it. Exit 1. */
export class NoAnswer extends Error {
  override name = "NoAnswer";
}

/** An error at one line of an input, counted from 1. */
export class LineError extends InputError {
  constructor(readonly line: number, readonly problem: string) {
    super(`line ${line}: ${problem}`);
  }
}

export function cutShort(line: number, what: string): LineError {
  return new LineError(line, `the input is cut short: ${what}; save it again, whole`);
}

/** Runs `work`, and prefixes the message of any `InputError` with `place`. */
export async function within<T>(place: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof InputError) throw new InputError(`${place}: ${error.message}`);
    throw error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Quotes a value for a message, shortened so that a hostile file cannot flood the screen. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text);
}
