/** In a fabric of rails, the hosts of a group all have the same NIC on the same leaf. */
import { minBy, present, sum, unique } from "../../base/lists.ts";
import type { FabricNode } from "../../model/fabric.ts";
import type { Finding } from "../finding.ts";
import { aboutNic, type Attachment, nicTitle, portName, switchName } from "./attachment.ts";
import type { Cluster, LeafGroup } from "./cluster.ts";

export interface Rails {
  /** The leaf on which each NIC that could be judged belongs. */
  readonly homes: ReadonlyMap<Attachment, FabricNode>;
  readonly findings: readonly Finding[];
}

/** Where fewer NICs follow a pattern, there is none. */
const LEAST_SHARE = 2 / 3;

type Position = (attachment: Attachment) => string | null;

const byBusId: Position = ({ position }) => position.byBusId;
const byLabel: Position = ({ position }) => position.byLabel;

export function judgeRails({ groups, attachments }: Cluster): Rails {
  const byHost = Map.groupBy(attachments.filter(({ isCompute }) => isCompute), ({ host }) => host);
  // Alike hosts can name their NICs differently, so the result by bus id replaces that by name.
  const homes = new Map(
    groups.filter(({ leaves }) => leaves.length > 1).flatMap((group) => {
      const hosts = group.hosts.map((host) => byHost.get(host) ?? []);
      return [...homesBy(byLabel, group, hosts), ...homesBy(byBusId, group, hosts)];
    }),
  );
  const strays = [...homes].filter(([attachment, home]) => attachment.switch !== home);
  const strayOn = Map.groupBy(strays.map(([attachment]) => attachment), (it) => it.switch);
  const held = Map.groupBy(attachments, (it) => it.switch);

  const findings = strays.map(([stray, home]): Finding => {
    const inPlace = byHost.get(stray.host)?.filter((it) => homes.get(it) === it.switch) ?? [];
    const [usualPort = null] = minBy(
      Map.groupBy(inPlace, (it) => it.port),
      ([, it]) => [-it.length],
    ) ?? [];
    const partner = minBy(
      strayOn.get(home)?.filter((it) => it.host === stray.host || homes.get(it) === stray.switch) ??
        [],
      (it) => [it.host === stray.host ? 0 : 1, homes.get(it) === stray.switch ? 0 : 1],
    );
    const isFree = usualPort !== null && !held.get(home)?.some(({ port }) => port === usualPort);
    const port = partner?.port ?? (isFree ? usualPort : null);
    const target = port === null
      ? `a free port of ${switchName(home)}`
      : portName({ switch: home, port });
    return {
      check: "rail",
      status: "fail",
      ...aboutNic(stray),
      message: `${nicTitle(stray)} is on ${portName(stray)}, but belongs on ${target}`,
      fix: `move its cable from ${portName(stray)} to ${target}` +
        (partner ? `, where ${nicTitle(partner)} is now` : ""),
      action: "reseat",
    };
  });
  return { homes, findings };
}

function homesBy(
  positionOf: Position,
  { leaves }: LeafGroup,
  hosts: readonly (readonly Attachment[])[],
): [Attachment, FabricNode][] {
  const voters = hosts.map((own) => own.filter(positionOf)).filter(({ length }) => length > 0);
  // A position has one leaf, or two where it is a bond.
  const rails = new Map([...Map.groupBy(voters.flat(), positionOf)].flatMap(([position, all]) => {
    const countHosts = (own: readonly Attachment[]) => unique(own.map(({ host }) => host)).length;
    const quorum = Math.max(1, countHosts(all) / 2);
    const chosen = [...Map.groupBy(all, (it) => it.switch)]
      .filter(([leaf, own]) => countHosts(own) > quorum && leaves.some(({ node }) => node === leaf))
      .map(([leaf]) => leaf);
    return chosen.length > 0 ? [[position, chosen] as const] : [];
  }));
  const judged = voters.flatMap((own) => {
    const known = own.flatMap((attachment) => {
      const position = positionOf(attachment);
      const isTaken = (leaf: FabricNode) =>
        own.some((it) => it.switch === leaf && positionOf(it) === position);
      const home = minBy(
        rails.get(position) ?? [],
        (leaf) => [leaf === attachment.switch ? 0 : 1, isTaken(leaf) ? 1 : 0],
      );
      return present([home]).map((home): [Attachment, FabricNode] => [attachment, home]);
    });
    // Skip a host with a different layout of NICs: its matches are accidental.
    return known.length < own.length && known.length < rails.size ? [] : known;
  });
  const inPlace = judged.filter(([attachment, home]) => attachment.switch === home).length;
  const total = sum(voters.map(({ length }) => length));
  const isPattern = new Set([...rails.values()].flat()).size > 1 &&
    inPlace >= LEAST_SHARE * judged.length &&
    inPlace > total / 2;
  return isPattern ? judged : [];
}
