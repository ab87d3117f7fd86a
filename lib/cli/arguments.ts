import { InputError, quote } from "../base/errors.ts";
import { parseCount, parseSize } from "../base/units.ts";
import { type Command, optionsOf } from "./table.ts";

/** A parsed command line. Each getter returns `null` for an option that was not given. */
export class Arguments {
  readonly command: Command;
  readonly operands: readonly string[];
  readonly #options: ReadonlyMap<string, readonly string[]>;

  constructor(
    command: Command,
    operands: readonly string[],
    options: ReadonlyMap<string, readonly string[]>,
  ) {
    this.command = command;
    this.operands = operands;
    this.#options = options;
  }

  get listsDemos(): boolean {
    return this.text("demo") === "list";
  }

  /** Whether the command reads the machine that it runs on, rather than a file or a demo. */
  get isLive(): boolean {
    return this.command.readsMachine && !this.has("from") && !this.has("demo");
  }

  /** The files and folders that the command line names for reading. */
  get inputPaths(): string[] {
    const options = optionsOf(this.command).filter(({ isInput }) => isInput);
    const operands = this.command.operands?.isInput ? this.operands : [];
    return [...operands, ...options.flatMap(({ name }) => this.all(name))];
  }

  has(name: string): boolean {
    return this.#options.has(name);
  }

  all(name: string): readonly string[] {
    return this.#options.get(name) ?? [];
  }

  text(name: string): string | null {
    return this.all(name)[0] ?? null;
  }

  /** `parse` returns `null` for a bad value. The error then says that it is not `expected`. */
  parsed<T>(name: string, expected: string, parse: (text: string) => T | null): T | null {
    const text = this.text(name);
    const value = text === null ? null : parse(text);
    if (text !== null && value === null) {
      throw new InputError(`--${name} ${quote(text)} is not ${expected}`);
    }
    return value;
  }

  count(name: string, least = 1, most = 1_000_000): number | null {
    return this.parsed(name, `a whole number from ${least} to ${most}`, (text) => {
      const count = parseCount(text);
      return count !== null && count >= least && count <= most ? count : null;
    });
  }

  /** The upper bound keeps a number of seconds within the range of a timer. */
  positiveNumber(name: string): number | null {
    return this.parsed(name, "a number above 0 and below 1000000", (text) => {
      const isDecimal = /^\d{0,6}(?:\.\d*)?$/.test(text);
      return isDecimal && Number(text) > 0 ? Number(text) : null;
    });
  }

  bytes(name: string): number | null {
    return this.parsed(name, "a size such as 256M or 1G", (text) => {
      const bytes = parseSize(text);
      return bytes && Number.isSafeInteger(bytes) ? bytes : null;
    });
  }

  /** Refuses a command line that has `name` together with one of the others. */
  refuseTogether(name: string, ...others: string[]): void {
    const other = this.has(name) && others.find((other) => this.has(other));
    if (other) {
      throw new InputError(`--${name} and --${other} do not go together; give one of them`);
    }
  }
}
