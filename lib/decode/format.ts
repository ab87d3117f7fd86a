/** The interface between the loader and the decoder of each text format. */
import type { Topic } from "../base/evidence.ts";
import type { Facts } from "../model/source_facts.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";

/** Describes a text format, without the code that decodes it. */
export interface FormatInfo {
  /** The format's name in the report's `sources`. */
  readonly name: string;
  /** The command that prints it, as the help shows it. */
  readonly madeBy: string;
  /** Matches the commands whose sections of a bug report or a sosreport are read as this format. */
  readonly command?: RegExp;
  /** The topics that it gives evidence on. If the text is damaged, no check of these can pass. */
  readonly topics: readonly Topic[];
}

/** A text format that `--from` reads. */
export interface Format extends FormatInfo {
  /**
   * Whether this format's text can begin at `line`. The text then runs up to the start of another
   * format, a shell prompt or a Markdown fence. `next` is the next line that is not blank, and
   * `command` is the command at the last prompt.
   */
  starts(line: string, next: string, command: string): boolean;
  /** A line that the text must also contain, for a format that other texts begin like. */
  readonly signature?: RegExp;
  /** Lines that continue this format's text, although another format could begin at them. */
  readonly keeps?: RegExp;
  /** Matches the commands whose empty output has a meaning. `decode` then gets no lines. */
  readonly whenEmpty?: RegExp;
  /**
   * Returns a key for a line that one run of the command prints only once, such as a device's
   * heading. A repeated key marks the start of another run.
   */
  uniqueKey?(line: string, next: string): string | undefined;
  /** Lines that matter for health. One found outside the format's text is reported as not read. */
  readonly evidence?: readonly EvidenceLine[];
  /** Gets the lines of one run of the command, on one host. */
  decode(lines: readonly string[], command: string): Decoded | Snapshot;
}

export type EvidenceLine = readonly [pattern: RegExp, topic: Topic];

export interface Decoded extends Facts {
  /** The lines that the decoder could not use. It used the others. */
  readonly problems?: readonly Problem[];
}

export interface Problem {
  /** Counted from 1, among the lines that the decoder was given. */
  readonly line: number;
  readonly topics: readonly Topic[];
  /** Without a reason, the line is quoted as not understood. */
  readonly reason?: string;
}
