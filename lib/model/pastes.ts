/** Joins sources without bus ids, such as `nvidia-smi topo -m`, to those that have them. */
import { sortBy } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { counted, foldNames } from "../base/words.ts";
import { type FunctionFacts, type GapFacts, kindFrom, type Ref, refOf } from "./facts.ts";
import type { Pool } from "./pool.ts";

/** Where each pasted name went: to the function that it is, or to `null` when left out. */
export type Aliases = ReadonlyMap<Ref, Ref | null>;

export function joinPastes(placed: Pool, pasted: Pool): { aliases: Aliases; gaps: GapFacts[] } {
  const gaps: GapFacts[] = [];
  const aliases = new Map([
    ...matchGpus(gpusIn(placed), gpusIn(pasted), gaps),
    ...matchNics(nicsIn(placed), nicsIn(pasted), gaps),
  ]);
  for (const [ref, { input, facts }] of pasted.entries) {
    const target = aliases.get(ref);
    if (target !== null) placed.add(input, facts, target ?? ref);
  }
  return { aliases, gaps };
}

const gpusIn = (pool: Pool) =>
  pool.functions.filter((facts) =>
    kindFrom(facts) === "gpu" && (facts.vendorId ?? VENDOR.nvidia) === VENDOR.nvidia
  );
const nicsIn = (pool: Pool) => pool.functions.filter((facts) => kindFrom(facts) === "nic");

function matchGpus(placed: FunctionFacts[], pasted: FunctionFacts[], gaps: GapFacts[]): Aliases {
  if (placed.length === 0 || pasted.length === 0) return new Map();
  const byUuid = pasted.map((facts) =>
    placed.find((other) => facts.gpu?.uuid && other.gpu?.uuid === facts.gpu.uuid)
  );
  if (byUuid.every(Boolean)) return zip(pasted, byUuid);

  const subject = { subject: "devices", field: "bus_id" };
  if (placed.length !== pasted.length) {
    const reason = `the inputs disagree: the paste without bus ids has ` +
      `${counted(pasted.length, "GPU")}, the rest ${placed.length}; the paste's GPUs are left out`;
    gaps.push({ ...subject, reason, conflict: true });
    return zip(pasted, []);
  }
  gaps.push({ ...subject, reason: "the paste has no bus ids; its GPUs were matched in bus order" });
  return zip(
    sortBy(pasted, (facts) => [facts.gpu?.index ?? 0]),
    sortBy(placed, (facts) => [facts.busId ?? Infinity]),
  );
}

/** A NIC is matched by its RDMA name. Kept without a match, it would be counted twice. */
function matchNics(placed: FunctionFacts[], pasted: FunctionFacts[], gaps: GapFacts[]): Aliases {
  if (placed.length === 0) return new Map();
  const matches = pasted.map(({ name }) =>
    placed.find((other) => other.nic?.ports?.some((port) => port.device === name))
  );
  const lost = pasted.filter((_, index) => !matches[index]).map((facts) => facts.name ?? "");
  if (lost.length > 0) {
    const reason = `no other input names the paste's ${foldNames(lost)}, so they are left out`;
    gaps.push({ subject: "devices", field: "name", reason });
  }
  return zip(pasted, matches);
}

function zip(from: FunctionFacts[], to: (FunctionFacts | undefined)[]): Aliases {
  return new Map(from.map((facts, index) => [refOf(facts), to[index] ? refOf(to[index]) : null]));
}
