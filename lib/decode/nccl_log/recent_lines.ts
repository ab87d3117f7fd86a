/**
 * Recognises repeated INFO lines, so that they need not be parsed. They are most of a large log:
 * NCCL prints each hop once for every channel, and each setting once for every communicator.
 */

/** The channel's two digits follow this word, and are left out of the comparison. */
const CHANNEL = "Channel ";

/**
 * A stored line keeps its chunk of the file in memory, so the set is cleared after this much text.
 */
const MAX_CHARACTERS = 2 ** 22;

export class RecentLines {
  readonly #lines = new Set<string>();
  #characters = 0;

  /** Call this for every line. `messageAt` is where its INFO message starts; `null` without one. */
  repeats(line: string, messageAt: number | null): boolean {
    if ((this.#characters += line.length) > MAX_CHARACTERS) this.clear();
    if (messageAt === null) return false;
    const key = line.startsWith(CHANNEL, messageAt)
      ? line.slice(0, messageAt) + line.slice(messageAt + CHANNEL.length + 2)
      : line;
    return this.#lines.size === this.#lines.add(key).size;
  }

  clear(): void {
    this.#lines.clear();
    this.#characters = 0;
  }
}
