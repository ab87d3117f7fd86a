/**
 * topo's version. The file formats are versioned separately, in `lib/schema` and `lib/snapshot`.
 */
export const VERSION = "0.3.0";
