/**
 * How much of a machine a command needs. `identity` is what each GPU is, `locality` adds where it
 * is, `health` adds its links and its health, and `all` adds the NICs' serials, which are slow to
 * read.
 */
export type Depth = "identity" | "locality" | "health" | "all";

export const includesHealth = (depth: Depth): boolean => depth === "health" || depth === "all";
