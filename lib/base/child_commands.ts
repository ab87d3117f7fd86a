/** The hidden subcommands that `topo` uses to start child processes of itself. */

/** The probe process, which loads a vendor library. */
export const PROBE_COMMAND = "__probe";

/** A worker process, which reads some of the files given to `fleet` or `network`. */
export const SURVEY_COMMAND = "__survey";
