/** The health mask of an NVSwitch fabric. Source: nvml.h 13.2. */
import { present } from "../base/lists.ts";

/** The values of a two-bit flag in the mask. 0 means that the flag is not supported. */
const FLAG = { true: 1, false: 2 };
const flagAt = (mask: number, shift: number) => (mask >> shift) & 0b11;

/** One flag each, starting at the lowest bit. */
const CONDITIONS = [
  "its bandwidth is degraded",
  "a route is being recovered",
  "a route is unhealthy",
  "an access has timed out",
];

export const CONFIGURATION_SHIFT = 8;

/** By the value of the four bits at `CONFIGURATION_SHIFT`. 0 is unsupported, and 1 is a good configuration. */
const MISCONFIGURATIONS: Readonly<Record<number, string>> = {
  2: "its system GUID is wrong",
  3: "its chassis serial number is wrong",
  4: "it is in no partition",
  5: "it has too few NVLinks",
  6: "its firmware does not fit",
  7: "its location is invalid",
  8: "the GPU's state is invalid",
};

/** The position of the flag that says whether a partition is assigned. */
export const PARTITION_SHIFT = 12;

export const lacksPartition = (mask: number): boolean =>
  flagAt(mask, PARTITION_SHIFT) === FLAG.false;

export function fabricTroubles(mask: number): string[] {
  const configuration = (mask >> CONFIGURATION_SHIFT) & 0xf;
  return present([
    ...CONDITIONS.filter((_, index) => flagAt(mask, index * 2) === FLAG.true),
    configuration > 1 && (MISCONFIGURATIONS[configuration] ?? "it is configured wrongly"),
  ]);
}
