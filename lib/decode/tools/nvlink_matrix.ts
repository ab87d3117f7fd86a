/** Turns a matrix of NVLink counts between GPUs into each GPU's own links. */
import { sum } from "../../base/lists.ts";
import { FULL_LINK_COUNTS } from "../../catalog/nvlink.ts";
import { nvlinkWith, type Ref } from "../../model/source_facts.ts";
import type { Nvlink } from "../../model/machine.ts";

/** A higher count comes from a damaged input. */
export const MAX_LINKS_PER_PAIR = 63;

/**
 * Recovers each GPU's links from the counts between pairs. Through an NVSwitch every pair shows
 * the GPUs' whole count, so a row adds up to more links than any GPU has.
 */
export function nvlinksFromPairs(
  gpus: readonly Ref[],
  between: (a: number, b: number) => number,
): Nvlink<Ref>[] {
  const rows = gpus.map((_, a) => gpus.map((_, b) => a === b ? 0 : between(a, b)));
  const widest = rows.map((row) => Math.max(0, ...row));
  const isSwitched = rows.some((row) => sum(row) > Math.max(...FULL_LINK_COUNTS)) &&
    rows.every((row, a) =>
      row.every((links, b) => a === b || links === Math.min(widest[a] ?? 0, widest[b] ?? 0))
    );
  return rows.map((row, a) => {
    if (isSwitched) return nvlinkWith({ active: widest[a], toSwitch: widest[a] });
    const direct = gpus.map((peer, b) => ({ peer, links: row[b] ?? 0 }));
    return nvlinkWith({ active: sum(row), direct: direct.filter(({ links }) => links > 0) });
  });
}
