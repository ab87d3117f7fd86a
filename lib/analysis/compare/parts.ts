/** The parts that a repair has replaced or moved. */
import { formatBusId } from "../../base/bus_id.ts";
import { isSameHost } from "../../base/host_list.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { identityOf, isRedacted } from "./summary.ts";

export interface PartChange {
  readonly change: "replaced" | "moved";
  /** Its name afterwards. */
  readonly subject: string;
  /** Serials, UUIDs or GUIDs for a part that was replaced, and places for one that was moved. */
  readonly before: string;
  readonly after: string;
}

/** None for two different nodes, in which every part is another. */
export function partChanges(first: Machine, second: Machine): PartChange[] {
  if (isRedacted(first) || isRedacted(second)) return [];
  const [before, after] = [first.devices.filter(identityOf), second.devices.filter(identityOf)];
  const [nameA, nameB] = [first.host.name, second.host.name];
  const isSame = (a: Device, b: Device) => marksOf(a, b)[0] === marksOf(a, b)[1];
  const isOneNode = nameA && nameB
    ? isSameHost(nameA, nameB)
    : after.some((b) => before.some((a) => isSame(a, b)));
  if (!isOneNode) return [];

  // A hypervisor makes up new bus ids at each start.
  const hasPlaces = !second.host.virtualized &&
    [...before, ...after].every((it) => it.busId !== null);
  const placeOf = ({ busId, name }: Device) =>
    hasPlaces && busId !== null ? formatBusId(busId) : name;
  return after.flatMap((now): PartChange[] => {
    const there = before.find((it) => it.kind === now.kind && placeOf(it) === placeOf(now));
    if (there && isSame(there, now)) return [];
    const itself = before.find((it) => isSame(it, now));
    if (itself) {
      const places = { before: placeOf(itself), after: placeOf(now) };
      return hasPlaces ? [{ change: "moved", subject: now.name, ...places }] : [];
    }
    const [old, fresh] = there ? [there.gpu?.serial, now.gpu?.serial] : [];
    const [was, is] = old && fresh && old !== fresh
      ? [old, fresh]
      : there
      ? marksOf(there, now)
      : [];
    return was && is ? [{ change: "replaced", subject: now.name, before: was, after: is }] : [];
  });
}

/** The best identity that both have. Where they have none in common, the two differ. */
function marksOf(a: Device, b: Device): [string | undefined, string | null | undefined] {
  const [ofA, ofB] = [a, b].map(({ gpu, nic }) => [gpu?.uuid, gpu?.serial, nic?.guid]);
  const at = ofA?.findIndex((mark, at) => mark && ofB?.[at]) ?? -1;
  return at < 0 ? [undefined, null] : [ofA?.[at] ?? undefined, ofB?.[at]];
}
