/** Kubernetes labels for a node's place in the network, with the keys of NVIDIA's topograph. */
import type { LeafGroup } from "../../../analysis/network/cluster.ts";
import { domainOf, isTray, whyNoDomain } from "../../../analysis/network/domains.ts";
import type { Network } from "../../../analysis/network/network.ts";
import { NoAnswer } from "../../../base/errors.ts";
import { present } from "../../../base/lists.ts";
import { foldNames, listed } from "../../../base/words.ts";
import { labelValue } from "../../exports/nfd.ts";
import {
  ADD_A_MAP,
  checkedName,
  placedGroups,
  refuseRedactedTrays,
  remarksByReason,
  type SchedulerFile,
} from "./file.ts";

/** The prefix of topograph's keys up to version 0.5. */
const OLD_PREFIX = "network.topology.nvidia.com";

/** topograph's keys from version 1.0 on. Tier 0 is the switch nearest to the node. */
const TIER = "fabric.topograph.run/tier";

/**
 * GPU feature discovery writes the first key too, with the same value. Like topo, it skips a node
 * whose GPUs disagree. Source: k8s-device-plugin's internal/lm/imex.go.
 */
const DOMAIN_KEYS = [
  "nvidia.com/gpu.clique",
  `${OLD_PREFIX}/accelerator`,
  "accelerator.topograph.run/domain",
];

/** A line for each node, as `kubectl label node` takes it. */
export function kubernetesLabels(network: Network): SchedulerFile {
  const { nodes, hasMap, domains, hosts } = network;
  if (!hasMap && domains.length === 0) {
    throw new NoAnswer(`neither NVLink domains nor leaves are known; ${ADD_A_MAP}`);
  }
  refuseRedactedTrays(nodes);
  const places = new Map((hasMap ? placedGroups(network) : []).flatMap((group) => {
    const labels = switchLabels(network, group);
    return group.hosts.map((host) => [host, labels]);
  }));
  const cliques = new Map(nodes.map((node) => [node.name, domainOf(node)]));
  const labelsOf = (host: string) => {
    const clique = cliques.get(host);
    return [
      ...clique ? DOMAIN_KEYS.map((key) => `${key}=${valueOf("", clique)}`) : [],
      ...places.get(host) ?? [],
    ];
  };

  // The kubelet registers a node under its host name in lower case.
  const byName = Map.groupBy(
    hosts.filter((host) => labelsOf(host).length > 0),
    (host) => checkedName(host).toLowerCase(),
  );
  const collision = [...byName.values()].find(({ length }) => length > 1);
  if (collision) throw new NoAnswer(`${listed(collision)} would be one node in Kubernetes`);
  const misnamed = [...byName].flatMap(([name, spellings]) => isNodeName(name) ? [] : spellings);
  const content = [...byName].filter(([name]) => isNodeName(name))
    .map(([name, spellings]) => `${name} ${spellings.flatMap(labelsOf).join(" ")}\n`).join("");
  const misnamedRemark = `left out (not a name that Kubernetes allows): ${foldNames(misnamed)}`;
  if (content === "") throw new NoAnswer(misnamed.length > 0 ? misnamedRemark : NO_PLACE);

  const withoutDomain = remarksByReason("no domain label", nodes.filter(isTray), whyNoDomain);
  return {
    content,
    remarks: present([
      ...withoutDomain,
      withoutDomain.length > 0 && "remove any earlier one with: kubectl label node NAME " +
        DOMAIN_KEYS.map((key) => `${key}-`).join(" "),
      misnamed.length > 0 && misnamedRemark,
      hasMap && !network.seesSpines && "the layers above the leaves are unknown, and have no label",
    ]),
  };
}

const NO_PLACE = "no tray has all its GPUs in one NVLink domain; see `topo network`";

/** A DNS subdomain, as RFC 1123 defines it. */
const isNodeName = (name: string) =>
  name.length <= 253 && name.split(".").every((part) => /^(?!-)[a-z\d-]+(?<!-)$/.test(part));

/** A set of switches is labelled with the lowest GUID among its leaves. */
function switchLabels({ pods, islands, spines, seesSpines }: Network, group: LeafGroup): string[] {
  const valueAmong = (prefix: string, sets: readonly (readonly LeafGroup[])[]) => {
    const leaves = sets.find((it) => it.includes(group))?.flatMap(({ leaves }) => leaves) ?? [];
    return valueOf(prefix, leaves.map(({ node }) => node.guid).sort()[0] ?? "");
  };
  const leaf = valueAmong("leaf-", [[group]]);
  const spine = valueAmong("spine-", pods);
  // Kueue ignores a node that lacks one of its levels, so all nodes get a tier or none does.
  return present([
    `${OLD_PREFIX}/leaf=${leaf}`,
    seesSpines && `${OLD_PREFIX}/spine=${spine}`,
    `${TIER}-0=${leaf}`,
    seesSpines && spines.length > 0 && `${TIER}-1=${spine}`,
    seesSpines && islands.length < pods.length && `${TIER}-2=${valueAmong("core-", islands)}`,
  ]);
}

/**
 * A MAC address gets dashes. Any other id that is not a valid label is hashed, as topograph does.
 */
function valueOf(prefix: string, id: string): string {
  const value = prefix +
    (/^[\da-f]{2}(?::[\da-f]{2}){5}$/i.test(id) ? id.replaceAll(":", "-") : id);
  return labelValue(value) === value ? value : `${prefix}x${fnv64a(id).toString(16)}`;
}

function fnv64a(text: string): bigint {
  return new TextEncoder().encode(text).reduce(
    (hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n),
    0xcbf29ce484222325n,
  );
}
