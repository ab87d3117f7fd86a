import { memoize, range } from "../base/lists.ts";
import type { Call, Probe, Value } from "./snapshot.ts";

/** No call has more than four inputs, and none of them is as large as this. */
const keyOf = (args: readonly number[]) => args.reduce((key, arg) => key * 4096 + arg + 1, 0);

const NONE: readonly Call[] = [];

const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && Number(value) >= 0;

/** Every number that is asked for is a count. An answer with any other is not believed. */
export function countsIn(values: readonly Value[]): readonly number[] {
  if (values.every(isCount)) return values;
  const numbers = values.filter((value) => typeof value === "number");
  return numbers.every(isCount) ? numbers : [];
}

/** Looks up what a vendor library answered. Outputs count only when the call succeeded. */
export class Answers<Name extends string = string> {
  readonly #byName: Map<string, Call[]>;
  readonly #byInputs = memoize((name: string) =>
    Map.groupBy(this.#byName.get(name) ?? NONE, ([, args]) => keyOf(args))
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
    return this.#byInputs(name).get(keyOf(args)) ?? NONE;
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

  /** One of NVML's fields for each of its scopes, from whichever call asked for it. */
  field(gpu: number, id: number): readonly (number | null)[] {
    const all = this.#byName.get("nvmlDeviceGetFieldValues") ?? NONE;
    this.#fieldCalls ??= Map.groupBy(all, ([, [gpu]]) => gpu);
    for (const call of this.#fieldCalls.get(gpu) ?? NONE) {
      const [, [, first = 0, scopes = 0, fields = 1], status, out] = call;
      if (status !== 0 || id < first || id >= first + fields || scopes > out.length) continue;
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
