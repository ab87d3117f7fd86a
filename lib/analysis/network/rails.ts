/**
 * Finds cables on the wrong leaf. In a rail-optimised fabric, the same NIC of every host of a group
 * is on the same leaf. That leaf is the NIC's "home", and a NIC on any other leaf is a "stray".
 */
import { minBy, sum, unique } from "../../base/lists.ts";
import type { FabricNode } from "../../model/fabric.ts";
import type { Finding } from "../finding.ts";
import { type Attachment, nicFields, nicTitle, portName, switchName } from "./attachment.ts";
import type { Cluster, LeafGroup } from "./cluster.ts";

export interface Rails {
  /** The leaf on which each NIC that could be judged belongs. */
  readonly homes: ReadonlyMap<Attachment, FabricNode>;
  readonly findings: readonly Finding[];
}

/** With a smaller share of NICs on their home leaves, the group is not taken to have rails. */
const MIN_SHARE_IN_PLACE = 2 / 3;

type Position = (attachment: Attachment) => string | null;

const byBusId: Position = ({ position }) => position.byBusId;
const byLabel: Position = ({ position }) => position.byLabel;

export function judgeRails({ groups, attachments }: Cluster): Rails {
  const byHost = Map.groupBy(attachments.filter(({ isCompute }) => isCompute), ({ host }) => host);
  // Identical hosts can name their NICs differently, so a result by bus id replaces one by name.
  const homes = new Map(
    groups.filter(({ leaves }) => leaves.length > 1).flatMap((group) => {
      const hosts = group.hosts.map((host) => byHost.get(host) ?? []);
      return [...homesBy(byLabel, group, hosts), ...homesBy(byBusId, group, hosts)];
    }),
  );
  const strays = [...homes].filter(([attachment, home]) => attachment.switch !== home);
  const strayOn = Map.groupBy(strays.map(([attachment]) => attachment), (it) => it.switch);
  const bySwitch = Map.groupBy(attachments, (it) => it.switch);

  const findings = strays.map(([stray, home]): Finding => {
    const inPlace = byHost.get(stray.host)?.filter((it) => homes.get(it) === it.switch) ?? [];
    // A host is usually on the same port number of each of its leaves.
    const byPort = Map.groupBy(inPlace, ({ port }) => port);
    const usualPort = minBy(byPort, ([, { length }]) => [-length])?.[0] ?? null;
    // The cable that this one was probably swapped with.
    const isSameHost = ({ host }: Attachment) => host === stray.host;
    const belongsHere = (other: Attachment) => homes.get(other) === stray.switch;
    const partner = minBy(
      strayOn.get(home)?.filter((it) => isSameHost(it) || belongsHere(it)) ?? [],
      (it) => [isSameHost(it) ? 0 : 1, belongsHere(it) ? 0 : 1],
    );
    const isFree = usualPort !== null &&
      !bySwitch.get(home)?.some(({ port }) => port === usualPort);
    const port = partner?.port ?? (isFree ? usualPort : null);
    const target = port === null
      ? `a free port of ${switchName(home)}`
      : portName({ switch: home, port });
    return {
      check: "rail",
      status: "fail",
      ...nicFields(stray),
      message: `${nicTitle(stray)} is on ${portName(stray)}, but belongs on ${target}`,
      fix: `move its cable from ${portName(stray)} to ${target}` +
        (partner ? `, where ${nicTitle(partner)} is now` : ""),
      action: "reseat",
    };
  });
  return { homes, findings };
}

/** The home of each NIC of a group, by majority. Empty when the group shows no pattern of rails. */
function homesBy(
  positionOf: Position,
  { leaves }: LeafGroup,
  hosts: readonly (readonly Attachment[])[],
): [Attachment, FabricNode][] {
  const voters = hosts.map((ports) => ports.filter(positionOf)).filter(({ length }) => length > 0);
  // A position has one leaf, or two where it is a bond.
  const rails = new Map<string | null, FabricNode[]>();
  for (const [position, ports] of Map.groupBy(voters.flat(), positionOf)) {
    const chosen = majoritySwitches(ports).filter((it) => leaves.some(({ node }) => node === it));
    if (chosen.length > 0) rails.set(position, chosen);
  }
  const judged = voters.flatMap((ports) => {
    const known = ports.flatMap((attachment): [Attachment, FabricNode][] => {
      const position = positionOf(attachment);
      const isTaken = (leaf: FabricNode) =>
        ports.some((it) => it.switch === leaf && positionOf(it) === position);
      const home = minBy(
        rails.get(position) ?? [],
        (leaf) => [leaf === attachment.switch ? 0 : 1, isTaken(leaf) ? 1 : 0],
      );
      return home ? [[attachment, home]] : [];
    });
    // Skip a host with a different layout of NICs: its matches are accidental.
    return known.length < ports.length && known.length < rails.size ? [] : known;
  });
  const inPlace = judged.filter(([attachment, home]) => attachment.switch === home).length;
  const total = sum(voters.map(({ length }) => length));
  const isPattern = new Set([...rails.values()].flat()).size > 1 &&
    inPlace >= MIN_SHARE_IN_PLACE * judged.length &&
    inPlace > total / 2;
  return isPattern ? judged : [];
}

/** The switches that more than half of these ports' hosts are on, and at least two. */
function majoritySwitches(ports: readonly Attachment[]): FabricNode[] {
  const countHosts = (some: readonly Attachment[]) => unique(some.map(({ host }) => host)).length;
  const quorum = Math.max(1, countHosts(ports) / 2);
  return [...Map.groupBy(ports, (it) => it.switch)]
    .filter(([, onSwitch]) => countHosts(onSwitch) > quorum)
    .map(([node]) => node);
}
