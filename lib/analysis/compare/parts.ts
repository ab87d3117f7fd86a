/** The parts that a repair has replaced or moved. */
import { formatBusId } from "../../base/bus_id.ts";
import { isSameHost } from "../../base/host_list.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { identityOf, isRedacted } from "./capture_identity.ts";

export interface PartChange {
  readonly change: "replaced" | "moved";
  /** Its name afterwards. */
  readonly subject: string;
  /** Serials, UUIDs or GUIDs for a part that was replaced, and places for one that was moved. */
  readonly before: string;
  readonly after: string;
}

/** Empty when the captures are of different nodes, where every part would count as replaced. */
export function partChanges(first: Machine, second: Machine): PartChange[] {
  if (isRedacted(first) || isRedacted(second)) return [];
  const before = first.devices.filter(identityOf);
  const after = second.devices.filter(identityOf);
  const nameA = first.host.name;
  const nameB = second.host.name;
  const isOneNode = nameA && nameB
    ? isSameHost(nameA, nameB)
    : after.some((b) => before.some((a) => isSamePart(a, b)));
  if (!isOneNode) return [];

  // A hypervisor makes up new bus ids at each start.
  const hasPlaces = !second.host.virtualized &&
    [...before, ...after].every((it) => it.busId !== null);
  const placeOf = ({ busId, name }: Device) =>
    hasPlaces && busId !== null ? formatBusId(busId) : name;
  return after.flatMap((device): PartChange[] => {
    const inSamePlace = before.find((it) =>
      it.kind === device.kind && placeOf(it) === placeOf(device)
    );
    if (inSamePlace && isSamePart(inSamePlace, device)) return [];
    const samePart = before.find((it) => isSamePart(it, device));
    if (samePart) {
      const places = { before: placeOf(samePart), after: placeOf(device) };
      return hasPlaces ? [{ change: "moved", subject: device.name, ...places }] : [];
    }
    const identities = inSamePlace &&
      (differingSerials(inSamePlace, device) ?? comparableIdentities(inSamePlace, device));
    return identities ? [{ change: "replaced", subject: device.name, ...identities }] : [];
  });
}

type Identities = Pick<PartChange, "before" | "after">;

function isSamePart(a: Device, b: Device): boolean {
  const identities = comparableIdentities(a, b);
  return identities !== null && identities.before === identities.after;
}

/** The best kind of identity that both devices have; `null` when they have none in common. */
function comparableIdentities(a: Device, b: Device): Identities | null {
  return bothKnown(a.gpu?.uuid, b.gpu?.uuid) ?? bothKnown(a.gpu?.serial, b.gpu?.serial) ??
    bothKnown(a.nic?.guid, b.nic?.guid);
}

/** A replaced GPU is reported by its serial where possible, since that is printed on the part. */
function differingSerials(a: Device, b: Device): Identities | null {
  return a.gpu?.serial === b.gpu?.serial ? null : bothKnown(a.gpu?.serial, b.gpu?.serial);
}

const bothKnown = (before?: string | null, after?: string | null): Identities | null =>
  before && after ? { before, after } : null;
