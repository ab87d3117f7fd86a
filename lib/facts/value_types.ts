/** The kinds of value that a plain fact can have. */
import { GIB, parseSize } from "../base/units.ts";
import { formatCapability, parseCapability } from "../catalog/cuda_targets.ts";

export type Scalar = string | number | boolean;

export interface ValueType<T extends Scalar> {
  /** The type in the JSON. A list of words is an enumeration. */
  readonly schema: "string" | "count" | "boolean" | readonly string[];
  /** Reads the value as a file or `nvidia-smi` spells it. */
  parse(text: string): T | null;
  /** Converts the number that NVML returns. */
  fromNumber?(number: number): T | null;
  /** Set when the JSON holds the value as text. `parse` must read that text back. */
  toJson?(value: T): string;
  /** Formats the value for text output. */
  format?(value: T): string;
  /** The fraction by which two values may differ and still count as equal. */
  readonly tolerance?: number;
}

export const text: ValueType<string> = { schema: "string", parse: (text) => text || null };

/** What makers leave in a field that they did not fill in, and what people mask a value with. */
const PLACEHOLDER = new RegExp(
  `^(?:${
    [
      /[\s\dX*?#._-]?|[\s0X*?#._-]*|F+|\xff+|1{4,}|0?1234567(?:8(?:90?)?)?(?:AB(?:CDEF)?)?/,
      /.*\bO\.?E\.?M\b.*|To be filled.*|Default(?: string)?|Not \w+|No[nt]e|N\/?A|Null/,
      /Un(?:known|defined|specified)|Empty|Invalid|TBD|<.*>|\[.*\]|Redacted|[A-Z]{2,3}-?1234567890\d*/,
      /(?:(?:System|Chassis|Base ?Board|Type\d - \w+) )?(?:Serial ?(?:Num(?:ber)?)?\d?|Manufacturer?|Product Name)/,
    ].map(({ source }) => source).join("|")
  })$`,
  "i",
);

/** A text that a maker writes into firmware, such as a serial number. A placeholder is unknown. */
export const firmwareText: ValueType<string> = {
  ...text,
  parse: (text) => PLACEHOLDER.test(text.trim()) ? null : text.trim(),
};

/** A whole number. A unit or a prefix, as in `700.00 W` or `P0`, is ignored. */
export const count: ValueType<number> = {
  schema: "count",
  parse(text) {
    const digits = /^P?(\d{1,15})(?:\.\d+)?(?: \w+)?$/.exec(text)?.[1];
    return digits === undefined ? null : Number(digits);
  },
  fromNumber: (number) => number,
};

/**
 * A memory size. It has a tolerance because firmware reserves a little more or less at each boot.
 */
export const bytes: ValueType<number> = {
  ...count,
  parse: (text) => parseSize(text) || null,
  format: (value) => `${Math.round(value / GIB)} GiB`,
  tolerance: 0.02,
};

export const flag: ValueType<boolean> = {
  schema: "boolean",
  parse(text) {
    if (/^(?:yes|true|active|enabled)$/i.test(text)) return true;
    return /^(?:no|false|not active|disabled)$/i.test(text) ? false : null;
  },
  fromNumber: (number) => number !== 0,
  format: (value) => value ? "on" : "off",
};

/** Major × 10 + minor. */
export const capability: ValueType<number> = {
  schema: "string",
  parse: parseCapability,
  toJson: formatCapability,
  format: formatCapability,
};

/** An enumeration. If NVML returns it as a number, list the words in the order of NVML's values. */
export function choice<const Word extends string>(...words: Word[]): ValueType<Word> {
  return {
    schema: words,
    parse: (text) => words.find((word) => word === text.toLowerCase().replaceAll(" ", "-")) ?? null,
    fromNumber: (number) => words[number] ?? null,
  };
}
