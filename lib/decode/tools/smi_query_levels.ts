/**
 * Infers the nesting level of a line of `nvidia-smi -q`, for a paste that has lost its indentation.
 * A GPU's own fields are at level 1.
 */

/** The headings that are nested under another. Any other heading is at level 1. */
const INNER_HEADINGS: readonly (readonly [RegExp, level: number])[] = [
  [/^(?:gpu_link_info|bridge_chip|volatile|aggregate\w*|bank_remap\w+|health)$/, 2],
  [/^(?:pcie_generation|link_width|single_bit|double_bit)$/, 3],
];

/** The decoded fields that come right after a deeper section, and so end it. */
const OUTER_FIELDS: readonly (readonly [RegExp, level: number])[] = [
  [
    /^(?:serial_number|gpu_uuid|minor_number|vbios_version|board_part_number|gpu_c2c_mode|gpu_recovery_action|performance_state|processes)$/,
    1,
  ],
  [/^(?:replays_since_reset|\w+_repair_pending|unrepairable_memory)$/, 2],
];

/** `headings` are the headings above the previous line, outermost first. */
export function levelWithoutIndent(
  key: string,
  hasValue: boolean,
  headings: readonly string[],
): number {
  const [, level] = (hasValue ? OUTER_FIELDS : INNER_HEADINGS).find(([it]) => it.test(key)) ?? [];
  return level ?? (hasValue ? headings.length + 1 : 1);
}
