/** A NIC's RDMA ports and interfaces. Formats: the kernel's infiniband/core/sysfs.c. */
import { type BusId, cardOf } from "../../base/bus_id.ts";
import { parseCount } from "../../base/units.ts";
import { isRdmaClass } from "../../catalog/nics.ts";
import { rowsOf, valuesOf } from "../../facts/fact.ts";
import { NIC_FACTS } from "../../facts/nic.ts";
import type { Draft, FunctionFacts, GapFacts } from "../../model/source_facts.ts";
import type { NetInterface, PortState, RdmaPort } from "../../model/machine.ts";
import type { Folder } from "../../snapshot/folder.ts";
import {
  CRC_ERRORS,
  isRoutableGid,
  PORT_COUNTERS,
  SWITCH_MANAGEMENT_MARK,
} from "../../snapshot/snapshot.ts";
import { vpdEntry } from "../../snapshot/vpd.ts";
import { whyNotInFirmware } from "./firmware_gap.ts";

/** Keyed by the number in `4: ACTIVE`, which hwloc also records. 5 is ACTIVE_DEFER. */
export const PORT_STATES: Readonly<Record<number, PortState>> = {
  1: "down",
  2: "init",
  3: "armed",
  4: "active",
  5: "active",
};

const MAX_PORTS = 32;

export function decodeNic(folder: Folder, { driver, classCode }: FunctionFacts): FunctionFacts {
  const devices = folder.list("infiniband");
  const ports = devices.flatMap((device) => decodePorts(folder, device));
  const interfaces = decodeInterfaces(folder);
  // A NIC lacks RDMA only if a network driver is bound and offers no RDMA device. Pass-through
  // drivers and Slingshot's cxi never offer one.
  const hasNetworkDriver = Boolean(driver) && !/^(vfio|pci-stub|cxi)/.test(driver ?? "");
  return {
    name: devices[0] ?? interfaces[0]?.name,
    nic: {
      rdma: devices.length > 0 || (hasNetworkDriver && !isRdmaClass(classCode) ? false : null),
      managesSwitch: folder.text("vpd")?.includes(SWITCH_MANAGEMENT_MARK),
      ...valuesOf(
        NIC_FACTS,
        ({ file, vpd, type }) =>
          type.parse(folder.text(vpd ? vpdEntry(vpd) : `infiniband/${devices[0]}/${file}`) ?? ""),
      ),
      ports,
      interfaces,
    },
  };
}

function decodePorts(folder: Folder, device: string): RdmaPort[] {
  return folder.list(`infiniband/${device}/ports`).slice(0, MAX_PORTS).flatMap((name) => {
    const port = parseCount(name);
    if (port === null) return [];
    const portFolder = `infiniband/${device}/ports/${name}/`;
    const text = (file: string) => folder.text(portFolder + file) ?? "";
    const gidFolder = `${portFolder}gids/`;
    const state = PORT_STATES[parseInt(text("state"))] ?? null;
    const rate = Number(/^(\d{1,6}(?:\.\d+)?) Gb/.exec(text("rate"))?.[1]) || null;
    const gids = folder.names.filter((it) => it.startsWith(gidFolder));
    const isRoutable = (path: string) =>
      isRoutableGid(
        folder.text(path),
        () => folder.text(path.replace("/gids/", "/gid_attrs/types/")),
      );
    let errors: Record<string, number> | null = null;
    const addCounter = (counter: string, file: string | null) => {
      const count = parseCount(file);
      if (count !== null) (errors ??= {})[counter] = count;
    };
    for (const counter of PORT_COUNTERS) addCounter(counter, text(`counters/${counter}`));
    const net = `net/${folder.list("net")[port - 1]}`;
    addCounter("carrier_changes", folder.text(`${net}/carrier_changes`));
    addCounter("rx_crc_errors", folder.text(`${net}/${CRC_ERRORS}`));
    return [{
      physicalState: /^\d+: (\w+)/.exec(text("phys_state"))?.[1],
      errors,
      hasRoutableGid: gids.length > 0 ? gids.some(isRoutable) : null,
      device,
      port,
      state,
      linkLayer: /^(InfiniBand|Ethernet)$/.exec(text("link_layer"))?.[0] ?? null,
      // A port that is down shows a default rate.
      gbitsPerSec: state === "down" ? null : rate,
    }];
  });
}

function decodeInterfaces(folder: Folder): NetInterface[] {
  return folder.names.filter((name) => /^(virtio\d+\/)?net$/.test(name)).flatMap((net) =>
    folder.list(net).map((name) => ({
      name,
      mbitsPerSec: parseCount(folder.text(`${net}/${name}/speed`)) || null,
      mtu: parseCount(folder.text(`${net}/${name}/mtu`)),
      master: folder.linkName(`${net}/${name}/master`),
    }))
  );
}

/**
 * The capture reads the vital product data (VPD) from one function of each card, and only some
 * functions of an NVSwitch management card are marked as such. Copies both to the card's other
 * functions, and returns gaps for the VPD fields that are unknown.
 */
export function shareVpd(
  functions: ReadonlyMap<BusId, Draft<FunctionFacts>>,
  folderOf: (busId: BusId) => Folder,
): GapFacts[] {
  const gaps: GapFacts[] = [];
  const rows = rowsOf(NIC_FACTS).filter(({ vpd }) => vpd);
  const nics = [...functions].filter(([, { nic }]) => nic);
  for (const card of Map.groupBy(nics, ([busId]) => cardOf(busId)).values()) {
    const [vpdBusId, vpdFunction] = card.find(([busId]) => folderOf(busId).has("vpd")) ?? [];
    if (vpdBusId === undefined) continue;
    const shared = Object.fromEntries(rows.map(({ key }) => [key, vpdFunction?.nic?.[key]]));
    const managesSwitch = card.some(([, { nic }]) => nic?.managesSwitch);
    const why = whyNotInFirmware(folderOf(vpdBusId), "vpd");
    for (const [subject, facts] of card) {
      if (card.length > 1) facts.nic = { ...facts.nic, ...shared, managesSwitch };
      for (const { key, json } of rows) {
        if (why && !shared[key]) gaps.push({ subject, field: `nic.${json}`, ...why });
      }
    }
  }
  return gaps;
}
