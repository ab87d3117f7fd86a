/** Applies a site's policy to one node. */
import { parseBusId } from "../../base/bus_id.ts";
import { fullNames, isSameHost } from "../../base/host_list.ts";
import { minBy, present, unique } from "../../base/lists.ts";
import { computeGpus } from "../../model/devices.ts";
import type { Machine } from "../../model/machine.ts";
import {
  type NodeRule,
  type Policy,
  type Severities,
  SEVERITY_LISTS,
  type Silence,
} from "../../model/policy.ts";
import type { Finding, Part } from "../finding.ts";

/** Putting a check in one list removes it from these other lists. */
const OPPOSITES: Readonly<Record<keyof Severities, readonly (keyof Severities)[]>> = {
  fail: ["warn", "skip"],
  warn: ["fail", "skip"],
  skip: ["require"],
  require: ["skip"],
};

interface Options extends Severities, Pick<NodeRule, "gpus" | "nics"> {
  readonly policy?: Policy;
  readonly only?: readonly string[];
}

/** Merges the policy's rules for this node into the options. The options take precedence. */
export function withPolicy<T extends Options>(machine: Machine, options: T): T {
  if (!options.policy) return options;
  const isOnHost = hostMatcher(machine, options.policy);
  let merged: NodeRule = {};
  for (const rule of options.policy.nodes) {
    if (!isOnHost(rule) || !hasProduct(machine, rule)) continue;
    merged = { ...merged, ...withoutContradicted(merged, rule), ...rule };
  }
  const { hosts: _hosts, product: _product, ...site } = merged;
  const { only = [] } = options;
  const kept = withoutContradicted(site, options);
  const combined = (list: keyof Severities) =>
    unique([...kept[list] ?? [], ...options[list] ?? []]);
  return {
    ...site,
    ...options,
    gpus: options.gpus ?? site.gpus,
    nics: options.nics ?? site.nics,
    fail: combined("fail"),
    warn: combined("warn"),
    skip: combined("skip").filter((id) => !only.includes(id) || options.skip?.includes(id)),
    require: combined("require").filter((id) => only.length === 0 || only.includes(id)),
  };
}

/** The earlier lists, without the checks that the later ones contradict. */
function withoutContradicted(earlier: Severities, later: Severities): Severities {
  const isContradicted = (list: keyof Severities, id: string) =>
    SEVERITY_LISTS.some((laterList) =>
      later[laterList]?.includes(id) && OPPOSITES[laterList].includes(list)
    );
  return Object.fromEntries(
    SEVERITY_LISTS.map((list) => [list, earlier[list]?.filter((id) => !isContradicted(list, id))]),
  );
}

/**
 * Returns a test for whether a rule or a silence applies to this host. A short name matches a full
 * one, unless it is ambiguous: `n1` matches neither when the policy has `n1.rack1` and `n1.rack2`.
 */
function hostMatcher({ host }: Machine, { nodes, silences }: Policy) {
  const name = host.name ?? "";
  const candidates = [...nodes, ...silences].flatMap(({ hosts = [] }) => hosts)
    .filter((it) => isSameHost(it, name));
  const fullName = fullNames([name, ...candidates]);
  const namesOfHost = candidates.filter((it) => fullName(it) === fullName(name));
  return ({ hosts }: NodeRule | Silence) => !hosts || namesOfHost.some((it) => hosts.includes(it));
}

/** Matches whole words, so that `A100` does not match an RTX A1000. */
function hasProduct(machine: Machine, { product }: NodeRule): boolean {
  const words = (name: string) => ` ${name.toLowerCase().match(/[a-z\d]+/g)?.join(" ")} `;
  return product === undefined ||
    computeGpus(machine).some(({ model, gpu }) =>
      [model, gpu.product?.name].some((name) => name && words(name).includes(words(product)))
    );
}

/**
 * Applies the policy's silences. A lost GPU gives no readings, so a silence for its loss also covers
 * the `unknown` findings about it, and about the links that lead to it.
 */
export function withSilences(
  findings: readonly Finding[],
  machine: Machine,
  policy?: Policy,
): Finding[] {
  const results = findings.map((it) => silenced(it, machine, policy));
  const silencedLosses = results.filter((it) => it.silenced && it.check === "gpu-lost");
  return results.map((finding) => {
    if (finding.status !== "unknown") return finding;
    const losses = (finding.waitsFor ?? finding.affects)
      .map((name) => silencedLosses.find(({ affects }) => affects.includes(name)));
    const [first] = losses;
    return first && losses.every(Boolean)
      ? { ...finding, status: "info", silenced: first.silenced }
      : finding;
  });
}

/** Turns a failure or a warning into a note if the policy silences it. */
export function silenced(finding: Finding, machine: Machine, policy?: Policy): Finding {
  if (!policy || (finding.status !== "fail" && finding.status !== "warn")) return finding;
  const inForce = policy.silences.filter((silence) =>
    silence.check === finding.check && silence.until >= policy.today &&
    hostMatcher(machine, policy)(silence)
  );
  const silence = inForce.find(({ part }) => part === undefined || isAt(finding.subject, part)) ??
    silenceOfAll(finding.parts, inForce);
  if (!silence) return finding;
  const { reason, until } = silence;
  return { ...finding, status: "info", action: "none", silenced: { reason, until } };
}

/** If every part has a silence of its own, returns the one that expires first. */
function silenceOfAll(parts: readonly Part[], silences: readonly Silence[]): Silence | undefined {
  const silenceOf = (device: Part) => silences.find(({ part }) => part && isNamed(device, part));
  const matching = present(parts.map(silenceOf));
  if (matching.length < parts.length) return undefined;
  return minBy(matching, ({ until }) => [Date.parse(until)]);
}

const isNamed = ({ name, serial, bus_id }: Part, part: string) =>
  [name, serial].some((it) => it?.toLowerCase() === part.toLowerCase()) || isAt(bus_id, part);

function isAt(address: string | null, part: string): boolean {
  const busId = parseBusId(part);
  return busId !== null && parseBusId(address ?? "") === busId;
}
