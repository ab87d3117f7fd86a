/**
 * How much of a machine a command needs. `identity` is what each GPU is, `locality` adds where it
 * is, and `all` adds its links and its health.
 */
export type Depth = "identity" | "locality" | "all";
