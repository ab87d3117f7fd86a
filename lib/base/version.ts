/** The release. The formats have numbers of their own, in `lib/schema` and `lib/snapshot`. */
export const VERSION = "0.3.0";
