/** NVLink's rates and link counts for each GPU architecture. */

export interface NvlinkRate {
  readonly generation: number;
  /** GB/s of payload on one link, one way, as NVIDIA publishes it. */
  readonly payload: number;
  /** What `nvidia-smi nvlink -s` prints for that link. It can be 6% higher. */
  readonly reported: number;
  readonly capabilities: readonly number[];
}

/** Sources: NVIDIA's data sheets and published `nvidia-smi nvlink -s` output. */
const RATES: readonly NvlinkRate[] = [
  { generation: 1, payload: 20, reported: 20, capabilities: [60] },
  { generation: 2, payload: 25, reported: 25.781, capabilities: [70, 75] },
  { generation: 3, payload: 25, reported: 25, capabilities: [80] },
  { generation: 3, payload: 14.0625, reported: 14.062, capabilities: [86] },
  { generation: 4, payload: 25, reported: 26.562, capabilities: [90] },
  { generation: 5, payload: 50, reported: 53.125, capabilities: [100, 103] },
];

/** No GPU of these compute capabilities has NVLink: Pascal's smaller chips, Ada and RTX Blackwell. */
export const CAPABILITIES_WITHOUT_NVLINK: readonly number[] = [61, 89, 120];

/** The link counts of a fully wired GPU. */
export const FULL_LINK_COUNTS: readonly number[] = [4, 6, 8, 12, 18];

/**
 * Finds the row by the GPU's architecture, or else by the reported rate. NVML's NVLink version is not
 * used, because drivers number the generations differently.
 */
export function nvlinkRate(capability: number | null, reported: number | null): NvlinkRate | null {
  return RATES.find((rate) => capability !== null && rate.capabilities.includes(capability)) ??
    RATES.find((rate) => reported !== null && Math.abs(rate.reported - reported) < 0.01) ?? null;
}

/** The driver writes "no errors" as 15e-255. */
export const bitErrorRate = (reported: number): number => reported < 1e-200 ? 0 : reported;
