import { memoize, range } from "../base/lists.ts";
import type { Call, Probe, Value } from "./snapshot.ts";

/** Packs a call's arguments into one number. A call has at most four, each below 4,095. */
const keyOf = (args: readonly number[]) => args.reduce((key, arg) => key * 4096 + arg + 1, 0);

const NO_CALLS: readonly Call[] = [];

const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && Number(value) >= 0;

/**
 * The numbers among a call's outputs. All that topo asks for are counts, so an answer with a
 * negative or fractional number is discarded whole.
 */
export function countsIn(values: readonly Value[]): readonly number[] {
  if (values.every(isCount)) return values;
  const numbers = values.filter((value) => typeof value === "number");
  return numbers.every(isCount) ? numbers : [];
}

/** Looks up what a vendor library answered. Outputs count only when the call succeeded. */
export class Answers<Name extends string = string> {
  readonly #byName: Map<string, Call[]>;
  readonly #byInputs = memoize((name: string) =>
    Map.groupBy(this.#byName.get(name) ?? NO_CALLS, ([, args]) => keyOf(args))
  );
  #fieldCalls: Map<number | undefined, Call[]> | undefined;

  constructor({ calls }: Pick<Probe, "calls">) {
    this.#byName = Map.groupBy(calls, ([name]) => name);
  }

  wasAsked(name: Name): boolean {
    return this.#byName.has(name);
  }

  /** Every answer to a call that was made more than once, in order. */
  all(name: Name, ...args: number[]): readonly Call[] {
    return this.#byInputs(name).get(keyOf(args)) ?? NO_CALLS;
  }

  /** `null` when the call was never made, or never returned. */
  status(name: Name, ...args: number[]): number | null {
    return this.all(name, ...args)[0]?.[2] ?? null;
  }

  values(name: Name, ...args: number[]): readonly Value[] {
    const call = this.all(name, ...args)[0];
    return call?.[2] === 0 ? call[3] : [];
  }

  numbers(name: Name, ...args: number[]): readonly number[] {
    return countsIn(this.values(name, ...args));
  }

  number(name: Name, ...args: number[]): number | null {
    return this.numbers(name, ...args)[0] ?? null;
  }

  /**
   * The value of one NVML field for each scope, such as each link, from the call that covered it.
   */
  field(gpu: number, id: number): readonly (number | null)[] {
    const calls = this.#byName.get("nvmlDeviceGetFieldValues") ?? NO_CALLS;
    this.#fieldCalls ??= Map.groupBy(calls, ([, [gpu]]) => gpu);
    for (const call of this.#fieldCalls.get(gpu) ?? NO_CALLS) {
      const [, [, first = 0, scopes = 0, fields = 1], status, out] = call;
      if (status !== 0 || id < first || id >= first + fields || scopes > out.length) continue;
      // The outputs alternate between a status and a value.
      return range(scopes, (id - first) * scopes).map((at) => {
        const value = out[at * 2 + 1];
        return out[at * 2] === 0 && isCount(value) ? value : null;
      });
    }
    return [];
  }

  text(name: Name, ...args: number[]): string | null {
    const [value] = this.values(name, ...args);
    return typeof value === "string" && value !== "" ? value : null;
  }
}
