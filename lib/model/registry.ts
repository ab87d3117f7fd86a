import { type BusId, formatBusId } from "../base/bus_id.ts";

/**
 * Gives each PCI function a small number and a name, and looks both up in both directions.
 * Numbers follow bus order, so the order of discovery cannot change them.
 */
export class BusRegistry {
  readonly #ids: readonly BusId[];
  readonly #numbers: ReadonlyMap<BusId, number>;
  readonly #names = new Map<BusId, string>();
  readonly #byName = new Map<string, BusId>();

  constructor(ids: Iterable<BusId>) {
    this.#ids = [...new Set(ids)].sort((a, b) => a - b);
    this.#numbers = new Map(this.#ids.map((id, number) => [id, number]));
  }

  get size(): number {
    return this.#ids.length;
  }

  numberOf(id: BusId): number | null {
    return this.#numbers.get(id) ?? null;
  }

  idAt(number: number): BusId | null {
    return this.#ids[number] ?? null;
  }

  /** A function that was given no name goes by its bus id. */
  nameOf(id: BusId): string {
    return this.#names.get(id) ?? formatBusId(id);
  }

  /** Letter case does not matter. */
  idNamed(name: string): BusId | null {
    return this.#byName.get(name.toLowerCase()) ?? null;
  }

  /** A function's first name is its own; later ones are aliases. No name is given out twice. */
  addName(id: BusId, name: string): void {
    if (this.idNamed(name) !== null) return;
    this.#byName.set(name.toLowerCase(), id);
    if (!this.#names.has(id)) this.#names.set(id, name);
  }
}
