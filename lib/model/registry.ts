import type { BusId } from "../base/bus_id.ts";

/** Finds a device by its bus id, or by any of its names: a UUID, a serial, `GPU3` or `mlx5_0`. */
export class BusRegistry<Device> {
  readonly #byBusId = new Map<BusId, Device>();
  readonly #byName = new Map<string, Set<Device>>();
  /** Most machines are never asked for a name, so the names are listed on demand. */
  readonly #unlisted: { device: Device; names: () => readonly string[] }[] = [];

  /** May be called again for the same device, as more is learnt of it. */
  add(device: Device, busId: BusId | null, names: () => readonly string[]): void {
    if (busId !== null) this.#byBusId.set(busId, device);
    this.#unlisted.push({ device, names });
  }

  at(busId: BusId): Device | undefined {
    return this.#byBusId.get(busId);
  }

  /** In the order in which they were given the name. Letter case does not matter. */
  named(name: string): Device[] {
    for (const { device, names } of this.#unlisted.splice(0)) {
      for (const key of names().map((it) => it.toLowerCase())) {
        this.#byName.set(key, (this.#byName.get(key) ?? new Set<Device>()).add(device));
      }
    }
    return [...this.#byName.get(name.toLowerCase()) ?? []];
  }
}
