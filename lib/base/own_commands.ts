/** The hidden first arguments with which `topo` starts itself again. */

/** The probe process, which loads a vendor library. */
export const PROBE_COMMAND = "__probe";

/** A process that reads a share of the files of `fleet` or `network`. */
export const SURVEY_COMMAND = "__survey";
