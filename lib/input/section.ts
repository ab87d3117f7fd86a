import type { Line } from "../decode/line.ts";

/** What is known of the machine that a text came from. */
export interface Sender {
  /** The label that a parallel shell such as pdsh added, or an srun task number. */
  readonly host: string | null;
  /** The name in the lines of a log. It may be an old name, or one made up for a ticket. */
  readonly loggedHost: string | null;
  /** The name of a file, a folder or a container, which may or may not be a host's name. */
  readonly tag: string | null;
}

export const senderOf = ({ host, loggedHost, tag }: Sender): Sender => ({ host, loggedHost, tag });

export const UNKNOWN_SENDER: Sender = { host: null, loggedHost: null, tag: null };

/** Lines of an input that belong together. The code in `containers/` splits a section further. */
export interface Section extends Sender {
  /** For messages: the file, and the part of it. */
  readonly origin: string;
  /** The file's path. For a file in an archive, the archive's path comes first. */
  readonly path?: string;
  /** The command that printed the lines; empty when it is unknown. */
  readonly command: string;
  /** The prompt line that holds the command. */
  readonly prompt?: Line;
  /** The section's heading says that the command failed, or that the host was not reached. */
  readonly hasFailed?: boolean;
  /** A script saved the output on one machine, so it has no labels, prompts or wrapped lines. */
  readonly isVerbatim?: boolean;
  readonly lines: readonly Line[];
}

export function sliceSection(section: Section, start: number, end?: number): Section {
  return { ...section, prompt: undefined, lines: section.lines.slice(start, end) };
}
