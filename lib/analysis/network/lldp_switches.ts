/** Decides which of a port's LLDP neighbours is the switch at the other end of its cable. */
import { minBy, present, unique } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import type { FabricNode } from "../../model/fabric.ts";
import type { LldpTable, Neighbour } from "../../model/lldp.ts";

export interface LldpLink {
  readonly host: string;
  readonly interface: string;
  readonly switch: FabricNode;
  /** The switch port's name for people. It can be a description, which several ports may share. */
  readonly port: string;
  readonly portId: string;
  readonly isAggregated: boolean;
}

/** Broadcom's adapters announce themselves with this in their description. */
const NIC_FIRMWARE = /\bfw_version:/;

/** `isHost` says whether a name is that of one of the cluster's hosts. */
export function lldpLinksOf(
  tables: readonly LldpTable[],
  isHost: (name: string) => boolean,
): LldpLink[] {
  const allNeighbours = tables.flatMap(({ host, neighbours }) =>
    neighbours.map((it) => ({ ...it, host }))
  );
  const byChassis = Map.groupBy(allNeighbours, ({ chassisId }) => chassisId);
  const hostCounts = new Map(
    [...byChassis].map(([id, sightings]) => [id, unique(sightings.map(({ host }) => host)).length]),
  );
  const countHostsSeeing = ({ chassisId }: Neighbour) => hostCounts.get(chassisId) ?? 0;
  // A port can receive LLDP from its own adapter's firmware, with little more than a MAC address.
  const isAdapter = (neighbour: Neighbour) =>
    NIC_FIRMWARE.test(neighbour.systemDescription ?? "") ||
    (neighbour.systemName === null && neighbour.portIdType === "mac" &&
      countHostsSeeing(neighbour) === 1);
  const candidates = allNeighbours.filter((it) => !isAdapter(it) && !isHost(it.systemName ?? ""));
  const unlikelihood = (neighbour: Neighbour) => [
    -countHostsSeeing(neighbour),
    neighbour.capabilities.some((name) => name === "Bridge" || name === "Router") ? 0 : 1,
    neighbour.systemName === null ? 1 : 0,
  ];
  const byPort = Map.groupBy(candidates, (it) => `${it.host} ${it.interface}`);
  const chosen = present(
    [...byPort.values()].map((ofPort) =>
      minBy(ofPort.toSorted((a, b) => compareNames(a.chassisId, b.chassisId)), unlikelihood)
    ),
  );
  const switches = switchesOf(chosen);
  return chosen.flatMap((neighbour) => {
    const { host, interface: name, chassisId, portId, isAggregated } = neighbour;
    const node = switches.get(chassisId);
    if (!node) return [];
    return [{ host, interface: name, switch: node, port: portOf(neighbour), portId, isAggregated }];
  });
}

/**
 * The switches by chassis id. Where several have one name, as from the factory, the id is added.
 */
function switchesOf(neighbours: readonly Neighbour[]): Map<string, FabricNode> {
  const names = new Map(neighbours.map(({ chassisId, systemName }) => [chassisId, systemName]));
  const namesakes = Map.groupBy(names.values(), (name) => name);
  return new Map([...names].map(([guid, name]) => {
    const isShared = name !== null && (namesakes.get(name)?.length ?? 0) > 1;
    const description = isShared ? `${name} (${guid})` : name ?? "";
    return [guid, { guid, kind: "switch", description, deviceId: "", isEthernet: true }];
  }));
}

/** Where a port's id is a MAC address or a bare number, its name is usually its description. */
function portOf({ portIdType, portId, portDescription }: Neighbour): string {
  const isOpaque = portIdType === "mac" || /^\d+$/.test(portId);
  return isOpaque && portDescription && /^\S*\d\S*$/.test(portDescription)
    ? portDescription
    : portId;
}
