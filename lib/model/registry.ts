import type { BusId } from "../base/bus_id.ts";

/** Finds a device by its bus id, or by any of its names: a UUID, a serial, `GPU3` or `mlx5_0`. */
export class BusRegistry<Device> {
  readonly #byBusId = new Map<BusId, Device>();
  readonly #byName = new Map<string, Set<Device>>();
  /** Most runs never look a device up by name, so names are indexed at the first lookup. */
  readonly #unindexed: { device: Device; names: () => readonly string[] }[] = [];

  /** May be called again for the same device, when its bus id or more names become known. */
  add(device: Device, busId: BusId | null, names: () => readonly string[]): void {
    if (busId !== null) this.#byBusId.set(busId, device);
    this.#unindexed.push({ device, names });
  }

  at(busId: BusId): Device | undefined {
    return this.#byBusId.get(busId);
  }

  /** The devices with this name, ignoring case, in the order in which they were added. */
  named(name: string): Device[] {
    for (const { device, names } of this.#unindexed.splice(0)) {
      for (const key of names().map((it) => it.toLowerCase())) {
        this.#byName.set(key, (this.#byName.get(key) ?? new Set<Device>()).add(device));
      }
    }
    return [...this.#byName.get(name.toLowerCase()) ?? []];
  }
}
