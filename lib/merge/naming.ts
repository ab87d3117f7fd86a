/** Decides which functions are listed, in what order, and under which names. */
import { busOf, domainOf, formatBusId, parseBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { sortBy } from "../base/lists.ts";
import type { DeviceKind } from "../base/pci_ids.ts";
import { findNicProduct } from "../catalog/nics.ts";
import { isIntegratedDisplay } from "../model/devices.ts";
import { type FunctionFacts, kindFrom, type Ref, refOf } from "../model/source_facts.ts";

export interface Listed {
  readonly ref: Ref;
  readonly name: string;
  readonly kind: DeviceKind;
  readonly facts: FunctionFacts;
  readonly virtualFunctions: number;
}

const KIND_ORDER: readonly DeviceKind[] = ["gpu", "accelerator", "nic", "nvme", "nvswitch"];

export function listDevices(functions: ReadonlyMap<Ref, FunctionFacts>): Listed[] {
  const ofListedKinds: Pick<Listed, "ref" | "kind" | "facts">[] = [];
  functions.forEach((facts, ref) => {
    const kind = kindFrom(facts);
    if (kind) ofListedKinds.push({ ref, kind, facts });
  });
  const candidates = sortBy(ofListedKinds, ({ facts }) => [facts.busId ?? Infinity]);
  const ownerOf = physicalFunctionFinder(candidates.map(({ facts }) => facts));
  const byOwner = Map.groupBy(candidates, ({ facts }) => ownerOf(facts));
  const listed = byOwner.get(null) ?? [];
  enforce("listed devices", listed.length);

  const numbers = numberGpus(listed.filter(({ kind }) => kind === "gpu").map(({ facts }) => facts));
  const taken = new Set([...numbers.values()].map((number) => `gpu${number}`));
  const nameOf = (facts: FunctionFacts, position: number): string => {
    if (numbers.has(facts)) return `GPU${numbers.get(facts)}`;
    const { name, busId } = facts;
    if (name && !taken.has(name.toLowerCase()) && parseBusId(name) === null) {
      taken.add(name.toLowerCase());
      return name;
    }
    return typeof busId === "number" ? formatBusId(busId) : `${name}#${position}`;
  };
  return sortBy(listed, ({ facts, kind }) => [KIND_ORDER.indexOf(kind), numbers.get(facts) ?? 0])
    .map(({ ref, facts, kind }, position) => ({
      ref,
      name: nameOf(facts, position),
      kind,
      facts,
      virtualFunctions: byOwner.get(refOf(facts))?.length ?? facts.virtualFunctions ?? 0,
    }));
}

/**
 * Returns a function from a virtual function to its listed physical function, or to `null`. Where
 * the source does not link the two, a physical NIC of the same vendor on the same bus is taken,
 * unless that is a root bus.
 */
function physicalFunctionFinder(
  functions: readonly FunctionFacts[],
): (facts: FunctionFacts) => Ref | null {
  const isVirtual = (facts: FunctionFacts) =>
    typeof facts.physicalFunction === "number" || findNicProduct(facts)?.virtual === true;
  const busKey = ({ busId, parent, vendorId }: FunctionFacts) =>
    typeof busId === "number" && typeof parent === "number"
      ? `${domainOf(busId)}:${busOf(busId)}:${vendorId}`
      : null;
  const physical = functions.filter((facts) => !isVirtual(facts));
  if (physical.length === functions.length) return () => null;
  const visible = new Set(physical.map(refOf));
  const onBus = Map.groupBy(physical, busKey);
  return (facts) => {
    const owner = facts.physicalFunction;
    if (typeof owner === "number") return visible.has(owner) ? owner : null;
    if (!isVirtual(facts) || busKey(facts) === null) return null;
    return onBus.get(busKey(facts))?.[0]?.busId ?? null;
  };
}

/**
 * Numbers the GPUs by NVML's index. Those without one take the free numbers, in the order given.
 */
function numberGpus(gpus: readonly FunctionFacts[]): Map<FunctionFacts, number> {
  const byNumber = new Map<number, FunctionFacts>();
  const unnumbered = gpus.filter((facts) => {
    const index = facts.gpu?.index;
    if (typeof index !== "number" || byNumber.has(index)) return true;
    byNumber.set(index, facts);
    return false;
  });
  let next = 0;
  // A CPU's display engine is numbered last, since CUDA does not count it.
  for (const facts of sortBy(unnumbered, (it) => [Number(isIntegratedDisplay(it))])) {
    while (byNumber.has(next)) next++;
    byNumber.set(next, facts);
  }
  return new Map([...byNumber].map(([number, facts]) => [facts, number]));
}
