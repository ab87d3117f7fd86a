/** PCI vendor ids, and classes as base class << 8 | subclass. Source: pci.ids. */

export const VENDOR = {
  amazon: 0x1d0f,
  amd: 0x1002,
  amdCpu: 0x1022,
  broadcom: 0x1000,
  broadcomNet: 0x14e4,
  cray: 0x17db,
  intel: 0x8086,
  mellanox: 0x15b3,
  nec: 0x1bcf,
  nvidia: 0x10de,
  virtio: 0x1af4,
} as const;

export const CLASS = {
  nvme: 0x0108,
  ethernet: 0x0200,
  infiniband: 0x0207,
  fabric: 0x0208,
  vga: 0x0300,
  threeD: 0x0302,
  display: 0x0380,
  hostBridge: 0x0600,
  bridge: 0x0604,
  otherBridge: 0x0680,
  otherSystem: 0x0880,
  coprocessor: 0x0b40,
  serialInfiniband: 0x0c06,
  counters: 0x1101,
  accelerator: 0x1200,
} as const;

const BASE_CLASS = { network: 0x02, display: 0x03 } as const;

export type DeviceKind = "gpu" | "accelerator" | "nic" | "nvme" | "nvswitch";

/**
 * Whether a function is part of a CPU, such as a memory controller or a performance counter. A
 * server has hundreds of these, and none shares a PCI device with a function that topo lists.
 */
export function isUncore(classCode: number, vendor: () => number | null): boolean {
  const classes: number[] = [CLASS.hostBridge, CLASS.otherSystem, CLASS.counters];
  return classes.includes(classCode) && (vendor() === VENDOR.intel || vendor() === VENDOR.amdCpu);
}

/** Makers of the display chips of BMCs and hypervisors. */
const CONSOLE_VENDORS = [
  0x1013, // Cirrus
  0x102b, // Matrox
  0x1234, // QEMU
  0x126f, // Silicon Motion
  0x1414, // Microsoft: Hyper-V and WSL
  0x15ad, // VMware
  0x18ca, // XGI
  0x19e5, // Huawei iBMC
  0x1a03, // ASPEED
  0x1b36, // QXL
  0x80ee, // VirtualBox
  VENDOR.amazon,
  VENDOR.virtio,
];

/** ATI's Rage XL and ES1000, the consoles of old servers. */
const ATI_CONSOLES = [0x4752, 0x515e];

/**
 * The kind of a PCI function, or `null` for one that topo does not list. `readId` is called only
 * when the class code is not enough, which saves the capture hundreds of reads.
 */
export function kindOf(
  classCode: number | null,
  readId: (which: "vendor" | "device") => number | null,
): DeviceKind | null {
  if (classCode === null) return null;
  if (classCode >> 8 === BASE_CLASS.network || classCode === CLASS.serialInfiniband) return "nic";
  if (classCode >> 8 === BASE_CLASS.display) {
    const vendor = readId("vendor");
    if (vendor === null) return classCode === CLASS.vga ? null : "gpu";
    if (vendor === VENDOR.amd && ATI_CONSOLES.includes(readId("device") ?? 0)) return null;
    return CONSOLE_VENDORS.includes(vendor) ? null : "gpu";
  }
  switch (classCode) {
    case CLASS.nvme:
      return "nvme";
    case CLASS.accelerator:
      return readId("vendor") === VENDOR.amd ? "gpu" : "accelerator";
    case CLASS.otherBridge:
      return readId("vendor") === VENDOR.nvidia ? "nvswitch" : null;
    case CLASS.otherSystem: // Inferentia and Trainium
      return readId("vendor") === VENDOR.amazon ? "accelerator" : null;
    case CLASS.coprocessor: { // Vector Engine and Xeon Phi, but not QuickAssist
      const isPhi = readId("vendor") === VENDOR.intel && (readId("device") ?? 0) >> 4 === 0x225;
      return isPhi || readId("vendor") === VENDOR.nec ? "accelerator" : null;
    }
  }
  return null;
}
