/**
 * A piece of a string keeps the whole string in memory, and a copy does not. Slicing a joined string
 * makes V8 copy it, in a tenth of the time of `structuredClone`.
 */
export const copyOf = (text: string): string => ` ${text}`.slice(1);
