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
    ...notCheckedOnInfiniband(cluster),
    ...notCheckedOnEthernet(cluster),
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

function withoutMap(cluster: Cluster): NotChecked[] {
  if (cluster.fabric?.cables.length || cluster.leaves.length > 0) return [];
  const why = whyNoMap(cluster);
  return ["rail", "missing-link", "cable", "uplink"].map((check) => ({ check, ...why }));
}

function whyNoMap({ nodes, fabric, lldp }: Cluster): Omit<NotChecked, "check"> {
  if (fabric) return { reason: "the dump has no links", fix: `add ${DUMP}` };
  const hasLldp = lldp.length > 0;
  const reason = hasLldp
    ? "LLDP shows no switch on a port that GPUs use"
    : "there is no map of the fabric";
  if (nodes.some(uses("InfiniBand"))) return { reason, fix: `add ${DUMP}` };
  if (hasLldp) return { reason, fix: `turn LLDP on at the switches, and ${CAPTURE}` };
  return { reason, fix: nodes.some(uses("Ethernet")) ? `add ${LLDP}` : `add ${DUMP}, or ${LLDP}` };
}

function notCheckedOnInfiniband({ nodes, fabric, attachments, leaves }: Cluster): NotChecked[] {
  if (!fabric && leaves.length === 0) return [];
  const joined = new Set(attachments.map(({ captured }) => captured));
  const absent = namesOf(
    nodes,
    ({ attachments }) =>
      attachments.nics.some((nic) =>
        nic.isCompute && nic.linkLayer === "InfiniBand" && !joined.has(nic)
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

function notCheckedOnEthernet({ nodes, lldp, attachments, leaves }: Cluster): NotChecked[] {
  if (leaves.length === 0) return [];
  const hostsWithLldp = new Set(lldp.map(({ host }) => host));
  const absent = namesOf(nodes, (node) => uses("Ethernet")(node) && !hostsWithLldp.has(node.name));
  const assumedManagement = unique(
    attachments.filter((it) => it.switch.isEthernet && !it.isCompute && !it.position.byBusId)
      .map(({ label }) => label),
  );
  const hasEthernetLeaves = leaves.some(({ node }) => node.isEthernet);
  return present<NotChecked>([
    absent !== "" &&
    { check: "rail", reason: `there is no LLDP of ${absent}`, fix: `add ${LLDP}` },
    hasEthernetLeaves && assumedManagement.length > 0 && {
      check: "rail",
      reason: `${foldNames(assumedManagement)}: taken to be for management or storage`,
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

/** What prevents a pass on Ethernet: a host without neighbours, or only one host to compare. */
export function missingLldpEvidence({ lldp, leaves, groups }: Cluster): NotChecked[] {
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
