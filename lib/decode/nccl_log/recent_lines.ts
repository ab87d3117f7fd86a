/**
 * Most of a large log says again what was just said: each hop once for every channel, and each
 * setting once for every communicator.
 */

/** Two digits follow. */
const CHANNEL = "Channel ";

/** A remembered line keeps the text around it in memory, so all are forgotten after this much text. */
const MAX_CHARACTERS = 2 ** 22;

export class RecentLines {
  readonly #lines = new Set<string>();
  #characters = 0;

  /** Takes every line. `messageAt` is where its INFO message starts, or `null` if it has none. */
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
