import { flatten, memoize, memoizeWeakly, range } from "../base/lists.ts";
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

/** The values of one call for fields, by id and scope. Each comes after a status of its own. */
const fieldsIn = memoizeWeakly(([, [, first = 0, scopes = 0, fields = 1], status, out]: Call) => {
  const count = status === 0 && scopes >= 1
    ? Math.min(fields, Math.floor(out.length / 2 / scopes))
    : 0;
  const valueAt = (at: number) => {
    const value = out[at * 2 + 1];
    return out[at * 2] === 0 && isCount(value) ? value : null;
  };
  return range(count).map((at) => [first + at, range(scopes, at * scopes).map(valueAt)] as const);
});

/** Looks up what a vendor library answered. Outputs count only when the call succeeded. */
export class Answers<Name extends string = string> {
  readonly #calls = new Map<string, Map<number, Call[]>>();
  readonly #fieldsOf: (gpu: number) => Map<number, readonly (number | null)[]>;

  constructor({ calls }: Probe) {
    const byName = Map.groupBy(calls, ([name]) => name);
    const byGpu = Map.groupBy(byName.get("nvmlDeviceGetFieldValues") ?? [], ([, [gpu]]) => gpu);
    // Of two answers for one field, the first counts.
    this.#fieldsOf = memoize((gpu) =>
      new Map(flatten((byGpu.get(gpu) ?? []).map(fieldsIn)).reverse())
    );
    byName.forEach((own, name) => this.#calls.set(name, Map.groupBy(own, ([, it]) => keyOf(it))));
  }

  wasAsked(name: Name): boolean {
    return this.#calls.has(name);
  }

  /** Every answer to a call that was made more than once, in order. */
  all(name: Name, ...args: number[]): readonly Call[] {
    return this.#calls.get(name)?.get(keyOf(args)) ?? NONE;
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
    return this.#fieldsOf(gpu).get(id) ?? [];
  }

  text(name: Name, ...args: number[]): string | null {
    const [value] = this.values(name, ...args);
    return typeof value === "string" && value !== "" ? value : null;
  }
}
