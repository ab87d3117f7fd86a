/** Links that are narrower or slower than their like, and leaves that are short of uplinks. */
import { commonest, present, unique } from "../../base/lists.ts";
import { counted, sortNames } from "../../base/words.ts";
import type { Cable, FabricNode } from "../../model/fabric.ts";
import type { Finding } from "../finding.ts";
import { aboutNic, type Attachment, nicTitle, portName, switchName } from "./attachment.ts";
import type { Cluster } from "./cluster.ts";

/** From the slowest. */
const SPEEDS = ["SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"];

/** Fewer links than this set no standard of their own. */
const LEAST_ALIKE = 3;

const speedOf = ({ speed }: Cable) => speed === null ? null : SPEEDS.indexOf(speed);
const productsOf = ({ ends }: Cable) =>
  ends.map(({ node }) => `${node.kind} ${node.deviceId}`).sort().join();

export function judgeCables({ fabric, attachments }: Cluster): Finding[] {
  const attachmentOf = new Map(attachments.map((it) => [it.cable, it]));
  const cables =
    fabric?.cables.filter(({ ends }) => ends.every(({ node }) => node.kind !== "aggregator")) ?? [];
  // A host's storage NIC may be slower than its others by design, but not slower than its like.
  const roleOf = (cable: Cable) => `${productsOf(cable)} ${attachmentOf.get(cable)?.label}`;
  const [byProducts, byRole] = [productsOf, roleOf].map((keyOf) =>
    new Map([...Map.groupBy(cables, keyOf)].map(([key, alike]) => [key, standardOf(alike)]))
  );
  return cables.flatMap((cable) => {
    const own = byRole?.get(roleOf(cable));
    const usual = own && own.count >= LEAST_ALIKE ? own : byProducts?.get(productsOf(cable));
    const isNarrow = (cable.width ?? Infinity) < (usual?.width ?? 0);
    const isSlow = (speedOf(cable) ?? -1) >= 0 && (speedOf(cable) ?? 0) < (usual?.speed ?? 0);
    if (!usual || !(isNarrow || isSlow)) return [];
    const rates = `${isNarrow ? "narrow" : "slow"}: ${cable.width ?? "?"}x${cable.speed ?? ""}, ` +
      `where its like run at ${usual.width}x${SPEEDS[usual.speed ?? -1] ?? ""}`;
    return [reportCable(cable, attachmentOf.get(cable), rates)];
  });
}

function standardOf(alike: readonly Cable[]) {
  return {
    count: alike.length,
    width: commonest(present(alike.map(({ width }) => width))),
    speed: commonest(present(alike.map(speedOf))),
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
    ...nic ? aboutNic(nic) : { subject: near, affects: [], parts: [], switches },
    message: `the link from ${nic ? nicTitle(nic) : far} to ${near} is ${rates}`,
    fix: "reseat and clean both ends of the cable; if it stays so, replace it",
    action: "reseat",
  };
}

/** A leaf's siblings are those that share a spine with it. */
export function judgeUplinks({ leaves }: Cluster): Finding[] {
  const leafNodes = new Set(leaves.map(({ node }) => node));
  const below = Map.groupBy(
    leaves.flatMap((leaf) => unique(leaf.uplinks).map((spine) => ({ leaf, spine }))),
    ({ spine }): FabricNode => spine,
  );
  return leaves.flatMap(({ node, name, uplinks }): Finding[] => {
    const spines = unique(uplinks).filter((it) => !leafNodes.has(it));
    const siblings = unique(spines.flatMap((it) => below.get(it)?.map(({ leaf }) => leaf) ?? []));
    const usual = commonest(siblings.map((leaf) => leaf.uplinks.length)) ?? 0;
    if (uplinks.length >= usual) return [];
    const model = siblings.find((leaf) => leaf.uplinks.length === usual)?.uplinks ?? [];
    const linksTo = (all: readonly FabricNode[], spine: FabricNode) =>
      all.filter((it) => it === spine).length;
    const short = unique(model).filter((it) => linksTo(uplinks, it) < linksTo(model, it)).map(
      switchName,
    );
    return [{
      check: "uplink",
      status: "warn",
      subject: name,
      affects: [],
      parts: [],
      switches: [node.guid],
      message: `${name} has ${counted(uplinks.length, "uplink")}, where its siblings have ${usual}`,
      fix: `check its cables to ${sortNames(short).join(", ")}`,
      action: "reseat",
    }];
  });
}
