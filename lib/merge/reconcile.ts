/**
 * Makes one set of facts from several inputs' claims. The most trusted input wins, and a gap
 * records any disagreement. So that the order of arguments cannot hide a fault, the worst health
 * reading always wins, and the worse link wins between equally trusted inputs.
 */
import { hex } from "../base/bus_id.ts";
import { minBy, sum } from "../base/lists.ts";
import { findGpuProduct } from "../catalog/gpus.ts";
import { type FactTable, nullValuesOf, rowsOf, type Values } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { HOST_FACTS } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import type { Scalar } from "../facts/value_types.ts";
import {
  type Draft,
  type FunctionFacts,
  type GapFacts,
  hasOnlyTruncatedName,
  type Ref,
  type Some,
} from "../model/source_facts.ts";
import type { AerCounts, Host, Nvlink, RdmaPort } from "../model/machine.ts";
import { identityConflict } from "./identity.ts";
import { type Claim, conflict } from "./input.ts";

/** Fills the fields of `target` that are `null` or missing from `source`. */
export function fillMissing<T extends object>(target: T, source: T): T {
  for (const key in source) target[key] ??= source[key];
  return target;
}

/** How the inputs' values of one field are compared. */
interface Rule<T> {
  readonly field: string;
  /**
   * The value as a conflict shows it. Values with equal results agree, and `null` agrees with all.
   */
  readonly show: (value: T) => Scalar | null;
  /** Higher is worse. It decides between equally trusted inputs. */
  readonly severity?: (value: T) => number;
  /** For a health reading, the worst value wins, whichever input it is from. */
  readonly isReading?: boolean;
}

/** Chooses each field's value among the claims about one subject, and adds a gap for a conflict. */
class ConflictResolver<Subject> {
  constructor(
    readonly ref: Ref,
    /** The most trusted input first. */
    readonly claims: readonly Claim<Subject>[],
    readonly gaps: GapFacts[],
  ) {}

  decide<T>(read: (subject: Subject) => T | null | undefined, rule: Rule<T>): T | undefined {
    const { field, show, severity = () => 0, isReading } = rule;
    const known = this.claims.flatMap(({ input, value: subject }) => {
      const value = read(subject) ?? null;
      return value === null ? [] : [{ input, value }];
    });
    const kept = minBy(known, (it) => [isReading ? 0 : it.input.rank, -severity(it.value)]);
    const shown = known.map((it) => ({ ...it, value: show(it.value) }))
      .filter(({ value }) => value !== null);
    const other = shown.find(({ value }) => value !== shown[0]?.value);
    if (shown[0] && other) this.gaps.push(conflict(this.ref, field, shown[0], other));
    return kept?.value;
  }

  decideFacts<Table extends FactTable>(
    table: Table,
    prefix: string,
    read: (subject: Subject) => Some<Values<Table>> | undefined,
  ): Some<Values<Table>> {
    const entries = rowsOf(table).map(({ key, json, role, type, severity }) => {
      // Labels are not compared, since tools spell them differently. Of the readings, only a fault
      // flag can conflict, since counts change between captures.
      const isCompared = role === "shape" || role === "link" || role === "version";
      const isFaultFlag = role === "reading" && severity && type.schema !== "count";
      const show = (value: Scalar) => {
        if (isCompared && !type.tolerance) return type.format?.(value) ?? value;
        return isFaultFlag && value !== "hidden" ? value : null;
      };
      const rule = { field: prefix + json, show, severity, isReading: role === "reading" };
      return [key, this.decide((it): Scalar | null | undefined => read(it)?.[key], rule)];
    });
    return Object.fromEntries(entries);
  }
}

/** Makes one claim for each input, most trusted first. Within an input, the earlier source wins. */
function byInput<T>(claims: readonly Claim<T>[], combine: (a: T, b: T) => T): Claim<T>[] {
  return [...Map.groupBy(claims, ({ input }) => input)]
    .map(([input, inputClaims]) => ({
      input,
      value: inputClaims.map(({ value }) => value).reduce(combine),
    }))
    .sort((a, b) => a.input.rank - b.input.rank);
}

export function reconcileHost(claims: readonly Claim<Some<Host>>[], gaps: GapFacts[]): Some<Host> {
  const inputs = byInput(claims, (a, b) => fillMissing({ ...a }, b));
  if (inputs[0] && inputs.length === 1) return inputs[0].value;
  return new ConflictResolver("host", inputs, gaps).decideFacts(HOST_FACTS, "", (host) => host);
}

