/**
 * Reads environment variables, which may hold any bytes. On bytes that are not UTF-8,
 * `Deno.env.get` throws, and `Deno.env.toObject` panics even if the variable is of no interest.
 */
import { ThisProcess } from "../../ffi/process.ts";

/** Bytes that are not UTF-8 come back as U+FFFD. The variable itself stays as it is. */
export function variable(name: string): string | undefined {
  try {
    return Deno.env.get(name);
  } catch (error) {
    if (!(error instanceof Deno.errors.InvalidData)) throw error;
    return new ThisProcess().variable(name);
  }
}

/** An object that reads each variable on access. Its keys cannot be listed. */
export function environment(): Readonly<Record<string, string>> {
  return new Proxy({}, { get: (_, name) => variable(String(name)) });
}
