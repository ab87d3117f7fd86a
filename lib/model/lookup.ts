/** Finds the devices that a user names. */
import { parseBusId } from "../base/bus_id.ts";
import { InputError, quote } from "../base/errors.ts";
import { range } from "../base/lists.ts";
import { didYouMean } from "../base/suggest.ts";
import { foldNames } from "../base/words.ts";
import { aliasesOf, gpusOf, isGpu } from "./devices.ts";
import type { Device, GpuDevice, Machine } from "./machine.ts";

export function deviceNamed({ registry }: Machine, text: string): Device | undefined {
  const busId = parseBusId(text);
  return registry.named(text)[0] ?? (busId === null ? undefined : registry.at(busId));
}

/** Finds a device by name, interface, UUID or bus id, or throws. A bare number means that GPU. */
export function findDevice(machine: Machine, text: string): Device {
  const name = /^\d+$/.test(text) ? `GPU${Number(text)}` : text;
  const device = deviceNamed(machine, name);
  if (device) return device;
  const names = machine.devices.flatMap((device) => [device.name, ...aliasesOf(device)]);
  const available = foldNames(machine.devices.map((device) => device.name)) || "no devices";
  const hint = name === text ? didYouMean(name, names) : ".";
  throw new InputError(
    `no device ${quote(text)}${hint} This machine has ${available}`,
  );
}

/**
 * Finds the GPUs in a list such as `0,1,GPU5` or `0-3`, and returns them in the machine's order.
 */
export function findGpus(machine: Machine, list: string): GpuDevice[] {
  const names = list.split(",").map((item) => item.trim()).flatMap((item) => {
    const [, first, last] = /^(\d{1,4})-(\d{1,4})$/.exec(item)?.map(Number) ?? [];
    if (first === undefined || last === undefined || last < first) return [item];
    return range(last - first + 1, first).map(String);
  });
  const selected = new Set<Device>();
  for (const name of names) {
    const device = findDevice(machine, name);
    if (!isGpu(device)) throw new InputError(`${device.name} is not a GPU`);
    if (selected.has(device)) throw new InputError(`${quote(list)} names ${device.name} twice`);
    selected.add(device);
  }
  return gpusOf(machine).filter((gpu) => selected.has(gpu));
}
