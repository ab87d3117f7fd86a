/** The differences between the profiles of two nodes. */
import { present, sortBy } from "../../base/lists.ts";
import { foldNames } from "../../base/words.ts";
import type { ChangeKind, Component, Profile, Trait } from "./profile.ts";

export interface Change {
  readonly kind: ChangeKind;
  /** `host`, a switch or a device. A device that both nodes have goes by its name on the second. */
  readonly subject: string;
  readonly field: string;
  /** `null` on the node that lacks the device. */
  readonly before: string | null;
  readonly after: string | null;
}

const KINDS: readonly ChangeKind[] = ["shape", "link", "version"];

export function diffProfiles(first: Profile, second: Profile): Change[] {
  const { matches, gone, added } = match(first, second);
  // A missing GPU takes its peers' links down too, which is not reported as a further change.
  const lacksGpu = [...gone, ...added].some(({ kind }) => kind === "gpu") ||
    matches.some(([a, b]) => a.isLost !== b.isLost);
  const missing = gone.filter((it) => it.kind !== "switch" && listsAll(second, it));
  const extra = added.filter((it) =>
    it.kind !== "switch" && listsAll(first, it) && listsAll(second, it)
  );
  const changes = [
    ...missing.map((it) => deviceChange(it, describeDevice(it), null)),
    ...extra.map((it) => deviceChange(it, null, describeDevice(it))),
    ...matches.flatMap(([a, b]) => compare(a, b, lacksGpu && Boolean(a.isMeshed || b.isMeshed))),
  ];
  return sortBy(changes, ({ kind }) => [KINDS.indexOf(kind)]);
}

const describeDevice = ({ model, kind, busId }: Component) =>
  present([model ?? kind, busId]).join(" at ");

function deviceChange({ name }: Component, before: string | null, after: string | null): Change {
  return { kind: "shape", subject: name, field: "device", before, after };
}

/** Whether a node's input lists every device of this one's kind. */
const listsAll = (profile: Profile, { kind }: Component) =>
  profile.every(({ listedKinds }) => listedKinds?.includes(kind) ?? true);

/** The names of the first node's devices that the second may or may not have. */
export function unlistedDevices(first: Profile, second: Profile): string[] {
  return match(first, second).gone.filter((it) => it.kind !== "switch" && !listsAll(second, it))
    .map(({ name }) => name);
}

/**
 * Pairs the components by bus id, then by model, since a missing card shifts bus ids, then by kind.
 */
function match(first: Profile, second: Profile) {
  const keys: ((it: Component) => string | null)[] = [
    ({ kind, busId }) => busId && `${kind} ${busId}`,
    ({ kind, model, behind }) => behind ? behind.join() : model && `${kind} ${model}`,
    ({ kind, behind }) => behind ? null : kind,
  ];
  const partners = new Map<Component, Component>();
  const added = new Set(second);
  for (const key of keys) {
    const unmatched = Map.groupBy(added, key);
    for (const a of first.filter((it) => !partners.has(it) && key(it) !== null)) {
      const b = unmatched.get(key(a))?.shift();
      if (b && added.delete(b)) partners.set(a, b);
    }
  }
  return {
    matches: first.flatMap((a) => {
      const b = partners.get(a);
      return b ? [[a, b] as const] : [];
    }),
    gone: first.filter((it) => !partners.has(it)),
    added: [...added],
  };
}

function compare(a: Component, b: Component, lacksPeer: boolean): Change[] {
  const subject = b.behind ? `${b.name} (above ${foldNames(b.behind)})` : b.name;
  const traitsOf = (it: Component): Trait[] => [
    { kind: "shape", field: "model", value: it.model },
    { kind: "shape", field: "state", value: it.isLost ? "lost" : "present" },
    ...it.traits,
  ];
  const traitsOfB = new Map(traitsOf(b).map((trait) => [trait.field, trait]));
  const compared = traitsOf(a).filter(({ countsPeerLinks }) => !(lacksPeer && countsPeerLinks));
  const changes = compared.flatMap(({ kind, field, value: before, tolerance }): Change[] => {
    const after = traitsOfB.get(field)?.value ?? null;
    if (before === null || after === null || before === after) return [];
    if (tolerance && Math.abs(parseFloat(after) / parseFloat(before) - 1) <= tolerance) return [];
    return [{ kind, subject, field, before, after }];
  });
  // A different model differs in everything else too, so only the model is reported.
  return changes[0]?.field === "model" ? changes.slice(0, 1) : changes;
}

/** `GPU3 at x8 (was x16)`, where `was` is the word for the first node. */
export function describeChange({ subject, field, before, after }: Change, was: string): string {
  if (after === null) return `${subject} missing (${before})`;
  if (before === null) return `${subject} extra (${after})`;
  const what = field === "width" || field === "speed" ? "at" : field;
  return `${subject === "host" ? "" : `${subject} `}${what} ${after} (${was} ${before})`;
}
