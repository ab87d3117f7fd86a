import { range } from "../base/lists.ts";
import type { Call, Probe, Value } from "./snapshot.ts";

/** No call has more than four inputs, and none of them is as large as this. */
const keyOf = (args: readonly number[]) => args.reduce((key, arg) => key * 4096 + arg + 1, 0);

const NONE: readonly Call[] = [];

/** Looks up what a vendor library answered. Outputs count only when the call succeeded. */
export class Answers<Name extends string = string> {
  readonly #calls: Map<string, Map<number, Call[]>>;
  readonly #fields: Map<number | undefined, Call[]>;

  constructor({ calls }: Probe) {
    const byName = Map.groupBy(calls, ([name]) => name);
    this.#fields = Map.groupBy(byName.get("nvmlDeviceGetFieldValues") ?? [], ([, [gpu]]) => gpu);
    this.#calls = new Map(
      [...byName].map(([name, own]) => [name, Map.groupBy(own, ([, args]) => keyOf(args))]),
    );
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

  /** Every number that is asked for is a count. An answer with any other is not believed. */
  numbers(name: Name, ...args: number[]): number[] {
    const numbers = this.values(name, ...args).filter((value) => typeof value === "number");
    return numbers.every((number) => Number.isSafeInteger(number) && number >= 0) ? numbers : [];
  }

  number(name: Name, ...args: number[]): number | null {
    return this.numbers(name, ...args)[0] ?? null;
  }

  /** One of NVML's fields for each of its scopes, from whichever call asked for it. */
  field(gpu: number, id: number): (number | null)[] {
    for (
      const [, [, first = 0, scopes = 0, fields = 1], status, out] of this.#fields.get(gpu) ?? []
    ) {
      if (status !== 0 || id < first || id >= first + fields || scopes > out.length) continue;
      return range(scopes, (id - first) * scopes).map((at) => {
        const value = out[at * 2] === 0 ? out[at * 2 + 1] : null;
        return Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : null;
      });
    }
    return [];
  }

  text(name: Name, ...args: number[]): string | null {
    const [value] = this.values(name, ...args);
    return typeof value === "string" && value !== "" ? value : null;
  }
}
