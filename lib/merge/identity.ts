/** Tells whether two inputs describe the same device, and the same machine. */
import { formatBusId } from "../base/bus_id.ts";
import { InputError } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";
import { pairs, present, unique } from "../base/lists.ts";
import { counted } from "../base/words.ts";
import { rowsOf } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import { isIntegratedDisplay } from "../model/devices.ts";
import { type FunctionFacts, type GapFacts, kindFrom } from "../model/source_facts.ts";
import { type Claim, conflict, type Input } from "./input.ts";

/** Each pair of inputs can give a conflict. This many are enough to show the problem. */
const MAX_CONFLICTS = 2;

/**
 * A function's UUID, serial or GUID, each with its JSON field. A value of all zeros was masked, and
 * is skipped.
 */
function identityFields({ gpu, nic }: FunctionFacts): [field: string, value: string][] {
  const isIdentity = ({ role }: { role: string }) => role === "identity";
  const fields = [
    ...gpu ? rowsOf(GPU_FACTS).filter(isIdentity).map((it) => [`gpu.${it.json}`, gpu[it.key]]) : [],
    ...nic ? rowsOf(NIC_FACTS).filter(isIdentity).map((it) => [`nic.${it.json}`, nic[it.key]]) : [],
  ];
  return fields.flatMap(([field, value]) =>
    typeof value === "string" && !/^(?:GPU-)?[0-]*$/.test(value) ? [[`${field}`, value]] : []
  );
}

export function identitiesOf(facts: FunctionFacts): string[] {
  return identityFields(facts).map(([, value]) => value);
}

const isRedacted = ({ facts }: Input) => facts.some(({ host }) => host?.name === REDACTED_HOST);

/** Why two claims on one bus id or index are not about the same device; `null` when they may be. */
export function identityConflict(first: Claim, second: Claim): Omit<GapFacts, "subject"> | null {
  // Redaction replaces identities, so a redacted input cannot be compared with an original.
  if (isRedacted(first.input) !== isRedacted(second.input)) return null;
  const others = new Map(identityFields(second.value));
  const [field, value] = identityFields(first.value)
    .find(([field, value]) => (others.get(field) ?? value) !== value) ?? [];
  if (field === undefined) return null;
  return conflict("", field, { ...first, value }, { ...second, value: others.get(field) });
}

/**
 * Throws if the inputs' GPUs show that they come from different machines. Returns a conflict where
 * some GPUs are only missing from one input.
 */
export function checkOneMachine(inputs: readonly Input[]): GapFacts[] {
  if (inputs.length < 2) return [];
  const listings = inputs.map(listGpus).filter(({ gpus }) => gpus.size > 0);
  // A command that ran a thousand times lists the same GPUs each time.
  const byContent = Map.groupBy(
    listings,
    ({ gpus, isWholeBus }) =>
      `${isWholeBus} ${[...gpus].map(([busId, reports]) => [busId, reports.map(identitiesOf)])}`,
  );
  const distinct = present([...byContent.values()].map(([first]) => first));
  enforce("different lists of GPUs for one machine", distinct.length);
  return pairs(distinct)
    .flatMap(([a, b]) => [...compareListings(a, b), ...compareListings(b, a)])
    .slice(0, MAX_CONFLICTS);
}

/** The GPUs with a bus id in one input. */
interface GpuListing {
  readonly input: Input;
  /** What each of the input's sources reports for the GPU at a bus id. */
  readonly gpus: ReadonlyMap<FunctionFacts["busId"], readonly FunctionFacts[]>;
  /** The vendor of each function without a class, as from `lspci -tv`. It may still be a GPU. */
  readonly unclassified: ReadonlyMap<FunctionFacts["busId"], FunctionFacts["vendorId"]>;
  readonly listsAllGpus: boolean;
  readonly isWholeBus: boolean;
}

function listGpus(input: Input): GpuListing {
  const functions = input.facts.flatMap(({ functions }) => functions);
  // An Intel CPU's display engine is skipped, since only a source with class codes calls it a GPU.
  const gpus = functions.filter((facts) =>
    kindFrom(facts) === "gpu" && typeof facts.busId === "number" && !isIntegratedDisplay(facts)
  );
  const unclassified = functions.filter((it) => !it.classCode && !it.kind && it.vendorId);
  return {
    input,
    gpus: Map.groupBy(gpus, ({ busId }) => busId),
    unclassified: new Map(unclassified.map(({ busId, vendorId }) => [busId, vendorId])),
    listsAllGpus: input.facts.some(({ coverage }) => coverage),
    isWholeBus: input.facts.some(({ coverage }) => coverage === "bus"),
  };
}

/** Looks for the GPUs of `b` in `a`. Throws if the two cannot be the same machine. */
function compareListings(a: GpuListing, b: GpuListing): GapFacts[] {
  const absent = present(
    [...b.gpus].filter(([busId, theirs]) =>
      !a.gpus.has(busId) &&
      !theirs.some(({ vendorId }) => vendorId && vendorId === a.unclassified.get(busId))
    ).map(([busId]) => busId),
  );
  const isOtherDevice = (ours: FunctionFacts, theirs: FunctionFacts) =>
    identityConflict({ input: a.input, value: ours }, { input: b.input, value: theirs }) !== null;
  const replaced = [...b.gpus].filter(([busId, reports]) =>
    a.gpus.get(busId)?.some((ours) => reports.some((theirs) => isOtherDevice(ours, theirs)))
  );
  const differentMachines = (evidence: string) =>
    new InputError(
      `${a.input.name} and ${b.input.name} describe different machines: ${evidence}; ` +
        "to compare them, use `topo diff`",
    );
  if (replaced.length > 1 && replaced.length === b.gpus.size) {
    throw differentMachines("every GPU has another UUID or serial");
  }
  if (a.isWholeBus && absent.length > b.gpus.size / 2) {
    throw differentMachines(
      `the first lacks ${absent.length} of the second's ${counted(b.gpus.size, "GPU")}`,
    );
  }
  const sharesNone = absent.length === b.gpus.size && Math.min(a.gpus.size, b.gpus.size) > 1;
  // A container's list of all GPUs is a subset of its host's. Lists that each lack a GPU conflict.
  const differBothWays = a.listsAllGpus && b.listsAllGpus &&
    [...a.gpus.keys()].some((busId) => !b.gpus.has(busId));
  if (absent.length === 0 || !(a.isWholeBus || sharesNone || differBothWays)) return [];
  const reason = `the inputs disagree, and may be different machines: ${b.input.name} has a GPU ` +
    `at ${unique(absent).map(formatBusId).join(", ")}, but ${a.input.name} has none there`;
  return [{ subject: "devices", field: "bus_id", reason, conflict: true }];
}
