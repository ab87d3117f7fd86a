/** Parses and validates the speeds and widths of PCIe links. */
import { parseCount } from "../base/units.ts";
import { generationAt, gtPerSecOf } from "../catalog/pcie.ts";

/**
 * The generation of a speed as the kernel (`16.0 GT/s PCIe`; `8 GT/s` up to 5.6), NCCL or lspci
 * (`32GT/s`) writes it. `Unknown`, `Unknown speed` and a speed that no generation has are `null`.
 */
export function parseLinkSpeed(text: string | null | undefined): number | null {
  const match = /^\s*(\d{1,3}(?:\.\d+)?) ?GT\/s/.exec(text ?? "");
  return match ? generationAt(Number(match[1])) : null;
}

const WIDTHS = [1, 2, 4, 8, 12, 16, 32];

/** `null` for an invalid width: 0 is no link, 63 is a read of all ones, and 255 is unknown. */
export function linkWidth(lanes: number | null): number | null {
  return lanes !== null && WIDTHS.includes(lanes) ? lanes : null;
}

export function parseLinkWidth(text: string | null | undefined): number | null {
  return linkWidth(parseCount(text));
}

/** Validates a generation that NVML or a link register gives as a number. */
export function linkGeneration(number: number | null): number | null {
  return number !== null && gtPerSecOf(number) !== null ? number : null;
}

/** A GPU keeps its link at full speed down to performance state P2. */
export const isAwakeState = (performanceState: number): boolean => performanceState <= 2;
