/** Moving strings and numbers across the C boundary. */

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export type Bytes = Uint8Array<ArrayBuffer>;

export function toCString(text: string): Bytes {
  return encoder.encode(`${text}\0`);
}

/** The text at `offset`, up to its NUL or to the end of a field of `length` bytes. */
export function fromCString(bytes: Uint8Array, offset = 0, length = bytes.length): string {
  const end = bytes.indexOf(0, offset);
  return decoder.decode(
    bytes.subarray(offset, Math.min(end < 0 ? bytes.length : end, offset + length)),
  );
}

/** A buffer for a C function to write into, and a view to read it by. */
export function scratch(size: number): { bytes: Bytes; view: DataView } {
  const buffer = new ArrayBuffer(size);
  return { bytes: new Uint8Array(buffer), view: new DataView(buffer) };
}

/** What a C function returned, and what it wrote through its pointers. */
export interface Answer {
  readonly status: number;
  readonly out: readonly (number | string)[];
}

/** A vendor library with its pointers hidden: numbers go in, and an `Answer` comes out. */
export type Library<Name extends string> = (name: Name, ...args: number[]) => Answer;

/** Declares a vendor function that returns a status. Any version of the library may lack it. */
export function returnsStatus<const Parameters extends readonly Deno.NativeType[]>(
  ...parameters: Parameters
): { parameters: Parameters; result: "i32"; optional: true } {
  return { parameters, result: "i32", optional: true };
}
