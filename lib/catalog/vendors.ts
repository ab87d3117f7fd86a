/** The names of PCI vendors, and of hypervisors. */
import { hex } from "../base/bus_id.ts";
import { VENDOR } from "../base/pci_ids.ts";

const VENDORS: readonly (readonly [id: number, shortName: string, nameInPciIds: RegExp])[] = [
  [VENDOR.nvidia, "NVIDIA", /^NVIDIA/i],
  [VENDOR.amd, "AMD", /^(Advanced Micro Devices, Inc\. \[AMD\/ATI\]|ATI Tech)/],
  [VENDOR.amdCpu, "AMD", /^Advanced Micro Devices/],
  [VENDOR.intel, "Intel", /^Intel Corp/],
  [VENDOR.mellanox, "Mellanox", /^Mellanox/],
  [VENDOR.broadcom, "Broadcom", /^(Broadcom \/ LSI|LSI Logic)/],
  [VENDOR.broadcomNet, "Broadcom", /^Broadcom/],
  [VENDOR.amazon, "Amazon", /^Amazon/],
  [VENDOR.cray, "HPE Cray", /^Cray/],
  [VENDOR.nec, "NEC", /^NEC Corp/],
  [VENDOR.virtio, "Virtio", /^Red Hat, Inc\. Virtio/],
  [0x1b36, "QEMU", /^Red Hat, Inc\./],
  [0x1013, "Cirrus", /^Cirrus/],
  [0x102b, "Matrox", /^Matrox/],
  [0x104c, "TI", /^Texas Instruments/],
  [0x10b5, "PLX", /^PLX/],
  [0x10ec, "Realtek", /^Realtek/],
  [0x11f8, "Microchip", /^(PMC-Sierra|Microchip)/],
  [0x126f, "Silicon Motion", /^Silicon Motion/],
  [0x1344, "Micron", /^Micron/],
  [0x1414, "Microsoft", /^Microsoft/],
  [0x144d, "Samsung", /^Samsung/],
  [0x15ad, "VMware", /^VMware/],
  [0x19e5, "Huawei", /^Huawei/],
  [0x1a03, "ASPEED", /^ASPEED/],
  [0x1da3, "Habana", /^Habana/],
  [0x1e0f, "Kioxia", /^KIOXIA/],
];

export function vendorName(vendorId: number | null | undefined): string | null {
  return VENDORS.find(([id]) => id === vendorId)?.[1] ?? null;
}

/** The vendor that a description from pci.ids starts with. */
export function vendorIdInDescription(description: string): number | null {
  return VENDORS.find(([, , pattern]) => pattern.test(description))?.[0] ?? null;
}

/** A name for a device that no table knows: `Samsung 144d:a80a`. */
export function nameByIds(vendorId?: number | null, deviceId?: number | null): string | null {
  if (typeof vendorId !== "number" || typeof deviceId !== "number") return null;
  return `${vendorName(vendorId) ?? "device"} ${hex(vendorId, 4)}:${hex(deviceId, 4)}`;
}

/** Whether the firmware's system vendor and product name are those of a hypervisor. */
export function isHypervisorFirmware(vendor: string, product: string): boolean {
  if (vendor === "Amazon EC2") return !product.includes("metal");
  return /QEMU|KVM|VMware|Xen|VirtualBox|Virtual Machine|OpenStack|Cloud Hypervisor/
    .test(`${vendor} ${product}`);
}
