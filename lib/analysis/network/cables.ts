/** Finds links that are narrower or slower than similar links, and leaves that lack uplinks. */
import { commonest, present, unique } from "../../base/lists.ts";
import { counted, sortNames } from "../../base/words.ts";
import type { Cable, FabricNode } from "../../model/fabric.ts";
import type { Finding } from "../finding.ts";
import { type Attachment, nicFields, nicTitle, portName, switchName } from "./attachment.ts";
import type { Cluster } from "./cluster.ts";

/** From the slowest. */
const SPEEDS = ["SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"];

/** With fewer links of one role than this, all links between the same products are the standard. */
const MIN_LINKS_OF_ROLE = 3;

const speedIndexOf = ({ speed }: Cable) => speed === null ? null : SPEEDS.indexOf(speed);
const productsOf = ({ ends }: Cable) =>
  ends.map(({ node }) => `${node.kind} ${node.deviceId}`).sort().join();

export function judgeCables({ fabric, attachments }: Cluster): Finding[] {
  const attachmentOf = new Map(attachments.map((it) => [it.cable, it]));
  const cables =
    fabric?.cables.filter(({ ends }) => ends.every(({ node }) => node.kind !== "aggregator")) ?? [];
  // A storage NIC may be slower by design, so it is compared with the same NIC of other hosts.
  const roleOf = (cable: Cable) => `${productsOf(cable)} ${attachmentOf.get(cable)?.label}`;
  const standardsBy = (keyOf: (cable: Cable) => string) =>
    new Map([...Map.groupBy(cables, keyOf)].map(([key, similar]) => [key, standardOf(similar)]));
  const byProducts = standardsBy(productsOf);
  const byRole = standardsBy(roleOf);
  return cables.flatMap((cable) => {
    const ofRole = byRole.get(roleOf(cable));
    const usual = ofRole && ofRole.count >= MIN_LINKS_OF_ROLE
      ? ofRole
      : byProducts.get(productsOf(cable));
    if (!usual) return [];
    const speed = speedIndexOf(cable) ?? -1;
    const isNarrow = (cable.width ?? Infinity) < (usual.width ?? 0);
    const isSlow = speed >= 0 && speed < (usual.speed ?? 0);
    if (!isNarrow && !isSlow) return [];
    const rates = `${isNarrow ? "narrow" : "slow"}: ${cable.width ?? "?"}x${cable.speed ?? ""}, ` +
      `where similar links run at ${usual.width}x${SPEEDS[usual.speed ?? -1] ?? ""}`;
    return [reportCable(cable, attachmentOf.get(cable), rates)];
  });
}

function standardOf(similar: readonly Cable[]) {
  return {
    count: similar.length,
    width: commonest(present(similar.map(({ width }) => width))),
    speed: commonest(present(similar.map(speedIndexOf))),
  };
}

function reportCable(cable: Cable, nic: Attachment | undefined, rates: string): Finding {
  const [near = "", far] = cable.ends.map(({ node, port }) =>
    portName({ switch: node, port: String(port) })
  );
  const switches = cable.ends.map(({ node }) => node.guid);
  return {
    check: "cable",
    // A management host is often on a slower link by design.
    status: nic?.isCompute === false ? "warn" : "fail",
    ...nic ? nicFields(nic) : { subject: near, affects: [], parts: [], switches },
    message: `the link from ${nic ? nicTitle(nic) : far} to ${near} is ${rates}`,
    fix: "reseat and clean both ends of the cable; if it stays so, replace it",
    action: "reseat",
  };
}

/** A leaf's siblings are those that share a spine with it. */
export function judgeUplinks({ leaves }: Cluster): Finding[] {
  const leafNodes = new Set(leaves.map(({ node }) => node));
  const leavesBySpine = Map.groupBy(
    leaves.flatMap((leaf) => unique(leaf.uplinks).map((spine) => ({ leaf, spine }))),
    ({ spine }): FabricNode => spine,
  );
  return leaves.flatMap(({ node, name, uplinks }): Finding[] => {
    const spines = unique(uplinks).filter((it) => !leafNodes.has(it));
    const siblings = unique(
      spines.flatMap((it) => leavesBySpine.get(it)?.map(({ leaf }) => leaf) ?? []),
    );
    const usual = commonest(siblings.map((leaf) => leaf.uplinks.length)) ?? 0;
    if (uplinks.length >= usual) return [];
    const referenceUplinks = siblings.find((leaf) => leaf.uplinks.length === usual)?.uplinks ?? [];
    const linksTo = (farEnds: readonly FabricNode[], spine: FabricNode) =>
      farEnds.filter((it) => it === spine).length;
    const shortSpines = unique(referenceUplinks).filter((it) =>
      linksTo(uplinks, it) < linksTo(referenceUplinks, it)
    );
    return [{
      check: "uplink",
      status: "warn",
      subject: name,
      affects: [],
      parts: [],
      switches: [node.guid],
      message: `${name} has ${counted(uplinks.length, "uplink")}, where its siblings have ${usual}`,
      fix: `check its cables to ${sortNames(shortSpines.map(switchName)).join(", ")}`,
      action: "reseat",
    }];
  });
}
