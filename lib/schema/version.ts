/** Adding a field keeps this version. Changing or removing a field needs a new one. */
export const SCHEMA_VERSION = 1;
