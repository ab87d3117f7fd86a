/** Decides which of the neighbours that a port has heard is the switch at the end of its cable. */
import { minBy, present, unique } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import type { FabricNode } from "../../model/fabric.ts";
import type { LldpTable, Neighbour } from "../../model/lldp.ts";

export interface LldpLink {
  readonly host: string;
  readonly interface: string;
  readonly switch: FabricNode;
  readonly port: string;
  readonly isAggregated: boolean;
}

/** Broadcom's adapters announce themselves with this in their description. */
const NIC_FIRMWARE = /\bfw_version:/;

/** `isHost` says whether a name is that of one of the cluster's hosts. */
export function linksIn(
  tables: readonly LldpTable[],
  isHost: (name: string) => boolean,
): LldpLink[] {
  const heard = tables.flatMap(({ host, neighbours }) => neighbours.map((it) => ({ ...it, host })));
  const byChassis = Map.groupBy(heard, ({ chassisId }) => chassisId);
  const hostCounts = new Map(
    [...byChassis].map(([id, own]) => [id, unique(own.map(({ host }) => host)).length]),
  );
  const hostsHearing = ({ chassisId }: Neighbour) => hostCounts.get(chassisId) ?? 0;
  // A port can hear its own adapter's firmware, which sends little more than a MAC address.
  const isAdapter = (it: Neighbour) =>
    NIC_FIRMWARE.test(it.systemDescription ?? "") ||
    (it.systemName === null && it.portIdType === "mac" && hostsHearing(it) === 1);
  const candidates = heard.filter((it) => !isAdapter(it) && !isHost(it.systemName ?? ""));
  const chosen = present(
    [...Map.groupBy(candidates, (it) => `${it.host} ${it.interface}`).values()].map((own) =>
      minBy(own.toSorted((a, b) => compareNames(a.chassisId, b.chassisId)), (it) => [
        -hostsHearing(it),
        it.capabilities.some((name) => name === "Bridge" || name === "Router") ? 0 : 1,
        it.systemName === null ? 1 : 0,
      ])
    ),
  );
  const switches = switchesOf(chosen);
  return chosen.flatMap((it) =>
    present([switches.get(it.chassisId)]).map((node) => (
      {
        host: it.host,
        interface: it.interface,
        switch: node,
        port: portOf(it),
        isAggregated: it.isAggregated,
      }
    ))
  );
}

/** By chassis id. Switches that still have their factory's name get the id beside it. */
function switchesOf(neighbours: readonly Neighbour[]): Map<string, FabricNode> {
  const names = new Map(neighbours.map(({ chassisId, systemName }) => [chassisId, systemName]));
  const namesakes = Map.groupBy(names.values(), (name) => name);
  return new Map([...names].map(([guid, name]) => {
    const isShared = (namesakes.get(name)?.length ?? 0) > 1;
    const description = name === null ? "" : isShared ? `${name} (${guid})` : name;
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
