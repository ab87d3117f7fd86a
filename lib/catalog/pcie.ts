/** PCIe generations. Rates are one way and after encoding. Source: the PCIe base specification. */
const GENERATIONS = [
  { gtPerSec: 2.5, efficiency: 8 / 10 },
  { gtPerSec: 5, efficiency: 8 / 10 },
  { gtPerSec: 8, efficiency: 128 / 130 },
  { gtPerSec: 16, efficiency: 128 / 130 },
  { gtPerSec: 32, efficiency: 128 / 130 },
  { gtPerSec: 64, efficiency: 242 / 256 },
  { gtPerSec: 128, efficiency: 242 / 256 },
];

export function generationAt(gtPerSec: number): number | null {
  return GENERATIONS.findIndex((row) => row.gtPerSec === gtPerSec) + 1 || null;
}

export function gtPerSecOf(generation: number): number | null {
  return GENERATIONS[generation - 1]?.gtPerSec ?? null;
}

export function pcieGbytesPerSec(generation: number | null, width: number | null): number | null {
  const row = GENERATIONS[(generation ?? 0) - 1];
  return row && width !== null ? row.gtPerSec * row.efficiency / 8 * width : null;
}
