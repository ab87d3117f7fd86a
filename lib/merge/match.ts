/**
 * Decides which functions of different inputs are one device: by bus id; else by UUID, serial or
 * GUID; else by NVML's index or the RDMA name; else in bus order, with a gap.
 */
import type { BusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { flatten, present, sortBy, unique } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { compareNames, counted, foldNames } from "../base/words.ts";
import { canDoRdma } from "../catalog/nics.ts";
import {
  type FunctionFacts,
  type GapFacts,
  kindFrom,
  type Ref,
  refOf,
} from "../model/source_facts.ts";
import { BusRegistry } from "../model/registry.ts";
import { identitiesOf } from "./identity.ts";
import type { Claim, Input } from "./input.ts";

/** One PCI function, with every input's claims about it. */
export interface Match {
  readonly ref: Ref;
  readonly claims: Claim[];
}

export interface Matching {
  readonly matches: readonly Match[];
  /** Translates an input's reference into the merged machine's; `null` when it was left out. */
  readonly resolve: (input: Input, ref: Ref) => Ref | null;
  readonly gaps: readonly GapFacts[];
}

const functionsOf = ({ facts }: Input) => flatten(facts.map(({ functions }) => functions));
const hasBusId = (facts: FunctionFacts): facts is FunctionFacts & { busId: BusId } =>
  typeof facts.busId === "number";
const isGpu = (facts: FunctionFacts) => kindFrom(facts) === "gpu";
const isNic = (facts: FunctionFacts) => kindFrom(facts) === "nic";
const listsAllGpus = ({ facts }: Input) => facts.some(({ coverage }) => coverage);
const someClaim = ({ claims }: Match, test: (facts: FunctionFacts) => unknown) =>
  claims.some(({ value }) => test(value));

/**
 * The names that the driver assigns, such as `GPU0` or `mlx5_0`. Unlike a serial, they can change.
 */
function driverNames({ gpu, nic, busId, name }: FunctionFacts): string[] {
  if (typeof gpu?.index === "number") return [`GPU${gpu.index}`];
  return present([...nic?.ports?.map(({ device }) => device) ?? [], nic && !busId && name]);
}

export function matchFunctions(inputs: readonly Input[]): Matching {
  const matcher = new Matcher();
  for (const input of inputs) {
    for (const facts of functionsOf(input).filter(hasBusId)) matcher.addByBusId(input, facts);
  }
  // Inputs with port states go first, then those that list all GPUs. Later inputs can then match
  // the names that those have added.
  for (const input of sortBy(inputs, (it) => [matchingOrder(it)])) {
    matcher.addWithoutBusIds(input);
  }
  return matcher;
}

function matchingOrder(input: Input): number {
  if (listsAllGpus(input)) return 1;
  return functionsOf(input).some(({ nic }) => nic?.ports?.length) ? 0 : 2;
}

/** A function from an input without bus ids, and its match; `null` leaves the function out. */
type Pairing = [FunctionFacts, Match | null];

class Matcher implements Matching {
  readonly matches: Match[] = [];
  readonly gaps: GapFacts[] = [];
  readonly #registry = new BusRegistry<Match>();
  readonly #targets = new Map<Input, Map<Ref, Ref | null>>();

  readonly resolve = (input: Input, ref: Ref): Ref | null => {
    const target = this.#targets.get(input)?.get(ref);
    return target === undefined ? ref : target;
  };

  addByBusId(input: Input, facts: FunctionFacts & { busId: BusId }): void {
    this.#addClaim(this.#registry.at(facts.busId) ?? this.#create(facts.busId), input, facts);
  }

  addWithoutBusIds(input: Input): void {
    const functions = functionsOf(input).filter((facts) => !hasBusId(facts));
    if (functions.length === 0) return;
    // In an input that has bus ids, a device without one is an extra device, such as a NIC that
    // NCCL cannot place.
    const isPaste = functions.length === functionsOf(input).length;
    const pairings = new Map<FunctionFacts, Match | null | undefined>(
      isPaste
        ? this.#matchPaste(input, functions)
        : functions.map((facts) => [facts, this.#findUnique(driverNames(facts))]),
    );
    const targets = new Map<Ref, Ref | null>();
    for (const facts of functions) {
      const known = pairings.get(facts);
      const match = known === undefined ? this.#create(refOf(facts)) : known;
      if (match) this.#addClaim(match, input, facts);
      targets.set(refOf(facts), match?.ref ?? null);
    }
    this.#targets.set(input, targets);
  }

  /** A paste whose GPUs match none may be from another machine, so its NICs are left out too. */
  #matchPaste(input: Input, pasted: FunctionFacts[]): Pairing[] {
    const gpus = this.#matchGpus(input, pasted.filter(isGpu));
    const matchesNoGpu = gpus.length > 0 && gpus.every(([, match]) => !match);
    if (matchesNoGpu) return pasted.map((facts) => [facts, null]);
    return [...gpus, ...this.#matchNics(pasted.filter(isNic))];
  }

  /**
   * A GPU that is paired with `null` is left out. A GPU that is not in the result is a new device.
   */
  #matchGpus(input: Input, pasted: FunctionFacts[]): Pairing[] {
    const vendorOf = (facts: FunctionFacts | undefined) => facts?.vendorId ?? VENDOR.nvidia;
    const sameVendor = this.matches.filter((match) =>
      someClaim(match, (facts) => isGpu(facts) && vendorOf(facts) === vendorOf(pasted[0]))
    );
    if (sameVendor.length === 0 || pasted.length === 0) return [];
    const pairWith = (matches: readonly (Match | undefined)[]) =>
      pasted.map((facts, at): Pairing => [facts, matches[at] ?? null]);
    const isComplete = (matches: (Match | undefined)[]) =>
      unique(present(matches)).length === pasted.length;

    const byIdentity = pasted.map((facts) => this.#findUnique(identitiesOf(facts)));
    if (isComplete(byIdentity)) return pairWith(byIdentity);

    // A container numbers its GPUs from 0, so indexes are comparable only when the counts agree.
    const reachable = sameVendor.filter((it) =>
      !someClaim(it, ({ gpu }) => gpu?.state && gpu.state !== "ok")
    );
    const known = reachable.length === pasted.length ? reachable : sameVendor;
    const countsAgree = known.length === pasted.length;
    const byIndex = pasted.map((facts, at) =>
      byIdentity[at] ?? this.#findUnique(driverNames(facts))
    );
    if (isComplete(byIndex) && (countsAgree || !listsAllGpus(input))) return pairWith(byIndex);
    const mayBeIncomplete = sameVendor.every(({ ref, claims }) =>
      typeof ref === "string" && !claims.some((claim) => listsAllGpus(claim.input))
    );
    if (mayBeIncomplete) return pairWith(byIndex).filter(([, match]) => match);

    const gapFields = { subject: "devices", field: "bus_id" };
    if (!countsAgree) {
      const reason = `the inputs disagree: ${input.name} has ${counted(pasted.length, "GPU")}, ` +
        `the rest ${sameVendor.length}; its devices have no bus ids, and are left out`;
      this.gaps.push({ ...gapFields, reason, conflict: true });
      return pairWith([]);
    }
    const reason = "the paste has no bus ids; its GPUs were matched in bus order";
    this.gaps.push({ ...gapFields, reason });
    const free = inBusOrder(known.filter((match) => !byIdentity.includes(match)));
    pasted = sortBy(pasted, ({ gpu }) => [gpu?.index ?? 0]);
    return pairWith(pasted.map((facts) => this.#findUnique(identitiesOf(facts)) ?? free.shift()));
  }

  #matchNics(pasted: FunctionFacts[]): Pairing[] {
    const pairings = pasted.map((facts): Pairing => [
      facts,
      this.#findUnique(identitiesOf(facts)) ?? this.#findUnique(driverNames(facts)) ?? null,
    ]);
    const onBus = this.matches.filter((it) => typeof it.ref === "number" && someClaim(it, isNic));
    const unmatched = pairings.filter(([, match]) => !match).map(([facts]) => facts);
    if (onBus.length === 0 || unmatched.length === 0) return pairings.filter(([, match]) => match);

    // The kernel numbers RDMA devices in the order of discovery, usually bus order. That guess is
    // made only for NICs with ports, whose states would otherwise be lost.
    const unnamed = inBusOrder(
      onBus.filter((it) =>
        someClaim(it, canDoRdma) && !someClaim(it, ({ nic }) => nic?.ports?.length)
      ),
    );
    const isNumbered = ({ name, nic }: FunctionFacts) =>
      /^mlx5_\d+$/.test(name ?? "") && nic?.ports?.length;
    const names = foldNames(unmatched.map(({ name }) => name ?? ""));
    const gapFields = { subject: "devices", field: "name" };
    if (unnamed.length === pasted.length && unmatched.filter(isNumbered).length === pasted.length) {
      this.gaps.push({
        ...gapFields,
        reason: `${names} have no bus ids, and were matched in bus order`,
      });
      return pasted.toSorted((a, b) => compareNames(a.name ?? "", b.name ?? ""))
        .map((facts, at) => [facts, unnamed[at] ?? null]);
    }
    // Adding the unmatched NICs as new devices would count them twice.
    const reason = `no other input names the paste's ${names}, so they are left out`;
    this.gaps.push({ ...gapFields, reason });
    return pairings;
  }

  /** The device of the first name that only one device has. Two GPUs of a GB200 share a serial. */
  #findUnique(names: readonly string[]): Match | undefined {
    return names.map((name) => this.#registry.named(name)).find(({ length }) => length === 1)?.[0];
  }

  #create(ref: Ref): Match {
    const match = { ref, claims: [] };
    enforce("PCI functions", this.matches.push(match));
    return match;
  }

  #addClaim(match: Match, input: Input, facts: FunctionFacts): void {
    match.claims.push({ input, value: facts });
    this.#registry.add(
      match,
      facts.busId ?? null,
      () => [...identitiesOf(facts), ...driverNames(facts)],
    );
  }
}

function inBusOrder(matches: readonly Match[]): Match[] {
  return sortBy(matches, ({ ref }) => [typeof ref === "number" ? ref : Infinity]);
}
