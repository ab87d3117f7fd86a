/**
 * Keeps the text of small job logs. A pasted issue often has `nvidia-smi topo -m` or dmesg beside
 * the job's log, and those describe the machine.
 */
import { InputError } from "../base/errors.ts";
import { contentsOf, toNumberedLines } from "./contents.ts";
import type { Part } from "./part.ts";
import { UNKNOWN_SENDER } from "./section.ts";

/** A larger input is taken to be only a job's output, and is not searched for machines. */
const MAX_CHARACTERS = 2 ** 22;

export class PasteBuffer {
  readonly #files = new Map<string, string[]>();
  #size = 0;

  add(file: string, line: string): void {
    if (this.#size > MAX_CHARACTERS) return;
    this.#size += line.length + 1;
    if (this.#size > MAX_CHARACTERS) return this.#files.clear();
    const lines = this.#files.get(file);
    if (lines) lines.push(line);
    else this.#files.set(file, [line]);
  }

  /** Files that describe no machine are left out. That is normal for a log. */
  partsByFile(): { path: string; parts: readonly Part[] }[] {
    return [...this.#files].flatMap(([origin, texts]) => {
      const file = { ...UNKNOWN_SENDER, origin, command: "", lines: toNumberedLines(texts, 1) };
      try {
        return [{ path: origin, parts: contentsOf(file, ["parts"]).parts }];
      } catch (error) {
        if (error instanceof InputError) return [];
        throw error;
      }
    });
  }
}
