import type { Line } from "../decode/line.ts";

/** What is known of the machine that a text came from. */
export interface Sender {
  /** A name that a tool for many hosts has put there, such as pdsh, or the number of srun's task. */
  readonly host: string | null;
  /** The name in the lines of a log. It may be an old name, or one made up for a ticket. */
  readonly loggedHost: string | null;
  /** A name that may be a host's or anything else's: that of a file, a folder or a container. */
  readonly tag: string | null;
}

export const UNKNOWN_SENDER: Sender = { host: null, loggedHost: null, tag: null };

/** Some lines of an input that belong together. Containers cut a section into smaller ones. */
export interface Section extends Sender {
  /** For messages: the file, and the part of it. */
  readonly origin: string;
  /** The file's path. That of a file in an archive continues the archive's own. */
  readonly path?: string;
  /** What printed it; empty when that is unknown. */
  readonly command: string;
  /** The line that gave the command. */
  readonly prompt?: Line;
  /** Its heading says that the command failed, or that the host was not reached. */
  readonly hasFailed?: boolean;
  /** A script wrote it on one machine, so it has no labels, prompts or wrapped lines. */
  readonly isVerbatim?: boolean;
  readonly lines: readonly Line[];
}

export function slice(section: Section, start: number, end?: number): Section {
  return { ...section, prompt: undefined, lines: section.lines.slice(start, end) };
}
