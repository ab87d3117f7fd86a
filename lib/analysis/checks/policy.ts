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

/** A check that is put in one list leaves these. */
const OPPOSITES = {
  fail: ["warn", "skip"],
  warn: ["fail", "skip"],
  skip: ["require"],
  require: ["skip"],
} as const;

interface Options extends Severities, Pick<NodeRule, "gpus" | "nics"> {
  readonly policy?: Policy;
  readonly only?: readonly string[];
}

/** The options, with what the policy says of this node where they are silent. */
export function withPolicy<T extends Options>(machine: Machine, options: T): T {
  if (!options.policy) return options;
  const isOnHost = hostMatcher(machine, options.policy);
  const { hosts: _hosts, product: _product, ...site } = options.policy.nodes
    .filter((rule) => isOnHost(rule) && hasProduct(machine, rule))
    .reduce<NodeRule>(
      (earlier, rule) => ({ ...earlier, ...overruled(earlier, rule), ...rule }),
      {},
    );
  const { only = [] } = options;
  const kept = overruled(site, options);
  const both = (list: keyof Severities) => unique([...kept[list] ?? [], ...options[list] ?? []]);
  return {
    ...site,
    ...options,
    gpus: options.gpus ?? site.gpus,
    nics: options.nics ?? site.nics,
    fail: both("fail"),
    warn: both("warn"),
    skip: both("skip").filter((id) => !only.includes(id) || options.skip?.includes(id)),
    require: both("require").filter((id) => only.length === 0 || only.includes(id)),
  };
}

/** The earlier lists, without the checks that the later ones contradict. */
function overruled(earlier: Severities, later: Severities): Severities {
  const isContradicted = (list: keyof Severities, id: string) =>
    SEVERITY_LISTS.some((it) => later[it]?.includes(id) && OPPOSITES[it].some((o) => o === list));
  return Object.fromEntries(
    SEVERITY_LISTS.map((list) => [list, earlier[list]?.filter((id) => !isContradicted(list, id))]),
  );
}

/** A node that calls itself `n1` is neither of a policy's `n1.rack1` and `n1.rack2`. */
function hostMatcher({ host }: Machine, { nodes, silences }: Policy) {
  const name = host.name ?? "";
  const alike = [...nodes, ...silences]
    .flatMap(({ hosts = [] }) => hosts.filter((it) => isSameHost(it, name)));
  const fullName = fullNames([name, ...alike]);
  const own = alike.filter((it) => fullName(it) === fullName(name));
  return ({ hosts }: NodeRule | Silence) => !hosts || own.some((it) => hosts.includes(it));
}

/** By whole words, so that an A100 is no RTX A1000. */
function hasProduct(machine: Machine, { product }: NodeRule): boolean {
  const words = (name: string) => ` ${name.toLowerCase().match(/[a-z\d]+/g)?.join(" ")} `;
  return product === undefined ||
    computeGpus(machine).some(({ model, gpu }) =>
      [model, gpu.product?.name].some((name) => name && words(name).includes(words(product)))
    );
}

/** Nothing can be read of a lost GPU, so a silence for its loss covers those gaps too. */
export function withSilences(
  findings: readonly Finding[],
  machine: Machine,
  policy?: Policy,
): Finding[] {
  const all = findings.map((it) => silenced(it, machine, policy));
  const losses = all.filter((it) => it.silenced && it.check === "gpu-lost");
  return all.map((it) => {
    const covering = it.affects.map((name) => losses.find(({ affects }) => affects.includes(name)));
    return it.status === "unknown" && covering[0] && covering.every(Boolean)
      ? { ...it, status: "info", silenced: covering[0].silenced }
      : it;
  });
}

/** A silenced failure or warning stays, as a note. */
export function silenced(finding: Finding, machine: Machine, policy?: Policy): Finding {
  if (!policy || (finding.status !== "fail" && finding.status !== "warn")) return finding;
  const inForce = policy.silences.filter((it) =>
    it.check === finding.check && it.until >= policy.today && hostMatcher(machine, policy)(it)
  );
  const silence = inForce.find(({ part }) => part === undefined || isAt(finding.subject, part)) ??
    silenceOfAll(finding.parts, inForce);
  if (!silence) return finding;
  const { reason, until } = silence;
  return { ...finding, status: "info", action: "none", silenced: { reason, until } };
}

/** Where each of the parts has a silence: the one that ends first. */
function silenceOfAll(parts: readonly Part[], silences: readonly Silence[]): Silence | undefined {
  const own = present(parts.map((it) => silences.find(({ part }) => part && isNamed(it, part))));
  return own.length === parts.length ? minBy(own, ({ until }) => [Date.parse(until)]) : undefined;
}

const isNamed = ({ name, serial, bus_id }: Part, part: string) =>
  [name, serial].some((it) => it?.toLowerCase() === part.toLowerCase()) || isAt(bus_id, part);

function isAt(address: string | null, part: string): boolean {
  const busId = parseBusId(part);
  return busId !== null && parseBusId(address ?? "") === busId;
}
