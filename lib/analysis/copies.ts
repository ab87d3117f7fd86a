/** Compares each measured copy with its route's ceiling, and with other copies of the same kind. */
import type { Copy } from "../base/copy_result.ts";
import { median, present, sortBy } from "../base/lists.ts";
import { deviceNamed } from "../model/lookup.ts";
import type { Topology } from "./topology.ts";

export interface GradedCopy extends Copy {
  readonly ceiling: number | null;
  readonly percent: number | null;
  /** Far below the other copies of its kind and class. */
  readonly isLow: boolean;
}

/** A copy is marked as low when it is below this share of the median of comparable copies. */
export const LOW_SHARE = 0.75;

/** Without a `topology`, there are no ceilings. */
export function gradeCopies(topology: Topology | null, copies: readonly Copy[]): GradedCopy[] {
  const rows = Map.groupBy(copies, ({ kind, gpu }) => `${kind} ${gpu}`);
  // Where the routes are unknown, pairs may differ by design. The GPUs of a node are wired the same
  // way, so each GPU's fastest copy is compared with the others' fastest, its second fastest with
  // their second fastest, and so on.
  const placeInRow = (copy: Copy) =>
    sortBy(rows.get(`${copy.kind} ${copy.gpu}`) ?? [], (it) => [-(it.gbytesPerSec ?? 0)])
      .indexOf(copy);
  const routed = copies.map((copy) => {
    const { ceiling = null, family = null } = topology ? familyAndCeilingOf(topology, copy) : {};
    return { copy, ceiling, family: family ?? `${copy.kind} place ${placeInRow(copy)}` };
  });
  const families = Map.groupBy(routed, ({ family }) => family);
  return routed.map(({ copy, ceiling, family }) => {
    const rate = copy.gbytesPerSec;
    const siblings = families.get(family)?.filter((other) => other.copy !== copy) ?? [];
    const medianRate = median(present(siblings.map(({ copy }) => copy.gbytesPerSec)));
    return {
      ...copy,
      ceiling,
      percent: rate !== null && ceiling ? rate / ceiling * 100 : null,
      isLow: rate !== null && rate < medianRate * LOW_SHARE,
    };
  });
}

function familyAndCeilingOf({ machine, pathToRoot, route }: Topology, { kind, gpu, peer }: Copy) {
  const from = deviceNamed(machine, gpu);
  const to = peer === null ? undefined : deviceNamed(machine, peer);
  if (from && to) {
    const { gbytesPerSec, label } = route(from, to);
    // Where the NVLinks are unknown, the route's rate is only that of its PCIe side.
    const rate = from.gpu?.nvlink && to.gpu?.nvlink ? gbytesPerSec : null;
    return {
      family: label && `${kind} ${label}`,
      ceiling: rate && rate * (kind === "gpu-both-ways" ? 2 : 1),
    };
  }
  // A GPU on C2C reaches host memory over C2C, whatever PCIe link it has.
  const narrowest = !from || from.gpu?.c2c
    ? from?.gpu?.product?.c2cGbytesPerSec ?? NaN
    : Math.min(...pathToRoot(from).links.map(({ ceiling }) => ceiling ?? NaN));
  return {
    family: `${kind} ${from?.model}`,
    ceiling: Number.isFinite(narrowest) ? narrowest : null,
  };
}
