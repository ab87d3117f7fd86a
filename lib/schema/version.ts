/** Fields may be added under this number. Changing or removing one needs the next. */
export const SCHEMA_VERSION = 1;