export function reconcileFunction(
  ref: Ref,
  claims: readonly Claim[],
  gaps: GapFacts[],
): FunctionFacts {
  if (claims.every(({ input }) => input === claims[0]?.input)) {
    return claims.map(({ value }) => value).reduce(combine);
  }
  // A claim with another UUID or serial than the most trusted one is about a different device.
  const inputs = byInput(claims, combine).filter((claim, _, [best]) => {
    if (!best || claim === best) return true;
    const problem = identityConflict(best, claim);
    if (problem) gaps.push({ ...problem, subject: ref });
    return !problem;
  });
  const merged = inputs.map(({ value }) => value).reduce(combine);
  return inputs.length === 1
    ? merged
    : resolveConflicts(merged, new ConflictResolver(ref, inputs, gaps));
}

function combine(first: FunctionFacts, second: FunctionFacts): FunctionFacts {
  const both: Draft<FunctionFacts> = fillMissing({ ...first }, second);
  // The root and the parent come from one source, so a device on a root bus gains no parent.
  const inTree = [first, second].find(({ root }) => root);
  if (inTree) {
    both.parent = inTree.parent;
    both.port = inTree.port ?? (both.port === "switch" ? null : both.port);
  }
  if (first.link && second.link) both.link = fillMissing({ ...first.link }, second.link);
  if (first.nic && second.nic) {
    const nic: Draft<typeof first.nic> = fillMissing({ ...first.nic }, second.nic);
    if (!nic.interfaces?.length) nic.interfaces = second.nic.interfaces;
    nic.ports = combinePorts(first.nic.ports ?? [], second.nic.ports ?? []);
    both.nic = nic;
  }
  if (first.gpu && second.gpu) {
    const gpu: Draft<typeof first.gpu> = fillMissing({ ...nullValuesOf(GPU_FACTS) }, first.gpu);
    both.gpu = fillMissing(gpu, second.gpu);
    const [a, b] = [first.gpu.nvlink, second.gpu.nvlink];
    if (a && b) gpu.nvlink = combineNvlink(a, b, typeof both.busId === "number");
    gpu.c2c ||= second.gpu.c2c;
  }
  return both;
}

function combinePorts(first: readonly RdmaPort[], second: readonly RdmaPort[]) {
  if (first.length === 0) return second;
  return first.map((port) => {
    const samePort = second.find((other) => other.port === port.port);
    return fillMissing({ ...port }, samePort ?? port);
  });
}

/** `nvidia-smi nvlink -s` knows each link's state, and a matrix knows where the links lead. */
function combineNvlink(a: Nvlink<Ref>, b: Nvlink<Ref>, hasBusIds = true): Nvlink<Ref> {
  const states = a.total !== null || b.total === null ? a : b;
  const hasEnds = a.toSwitch > 0 ||
    a.direct.some(({ peer }) => hasBusIds || typeof peer === "string");
  const { direct, toSwitch, toOther } = hasEnds ? a : b;
  const errors = a.errors ?? b.errors;
  return { ...states, direct, toSwitch: Math.min(toSwitch, states.active), toOther, errors };
}

const asIs = (value: Scalar) => value;
const total = (counts: object) => sum(Object.values(counts).map(Number));

/**
 * The rule for an error counter: it grows between captures, so the highest wins without a conflict.
 */
const counterRule = <T>(severity: (value: T) => number): Rule<T> => (
  { field: "", show: () => null, severity, isReading: true }
);

/** One fatal error outweighs any realistic number of other errors. */
const FATAL_ERROR_WEIGHT = 1e12;
const aerSeverity = (aer: AerCounts) => aer.fatal * FATAL_ERROR_WEIGHT + total(aer);

function hasDriver({ driver, unbound }: FunctionFacts): boolean | null {
  if (unbound) return false;
  return driver ? true : null;
}

