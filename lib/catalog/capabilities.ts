/**
 * The compute capability of every NVIDIA GPU since Pascal, as major × 10 + minor. It belongs to
 * the chip, so it is known also for a card that has no row in the table of products.
 */
import { MAX_MODEL_LENGTH, type ProductIds } from "./gpus.ts";

type ChipRow = readonly [codeName: RegExp, firstId: number, lastId: number, capability: number];

// Each chip has a block of device ids. Ids and code names: pci.ids and NVIDIA's
// open-gpu-kernel-modules README. Capabilities: NVIDIA's "CUDA GPU Compute Capability" pages.
const CHIPS: readonly ChipRow[] = [
  [/^GP100/, 0x15c0, 0x15ff, 60],
  [/^GP100/, 0x1700, 0x173f, 60],
  [/^GP10[24678]/, 0x1b00, 0x1d7f, 61],
  [/^GV100/, 0x1d80, 0x1dff, 70],
  [/^TU1(?:0[246]|17)/, 0x1e00, 0x1fff, 75],
  [/^GA100/, 0x2080, 0x20ff, 80],
  [/^TU116/, 0x2180, 0x21ff, 75],
  [/^GA102/, 0x2200, 0x227f, 86],
  [/^GH100/, 0x2300, 0x23ff, 90],
  [/^GA10[3467]/, 0x2400, 0x25ff, 86],
  [/^AD10[23467]/, 0x2680, 0x28ff, 89],
  [/^GB10[02]/, 0x2900, 0x29ff, 100],
  [/^GB10B/, 0x2b00, 0x2b7f, 110],
  [/^GB20[23]/, 0x2b80, 0x2c7f, 120],
  [/^GB20[67]/, 0x2d00, 0x2dff, 120],
  [/^GB20B/, 0x2e00, 0x2e7f, 121],
  [/^GB205/, 0x2f00, 0x2f7f, 120],
  [/^GB110/, 0x3180, 0x31ff, 103],
];

// Product names as the driver, its vGPU profiles and pci.ids spell them. The first match wins.
const NAMES: readonly (readonly [RegExp, number | null])[] = [
  // These use a chip of a newer generation than the rest of their series.
  [/RTX 3050 A\b/, 89],
  [/RTX 3050 ?\.\.\./, null], // nvidia-smi cut the name short, so it may be the 3050 A.
  [/RTX 2050/, 86],

  [/\bG?P100\b|CMP 100-100/, 60],
  [/\bGTX? 10[1-8]0|\bMX ?(?:150|[23][35]0)\b|TITAN X(?:p|.*Pascal)|(?<!GTX )TITAN X$/i, 61],
  [/Quadro P\d{3,4}\b|\bP(?:4|6|10|40)\b|\bP10[246](?:-\d{3}|M)\b/, 61],
  [/\bG?V100|TITAN V\b|\bPG50[03]-|CMP 100-2/, 70],
  [/\bXavier\b/, 72],
  [/RTX 20[678]0|GTX 16[356]0|\bMX ?[45]50\b|TITAN RTX|Quadro RTX|CMP [345]0HX/, 75],
  [/\bT(?:4G?|10x?|40|[456]00E?|550|1[02]00|2000)\b|GRID RTX[68]000|DGX Display/, 75],
  [/Matrox D-Series D24[58]0/, 75],
  [/(?<!RTX )\bA(?:100|X?800|30X?\b)|\bPG50[69]-|CMP 170HX/, 80],
  [/RTX 30[5-9]0|RTX ?A\d|\bMX ?570\b|\bA(?:2|10[GM]?|16|40)\b|CMP [79]0HX/, 86],
  [/\bOrin\b/, 87],
  [/RTX 40[5-9]0|RTX.*\bAda\b|RTX 5880|\bL(?:2|4|16|20|30|40[GS]?)\b/, 89],
  [/\bG?H(?:100|200|800|20[BX]?\b)/, 90],
  [/\b(?:B100|G?B200X?|DRIVE P2021)\b/, 100],
  [/\bG?B300X?\b/, 103],
  [/\bThor\b/, 110],
  [/RTX 50[5-9]0|RTX PRO \d{3,4}D? (?:\d+GB )?Bl|RTX 6000D/i, 120],
  [/\bGB10\b|RTX Spark N1X/, 121],
];

/** For a description from pci.ids, such as `NVIDIA Corporation GA102GL [RTX A6000]`. */
export function capabilityOfChipIn(description: string): number | null {
  const chip = /^NVIDIA Corp\w* (\w+)/i.exec(description)?.[1] ?? "";
  return CHIPS.find(([codeName]) => codeName.test(chip))?.[3] ?? null;
}

/** Prefers the device id to the name, since a vGPU can have the name of a card with another chip. */
export function findCapability({ deviceId, model }: ProductIds): number | null {
  if (typeof deviceId === "number") {
    return CHIPS.find(([, first, last]) => first <= deviceId && deviceId <= last)?.[3] ?? null;
  }
  const name = model?.slice(0, MAX_MODEL_LENGTH) ?? "";
  return capabilityOfChipIn(name) ?? NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? null;
}
