/** Recovers the bytes of arguments that are not UTF-8, for which `Deno.args` has U+FFFD. */
import { orInputError } from "../base/system_errors.ts";

const isAltered = (word: string) => word.includes("\ufffd");

/** The bytes that were given for `words`, which are the last operands of this process. */
export function bytesOfArguments(words: readonly string[]): Uint8Array[] {
  const encoder = new TextEncoder();
  if (!words.some(isAltered)) return words.map((word) => encoder.encode(word));
  const decoder = new TextDecoder();
  const originals = commandLine().filter((bytes) => isAltered(decoder.decode(bytes)))
    .slice(-words.filter(isAltered).length);
  return words.map((word) => {
    const original = isAltered(word) ? originals.shift() : undefined;
    return original ?? encoder.encode(word);
  });
}

function commandLine(): Uint8Array[] {
  const bytes = orInputError(
    "cannot pass on an argument that is not UTF-8: /proc/self/cmdline",
    () => Deno.readFileSync("/proc/self/cmdline"),
  );
  const words: Uint8Array[] = [];
  for (let start = 0, end; (end = bytes.indexOf(0, start)) >= 0; start = end + 1) {
    words.push(bytes.subarray(start, end));
  }
  return words;
}