/** Decides each field on which inputs can disagree, and records their conflicts. */
function resolveConflicts(
  merged: FunctionFacts,
  resolver: ConflictResolver<FunctionFacts>,
): FunctionFacts {
  const productOf = (facts: FunctionFacts) =>
    hasOnlyTruncatedName(facts)
      ? null
      : findGpuProduct({ ...facts, model: facts.model ?? facts.description })?.name;
  resolver.decide((it) => it.deviceId, { field: "pci.device_id", show: (id) => hex(id, 4) });
  resolver.decide((it) => it.numaNode, { field: "numa_node", show: asIs });
  const product = resolver.decide(productOf, { field: "model", show: asIs });
  const modelClaim = resolver.claims.find(({ value }) =>
    value.model && (productOf(value) ?? product) === product
  );
  const width = resolver.decide((it) => it.link?.width, {
    field: "link.width",
    show: asIs,
    severity: (width) => -width,
  });
  // A GPU's link speed is judged by whether it was awake, so both come from the same input.
  const speeds = resolver.claims.filter(({ value }) => value.link?.generation);
  const speed = minBy(speeds, ({ input, value: { gpu, link } }) => [
    gpu?.awake ? 0 : 1,
    input.rank,
    link?.generation ?? 0,
  ])?.value;
  // nvidia-smi reports the lower of the card's and the slot's maximum. An input that shows the PCI
  // tree has the card's own.
  const maxGeneration =
    resolver.claims.find(({ value }) =>
      typeof value.parent === "number" && value.link?.maxGeneration
    )
      ?.value.link?.maxGeneration ?? merged.link?.maxGeneration;
  const isDriverBound = resolver.decide(hasDriver, {
    field: "driver",
    show: (isBound) => isBound ? "bound" : "not bound",
    severity: (isBound) => isBound ? 0 : 1,
  });
  return {
    ...merged,
    ...isDriverBound === false && { driver: null, unbound: true },
    model: modelClaim?.value.model,
    link: { ...merged.link, width, maxGeneration, generation: speed?.link?.generation },
    aer: resolver.decide((it) => it.aer, counterRule(aerSeverity)),
    fatalErrorsBelow: resolver.decide((it) => it.fatalErrorsBelow, counterRule(Number)),
    acsRedirects: resolver.decide((it) => it.acsRedirects, {
      field: "acs_redirects",
      show: asIs,
      severity: Number,
    }),
    iommu: resolver.decide((it) => it.iommu, {
      field: "iommu",
      show: asIs,
      severity: (mode) => Number(mode === "translated"),
    }),
    gpu: merged.gpu &&
      { ...resolveGpuConflicts(merged.gpu, resolver), ...speed && { awake: speed.gpu?.awake } },
    nic: merged.nic && resolveNicConflicts(merged.nic, resolver),
  };
}

function resolveGpuConflicts(
  gpu: NonNullable<FunctionFacts["gpu"]>,
  resolver: ConflictResolver<FunctionFacts>,
) {
  // A matrix counts only the links to GPUs in its view, so it may show fewer than are up.
  const activeLinks = gpu.nvlink?.total ? gpu.nvlink.active : 0;
  const mayBePartial = ({ total, toSwitch, active }: Nvlink<Ref>) =>
    total === null && toSwitch === 0 && active < activeLinks;
  const completeNvlink = ({ gpu }: FunctionFacts) =>
    gpu?.nvlink && !mayBePartial(gpu.nvlink) ? gpu.nvlink : null;
  const fewest = resolver.decide(completeNvlink, {
    field: "gpu.nvlink.active",
    show: ({ active }) => active,
    severity: ({ active }) => -active,
  });
  const nvlink = fewest?.total && gpu.nvlink ? combineNvlink(fewest, gpu.nvlink) : gpu.nvlink;
  const errors = resolver.decide((it) => it.gpu?.nvlink?.errors, counterRule(total)) ?? null;
  return {
    ...gpu,
    ...resolver.decideFacts(GPU_FACTS, "gpu.", (it) => it.gpu),
    nvlink: nvlink && { ...nvlink, errors },
    peerAccess: resolver.decide((it) => it.gpu?.peerAccess, {
      field: "gpu.peer_access",
      show: ({ length }) => `${length} peers`,
      severity: ({ length }) => -length,
    }),
  };
}

function resolveNicConflicts(
  nic: NonNullable<FunctionFacts["nic"]>,
  resolver: ConflictResolver<FunctionFacts>,
) {
  const ports = nic.ports?.map((merged) => {
    const worst = resolver.decide(
      (it) => it.nic?.ports?.find(({ port, state }) => port === merged.port && state),
      {
        field: "nic.ports.state",
        show: ({ state }) => state,
        severity: ({ state, gbitsPerSec }) => state === "active" ? -(gbitsPerSec ?? Infinity) : 1,
      },
    );
    const ofPort = (it: FunctionFacts) => it.nic?.ports?.find(({ port }) => port === merged.port);
    const errors = resolver.decide((it) => ofPort(it)?.errors, counterRule(total)) ?? null;
    return {
      ...worst?.state === "down" ? worst : fillMissing({ ...worst ?? merged }, merged),
      errors,
    };
  });
  return { ...nic, ...resolver.decideFacts(NIC_FACTS, "nic.", (it) => it.nic), ports };
}
