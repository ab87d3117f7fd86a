/** The table of NIC products, and which of them can do RDMA. */
import { CLASS, VENDOR } from "../base/pci_ids.ts";

interface NicProduct {
  readonly vendorId: number;
  readonly ids: readonly number[];
  readonly name: string;
  readonly rdma: boolean;
  readonly virtual?: true;
}

const rdma = (vendorId: number, name: string, ...ids: number[]): NicProduct => (
  { vendorId, ids, name, rdma: true }
);

/** Source: pci.ids. */
const PRODUCTS: readonly NicProduct[] = [
  rdma(VENDOR.mellanox, "ConnectX-3", 0x1003, 0x1007),
  rdma(VENDOR.mellanox, "ConnectX-4", 0x1013),
  rdma(VENDOR.mellanox, "ConnectX-4 Lx", 0x1015),
  rdma(VENDOR.mellanox, "ConnectX-5", 0x1017),
  rdma(VENDOR.mellanox, "ConnectX-5 Ex", 0x1019),
  rdma(VENDOR.mellanox, "ConnectX-6", 0x101b),
  rdma(VENDOR.mellanox, "ConnectX-6 Dx", 0x101d),
  rdma(VENDOR.mellanox, "ConnectX-6 Lx", 0x101f),
  rdma(VENDOR.mellanox, "ConnectX-7", 0x1021),
  rdma(VENDOR.mellanox, "ConnectX-8", 0x1023),
  rdma(VENDOR.mellanox, "BlueField-2", 0xa2d6),
  rdma(VENDOR.mellanox, "BlueField-3", 0xa2d9, 0xa2dc),
  {
    ...rdma(VENDOR.mellanox, "ConnectX VF", 0x1004, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e),
    virtual: true,
  },
  rdma(VENDOR.amazon, "Elastic Fabric Adapter", 0xefa0, 0xefa1, 0xefa2, 0xefa3),
  { vendorId: VENDOR.amazon, ids: [0xec20], name: "Elastic Network Adapter", rdma: false },
  rdma(VENDOR.cray, "Slingshot", 0x0501),
  rdma(VENDOR.broadcomNet, "BCM5750x", 0x1750, 0x1751, 0x1752),
  rdma(VENDOR.broadcomNet, "BCM57608", 0x1760),
  rdma(VENDOR.intel, "E810", 0x1591, 0x1592, 0x1593, 0x1599, 0x159a, 0x159b),
  rdma(VENDOR.intel, "Omni-Path", 0x24f0, 0x24f1),
];

interface NicIds {
  readonly classCode?: number | null;
  readonly vendorId?: number | null;
  readonly deviceId?: number | null;
  readonly model?: string | null;
}

export function findNicProduct({ vendorId, deviceId, model }: NicIds): NicProduct | null {
  return PRODUCTS.find((product) =>
    product.vendorId === vendorId &&
    (typeof deviceId === "number" ? product.ids.includes(deviceId) : model?.includes(product.name))
  ) ?? null;
}

/** InfiniBand and Omni-Path adapters do nothing but RDMA. */
export function isRdmaClass(classCode: number | null | undefined): boolean {
  return classCode === CLASS.infiniband || classCode === CLASS.fabric ||
    classCode === CLASS.serialInfiniband;
}

/** Whether the NIC can do RDMA, judging by its ids alone. For NICs whose driver does not say. */
export function canDoRdma(ids: NicIds): boolean {
  return isRdmaClass(ids.classCode) || ids.vendorId === VENDOR.mellanox ||
    findNicProduct(ids)?.rdma === true;
}
