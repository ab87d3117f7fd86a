/** Recognises special PCI bridges: emulated ones, Thunderbolt, and those inside a card or a chip. */
import { VENDOR } from "../base/pci_ids.ts";

interface BridgeIds {
  readonly vendorId?: number | null;
  readonly deviceId?: number | null;
  readonly subVendorId?: number | null;
  readonly subDeviceId?: number | null;
}

const QEMU = 0x1b36;
const VMWARE = 0x15ad;
const TEXAS_INSTRUMENTS = 0x104c;
const XIO3130_IDS = [0x8232, 0x8233];
const NITRO_BRIDGE_ID = 0x0200;

/** QEMU's and VMware's ports, the XIO3130 switch that QEMU imitates, and AWS Nitro's bridge. */
export function isEmulatedBridge({ vendorId, deviceId }: BridgeIds): boolean {
  return vendorId === QEMU || vendorId === VMWARE ||
    (vendorId === TEXAS_INSTRUMENTS && XIO3130_IDS.includes(deviceId ?? -1)) ||
    (vendorId === VENDOR.amazon && deviceId === NITRO_BRIDGE_ID);
}

/** Ranges of Intel's device ids, from Light Ridge to Barlow Ridge. Source: pci.ids. */
const THUNDERBOLT_IDS = [
  [0x0b26, 0x0b26],
  [0x1133, 0x1136],
  [0x1513, 0x1513],
  [0x151a, 0x151b],
  [0x1547, 0x1549],
  [0x1567, 0x156d],
  [0x1576, 0x1578],
  [0x15c0, 0x15c0],
  [0x15d3, 0x15d3],
  [0x15da, 0x15da],
  [0x15e7, 0x15ef],
  [0x5780, 0x5786],
] as const;

const ASMEDIA = 0x1b21;
const ASMEDIA_USB4_IDS = [0x2421, 0x2423, 0x2461, 0x2463];

export function isThunderboltBridge(ids: BridgeIds & { description?: string | null }): boolean {
  const id = ids.deviceId ?? -1;
  return /Thunderbolt|USB4/.test(ids.description ?? "") ||
    (ids.vendorId === ASMEDIA && ASMEDIA_USB4_IDS.includes(id)) ||
    (ids.vendorId === VENDOR.intel && THUNDERBOLT_IDS.some(([a, b]) => a <= id && id <= b));
}

/** The ports on Vega 10, MI200 and MI300 cards, which have the vendor id of AMD's CPUs. */
const AMD_CARD_PORTS = [0x1470, 0x1471, 0x14c7, 0x14c8, 0x1500, 0x1501];

/** Whether this can be one of the ports that an AMD GPU has on its own card. */
export function isAmdCardBridge({ vendorId, deviceId }: BridgeIds): boolean {
  return vendorId === VENDOR.amd ||
    (vendorId === VENDOR.amdCpu && AMD_CARD_PORTS.includes(deviceId ?? 0));
}

/** `outer` and `inner` are the top hex digit of each level's subsystem id. Source: NCCL's topo.cc. */
const NESTED_CHIPS = [
  { deviceId: 0xc010, outer: 0xa, inner: 0xa },
  { deviceId: 0xc030, outer: 0x0, inner: 0x1 },
];

/** Some Broadcom chips appear as two levels of switches, with no physical link between the levels. */
export function areOneChip(outer: BridgeIds, inner: BridgeIds): boolean {
  const isLevel = (bridge: BridgeIds, deviceId: number, level: number) =>
    bridge.vendorId === VENDOR.broadcom && bridge.subVendorId === VENDOR.broadcom &&
    bridge.deviceId === deviceId && (bridge.subDeviceId ?? -1) >> 12 === level;
  return NESTED_CHIPS.some((chip) =>
    isLevel(outer, chip.deviceId, chip.outer) && isLevel(inner, chip.deviceId, chip.inner)
  );
}
