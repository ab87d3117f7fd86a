/** Collects what several sources say about each function, and notes where two inputs disagree. */
import { hex } from "../base/bus_id.ts";
import { findGpuProduct } from "../catalog/gpus.ts";
import { type FunctionFacts, type GapFacts, type Ref, refOf } from "./facts.ts";
import type { Nvlink } from "./machine.ts";

/** The facts that two inputs on one machine must agree about, by their JSON field. */
const MUST_AGREE: Record<string, (facts: FunctionFacts) => string | number | null | undefined> = {
  "pci.device_id": ({ deviceId }) => typeof deviceId === "number" ? hex(deviceId, 4) : null,
  "model": (facts) => findGpuProduct({ ...facts, model: facts.model ?? facts.description })?.name,
  "numa_node": (facts) => facts.numaNode,
  "link.width": (facts) => facts.link?.width,
  "gpu.uuid": (facts) => facts.gpu?.uuid,
  "gpu.nvlink.active": (facts) => facts.gpu?.nvlink?.active,
};

/** Copies into `target` whatever it does not know yet. The first source to know a fact wins. */
export function fill<T extends object>(target: T, source: T): T {
  for (const key in source) target[key] ??= source[key];
  return target;
}

export function conflict(
  subject: Ref,
  field: string,
  [first, kept]: [input: string, value: string | number],
  [second, other]: [input: string, value: string | number],
): GapFacts {
  const reason = `the inputs disagree: ${first} says ${kept}, but ${second} says ${other}`;
  return { subject, field, reason, conflict: true };
}

export class Pool {
  readonly entries = new Map<Ref, { input: string; facts: FunctionFacts }>();
  readonly conflicts: GapFacts[] = [];

  /** `input` is the file that the facts came from. The sources in one file never conflict. */
  add(input: string, facts: FunctionFacts, ref: Ref = refOf(facts)): void {
    const entry = this.entries.get(ref);
    if (!entry) {
      this.entries.set(ref, { input, facts });
      return;
    }
    if (entry.input !== input) {
      for (const [field, read] of Object.entries(MUST_AGREE)) {
        const [kept, other] = [read(entry.facts) ?? null, read(facts) ?? null];
        if (kept === null || other === null || kept === other) continue;
        this.conflicts.push(conflict(ref, field, [entry.input, kept], [input, other]));
        // The first may know its model only by its ids, which this name would otherwise hide.
        if (field === "model") facts = { ...facts, model: null };
      }
    }
    entry.facts = combine(entry.facts, facts);
  }

  get functions(): FunctionFacts[] {
    return [...this.entries.values()].map((entry) => entry.facts);
  }
}

function combine(first: FunctionFacts, second: FunctionFacts): FunctionFacts {
  const both = fill({ ...first }, second);
  // A place in the tree is one fact: "on the root bus" must not gain a parent from elsewhere.
  const placed = first.root ? first : second.root ? second : null;
  if (placed) [both.parent, both.port] = [placed.parent, placed.port];
  if (first.link && second.link) both.link = fill({ ...first.link }, second.link);
  if (first.nic && second.nic) {
    both.nic = fill({ ...first.nic }, second.nic);
    if (!both.nic.ports?.length) both.nic.ports = second.nic.ports;
  }
  if (first.gpu && second.gpu) {
    both.gpu = fill({ ...first.gpu }, second.gpu);
    const [a, b] = [first.gpu.nvlink, second.gpu.nvlink];
    if (a && b) both.gpu.nvlink = combineNvlink(a, b);
  }
  return both;
}

/** `nvidia-smi nvlink -s` knows each link's state, and a matrix knows where the links lead. */
function combineNvlink(a: Nvlink<Ref>, b: Nvlink<Ref>): Nvlink<Ref> {
  const states = a.total !== null || b.total === null ? a : b;
  const { direct, toSwitch, toOther } = a.direct.length + a.toSwitch > 0 ? a : b;
  return { ...states, direct, toSwitch: Math.min(toSwitch, states.active), toOther };
}
