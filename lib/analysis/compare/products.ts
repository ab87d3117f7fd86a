/**
 * Sorts a fleet into products. A product is a model of GPU in a model of server. The number of GPUs
 * plays no part, and a node that may be a damaged one of a product is counted with that product.
 */
import { minBy, present, sortBy, sum } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { diffProfiles } from "./diff.ts";
import type { Hardware, Kind, Profile } from "./profile.ts";

export interface Product {
  readonly name: string;
  readonly kinds: readonly Kind[];
  /** How many nodes show this GPU and this server. The others are only compared with them. */
  readonly confirmed: number;
}

/** The nodes that have the same main GPU and the same server. */
interface Batch extends Hardware {
  readonly name: string;
  readonly mainGpu: string | null;
  /** Of its most usual kind. */
  readonly profile: Profile;
  readonly kinds: Kind[];
  readonly size: number;
}

const NO_HARDWARE: Hardware = { server: null, cpu: null, gpus: [] };
const hardwareOf = ({ profile }: Kind) => profile[0]?.hardware ?? NO_HARDWARE;
const sizeOf = (kinds: readonly Kind[]) => sum(kinds.map(({ hosts }) => hosts.length));

/** The largest first. */
export function productsOf(kinds: readonly Kind[]): Product[] {
  const products: Batch[] = [];
  const bestKnownFirst = sortBy(
    batchesOf(kinds).sort((a, b) => compareNames(a.name, b.name)),
    ({ mainGpu, server, size }) => [mainGpu ? 0 : 1, server ? 0 : 1, -size],
  );
  for (const batch of bestKnownFirst) {
    const nearest = minBy(products.filter((it) => mayBelongTo(batch, it)), (it) => [
      isSame(it.server, batch.server) ? 0 : 1,
      isSame(it.mainGpu, batch.mainGpu) ? 0 : 1,
      diffProfiles(it.profile, batch.profile).length,
    ]);
    if (nearest) nearest.kinds.push(...batch.kinds);
    else products.push(batch);
  }
  return sortBy(products, ({ kinds }) => [-sizeOf(kinds)])
    .map(({ name, kinds, size }) => ({ name, kinds, confirmed: size }));
}

function batchesOf(kinds: readonly Kind[]): Batch[] {
  const inFleet = new Map<string, number>();
  for (const kind of kinds) {
    for (const model of hardwareOf(kind).gpus) {
      inFleet.set(model, (inFleet.get(model) ?? 0) + kind.hosts.length);
    }
  }
  const usualFirst = sortBy(
    kinds.toSorted((a, b) => a.signature < b.signature ? -1 : 1),
    ({ hosts }) => [-hosts.length],
  );
  const described = usualFirst.map((kind) => {
    const hardware = hardwareOf(kind);
    const [mainGpu = null] = minBy(
      Map.groupBy(hardware.gpus, (model) => model),
      ([model, own]) => [-own.length, -(inFleet.get(model) ?? 0)],
    ) ?? [];
    const name = present([mainGpu, hardware.server]).join(" in ") || "unknown product";
    return { ...hardware, mainGpu, name, kind };
  });
  return [...Map.groupBy(described, ({ name }) => name).values()].flatMap((all) => {
    const kinds = all.map(({ kind }) => kind);
    return all.slice(0, 1).map(({ kind, ...first }) => (
      { ...first, profile: kind.profile, kinds, size: sizeOf(kinds) }
    ));
  });
}

const isSame = (a: string | null, b: string | null) => a !== null && a === b;
const mayBeSame = (a: string | null, b: string | null) => a === null || b === null || a === b;

function mayBelongTo(batch: Batch, product: Batch): boolean {
  const { mainGpu, server, cpu, gpus, size } = batch;
  // It may have lost every GPU, and a new mainboard may have changed the server's name.
  if (mainGpu === null) return mayBeSame(server, product.server) || mayBeSame(cpu, product.cpu);
  // Its main GPU may be a display card that is left after the others have gone.
  if (product.gpus.includes(mainGpu) && mayBeSame(server, product.server)) return true;
  // One node that shares its server or a GPU with others is more likely misbuilt than a product.
  return size === 1 &&
    (isSame(server, product.server) || gpus.some((model) => product.gpus.includes(model)));
}
