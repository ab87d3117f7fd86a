/**
 * Sorts a fleet into products. A product is a model of GPU in a model of server. The number of GPUs
 * is ignored, and a node that could be a damaged node of a product is counted with that product.
 */
import { minBy, present, sortBy, sum } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { diffProfiles } from "./diff.ts";
import type { Hardware, Profile, Variant } from "./profile.ts";

export interface Product {
  readonly name: string;
  readonly variants: readonly Variant[];
  /** How many nodes show this GPU and this server. Its other nodes were assigned by likeness. */
  readonly confirmed: number;
}

/** The nodes that have the same main GPU and the same server. */
interface Batch extends Hardware {
  readonly name: string;
  readonly mainGpu: string | null;
  /** The profile of its most common variant. */
  readonly profile: Profile;
  readonly variants: Variant[];
  readonly size: number;
}

const NO_HARDWARE: Hardware = { server: null, cpu: null, gpus: [] };
const hardwareOf = ({ profile }: Variant) => profile[0]?.hardware ?? NO_HARDWARE;
const sizeOf = (variants: readonly Variant[]) => sum(variants.map(({ hosts }) => hosts.length));

/** The largest first. */
export function productsOf(variants: readonly Variant[]): Product[] {
  const products: Batch[] = [];
  const bestKnownFirst = sortBy(
    batchesOf(variants).sort((a, b) => compareNames(a.name, b.name)),
    ({ mainGpu, server, size }) => [mainGpu ? 0 : 1, server ? 0 : 1, -size],
  );
  for (const batch of bestKnownFirst) {
    const nearest = minBy(products.filter((it) => mayBelongTo(batch, it)), (it) => [
      isSame(it.server, batch.server) ? 0 : 1,
      isSame(it.mainGpu, batch.mainGpu) ? 0 : 1,
      diffProfiles(it.profile, batch.profile).length,
    ]);
    if (nearest) nearest.variants.push(...batch.variants);
    else products.push(batch);
  }
  return sortBy(products, ({ variants }) => [-sizeOf(variants)])
    .map(({ name, variants, size }) => ({ name, variants, confirmed: size }));
}

function batchesOf(variants: readonly Variant[]): Batch[] {
  const gpuCounts = new Map<string, number>();
  for (const variant of variants) {
    for (const model of hardwareOf(variant).gpus) {
      gpuCounts.set(model, (gpuCounts.get(model) ?? 0) + variant.hosts.length);
    }
  }
  const commonestFirst = sortBy(
    variants.toSorted((a, b) => a.signature < b.signature ? -1 : 1),
    ({ hosts }) => [-hosts.length],
  );
  const described = commonestFirst.map((variant) => {
    const hardware = hardwareOf(variant);
    const [mainGpu = null] = minBy(
      Map.groupBy(hardware.gpus, (model) => model),
      ([model, cards]) => [-cards.length, -(gpuCounts.get(model) ?? 0)],
    ) ?? [];
    const name = present([mainGpu, hardware.server]).join(" in ") || "unknown product";
    return { ...hardware, mainGpu, name, variant };
  });
  return [...Map.groupBy(described, ({ name }) => name).values()].flatMap((members) => {
    const [commonest] = members;
    if (!commonest) return [];
    const { variant: { profile }, ...hardware } = commonest;
    const variants = members.map(({ variant }) => variant);
    return [{ ...hardware, profile, variants, size: sizeOf(variants) }];
  });
}

const isSame = (a: string | null, b: string | null) => a !== null && a === b;
const mayBeSame = (a: string | null, b: string | null) => a === null || b === null || a === b;

function mayBelongTo(batch: Batch, product: Batch): boolean {
  const { mainGpu, server, cpu, gpus, size } = batch;
  // The node may have lost every GPU, and a new mainboard may have changed the server's name.
  if (mainGpu === null) return mayBeSame(server, product.server) || mayBeSame(cpu, product.cpu);
  // Its main GPU may be a display card that is left after the others have gone.
  if (product.gpus.includes(mainGpu) && mayBeSame(server, product.server)) return true;
  // A single node that shares a server or GPU model with others is probably misbuilt.
  return size === 1 &&
    (isSame(server, product.server) || gpus.some((model) => product.gpus.includes(model)));
}
