/** Parts that are wired with fewer PCIe lanes than their chips may advertise. */
import { VENDOR } from "../base/pci_ids.ts";
import { MAX_MODEL_LENGTH, type ProductIds } from "./gpus.ts";

interface NarrowPart {
  readonly vendorId: number;
  readonly ids: readonly number[];
  /** Recognises the part by its name, for sources that have no ids. */
  readonly pattern?: RegExp;
  /** The fewest lanes that a healthy one has. */
  readonly lanes: number;
}

// Ids: pci.ids. Lanes: the makers' specifications.
const NARROW_PARTS: readonly NarrowPart[] = [
  // The uplink of AMD's chipsets. The X570 (x4) has the same id as the TRX40 and WRX80 (x8).
  { vendorId: VENDOR.amdCpu, ids: [0x57ad, 0x43b0, 0x43b1, 0x43c6, 0x43e9, 0x43f4], lanes: 4 },
  // A laptop's GPU is soldered to as many lanes as the laptop's maker chose.
  { vendorId: VENDOR.nvidia, ids: [], pattern: /Laptop GPU|Mobile|Max-Q Design/, lanes: 4 },
  { vendorId: VENDOR.nvidia, ids: [0x1d01, 0x1d02], pattern: /\bGT 10[13]0/, lanes: 4 },
  {
    vendorId: VENDOR.nvidia,
    ids: [0x2507, 0x2508, 0x2582, 0x2583, 0x2584],
    pattern: /RTX 3050/,
    lanes: 8,
  },
  {
    vendorId: VENDOR.nvidia,
    ids: [0x2788, 0x2803, 0x2805, 0x2808, 0x2882, 0x2d04, 0x2d05, 0x2d83, 0x2f06],
    pattern: /RTX (?:4060|50[56]0)/,
    lanes: 8,
  },
  {
    vendorId: VENDOR.nvidia,
    ids: [0x25b0, 0x25b2, 0x28b0, 0x2d30],
    pattern: /RTX (?:A400|A1000|2000E? .*Ada|PRO 2000)\b(?!\.)/,
    lanes: 8,
  },
];

/** The fewest lanes that the part has by design; `null` when it should have all it advertises. */
export function fewestLanesByDesign({ vendorId, deviceId, model }: ProductIds): number | null {
  const name = model?.slice(0, MAX_MODEL_LENGTH) ?? "";
  return NARROW_PARTS.find((part) =>
    (vendorId ?? part.vendorId) === part.vendorId &&
    (part.ids.includes(deviceId ?? -1) || part.pattern?.test(name))
  )?.lanes ?? null;
}
