/** The parts that findings are about, including those that the machine no longer shows. */
import { type BusId, formatBusId, parseBusId } from "../base/bus_id.ts";
import { present } from "../base/lists.ts";
import { computeGpus, nicsOf } from "../model/devices.ts";
import type { Bridge, Device, Machine } from "../model/machine.ts";
import type { Finding } from "./finding.ts";

export interface AffectedPart {
  readonly name: string;
  readonly busId: BusId | null;
  /**
   * `device` and `bridge` are both absent for a part that only a log or an earlier snapshot names.
   */
  readonly device?: Device;
  readonly bridge?: Bridge;
  /** The earlier snapshot's device at this bus id, unless it is known to be a different part. */
  readonly earlier?: Device;
}

/** The parts that the findings name, then the GPUs and RDMA NICs that have gone since `earlier`. */
export function affectedParts(
  machine: Machine,
  findings: readonly Finding[],
  earlier?: Machine,
): AffectedPart[] {
  // A hypervisor makes up new bus ids at each start.
  const baseline = machine.host.virtualized ? undefined : earlier;
  const partAt = (busId: BusId): AffectedPart => {
    const device = machine.registry.at(busId);
    const before = baseline?.registry.at(busId);
    return {
      name: device?.name ?? formatBusId(busId),
      busId,
      device,
      bridge: machine.bridges.find((it) => it.busId === busId),
      earlier: before && device && areDifferent(before, device) ? undefined : before,
    };
  };
  const named = findings.flatMap(({ subject, affects }) => {
    const busId = parseBusId(subject);
    const devices = present(affects.map((name) => machine.registry.named(name)[0]));
    return [
      ...busId === null ? [] : [partAt(busId)],
      ...devices.map((device) =>
        device.busId === null ? { name: device.name, busId: null, device } : partAt(device.busId)
      ),
    ];
  });
  const gone = baseline && machine.isWholeBus && findings.length > 0
    ? [...computeGpus(baseline), ...nicsOf(baseline).filter(({ nic }) => nic.rdma)]
      .flatMap(({ busId }) => busId === null || machine.registry.at(busId) ? [] : [partAt(busId)])
    : [];
  return [...new Map([...named, ...gone].map((part) => [part.name, part])).values()];
}

function areDifferent(a: Device, b: Device): boolean {
  const identifiersOfB = identifiersOf(b);
  return identifiersOf(a).some((id, at) => id && identifiersOfB[at] && id !== identifiersOfB[at]);
}

function identifiersOf({ kind, deviceId, gpu, nic }: Device) {
  return [kind, deviceId, gpu?.uuid, gpu?.serial, nic?.guid, nic?.serial];
}
