/** What the inputs of `topo network` do not show, and how to supply it. */
import { present, unique } from "../../base/lists.ts";
import { counted, foldNames } from "../../base/words.ts";
import type { NotChecked } from "../finding.ts";
import type { ClusterNode } from "./attachment.ts";
import type { Cluster } from "./cluster.ts";
import type { Rails } from "./rails.ts";

const CAPTURE = "give a `topo capture` of each, without --redact";
const DUMP = "the output of `sudo ibnetdiscover`, from a port that is active";
const LLDP = "each host's `sudo lldpctl -f json0`";

/** The entry that matters most is first. */
export function notCheckedOf(cluster: Cluster, homes: Rails["homes"]): NotChecked[] {
  const { nodes, groups } = cluster;
  const judged = new Set([...homes.keys()].map(({ host }) => host));
  const unjudged = groups.filter(({ leaves }) => leaves.length > 1).flatMap(({ hosts }) => hosts)
    .filter((host) => !judged.has(host));
  const withoutDomain = namesOf(
    nodes,
    ({ attachments }) => attachments.isRackTray && attachments.domains.every((it) => it === null),
  );
  return present<NotChecked>([
    ...withoutMap(cluster),
    ...ofInfiniband(cluster),
    ...ofEthernet(cluster),
    unjudged.length > 0 && {
      check: "rail",
      reason: `the NICs of ${foldNames(unjudged)} follow no pattern that enough hosts share`,
      fix: null,
    },
    withoutDomain !== "" &&
    { check: "nvlink-domain", reason: `no domain is recorded for ${withoutDomain}`, fix: CAPTURE },
  ]);
}

const namesOf = (nodes: readonly ClusterNode[], wanted: (node: ClusterNode) => boolean) =>
  foldNames(nodes.filter(wanted).map(({ name }) => name));

const uses = (layer: string) => ({ attachments }: ClusterNode) =>
  attachments.nics.some(({ isCompute, linkLayer }) => isCompute && linkLayer === layer);

function withoutMap({ nodes, fabric, lldp, leaves }: Cluster): NotChecked[] {
  if (fabric?.cables.length || leaves.length > 0) return [];
  const [onInfiniband, onEthernet] = ["InfiniBand", "Ethernet"].map((it) => nodes.some(uses(it)));
  const reason = fabric
    ? "the dump has no links"
    : lldp.length > 0
    ? "LLDP shows no switch on a port that GPUs use"
    : "there is no map of the fabric";
  const fix = fabric || onInfiniband
    ? `add ${DUMP}`
    : lldp.length > 0
    ? `turn LLDP on at the switches, and ${CAPTURE}`
    : onEthernet
    ? `add ${LLDP}`
    : `add ${DUMP}, or ${LLDP}`;
  return ["rail", "missing-link", "cable", "uplink"].map((check) => ({ check, reason, fix }));
}

function ofInfiniband({ nodes, fabric, attachments, leaves }: Cluster): NotChecked[] {
  if (!fabric && leaves.length === 0) return [];
  const joined = new Set(attachments.map(({ captured }) => captured));
  const absent = namesOf(
    nodes,
    ({ attachments }) =>
      attachments.nics.some((it) =>
        it.isCompute && it.linkLayer === "InfiniBand" && !joined.has(it)
      ),
  );
  const unnamed = attachments.filter(({ host }) => host === null).length;
  return present<NotChecked>([
    absent !== "" && {
      check: "rail",
      reason: `some NICs of ${absent} are not in the dump`,
      fix: "add a dump of each subnet, and captures without --redact",
    },
    unnamed > 0 && {
      check: "rail",
      reason: `the dump names no host for ${counted(unnamed, "adapter")}`,
      fix: CAPTURE,
    },
  ]);
}

function ofEthernet({ nodes, lldp, attachments, leaves }: Cluster): NotChecked[] {
  if (leaves.length === 0) return [];
  const heard = new Set(lldp.map(({ host }) => host));
  const absent = namesOf(nodes, (node) => uses("Ethernet")(node) && !heard.has(node.name));
  const guessed = unique(
    attachments.filter((it) => it.switch.isEthernet && !it.isCompute && !it.position.byBusId)
      .map(({ label }) => label),
  );
  const hasEthernetLeaves = leaves.some(({ node }) => node.isEthernet);
  return present<NotChecked>([
    absent !== "" &&
    { check: "rail", reason: `there is no LLDP of ${absent}`, fix: `add ${LLDP}` },
    hasEthernetLeaves && guessed.length > 0 && {
      check: "rail",
      reason: `${foldNames(guessed)}: taken to be for management or storage`,
      fix: CAPTURE,
    },
    hasEthernetLeaves &&
    { check: "uplink", reason: "LLDP on hosts cannot see the spines", fix: null },
    hasEthernetLeaves && {
      check: "cable",
      reason: "the rates of Ethernet ports are compared by `topo fleet`",
      fix: null,
    },
  ]);
}

/** What LLDP lacks for a pass: a host that has heard nobody, or a second host to compare with. */
export function lldpLacks({ lldp, leaves, groups }: Cluster): NotChecked[] {
  if (!leaves.some(({ node }) => node.isEthernet)) return [];
  const silent = lldp.filter(({ neighbours }) => neighbours.length === 0).map(({ host }) => host);
  return present<NotChecked>([
    silent.length > 0 && {
      check: "missing-link",
      reason: `${foldNames(silent)}: LLDP has heard no neighbour on any port`,
      fix: "wait a minute after lldpd starts; then check the cables, and the NICs' own LLDP agents",
    },
    groups.flatMap(({ hosts }) => hosts).length < 2 && {
      check: "missing-link",
      reason: "the cables of one host cannot be compared with anything",
      fix: `add ${LLDP}`,
    },
  ]);
}
