/** Joins the links that LLDP shows to the captured nodes, by host and interface. */
import { sortBy } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { type Attachment, type ClusterNode, markServiceHosts } from "./attachment.ts";
import type { LldpLink } from "./lldp_switches.ts";
import { managementInterfaces } from "./management_ports.ts";
import type { CapturedInterface } from "./node_attachments.ts";

/** The Ethernet ports of `infinibandHosts` are not compute ports, unless a capture says so. */
export function ethernetAttachments(
  nodes: readonly ClusterNode[],
  links: readonly LldpLink[],
  infinibandHosts: ReadonlySet<string | null>,
): Attachment[] {
  const captures = new Map(nodes.map(({ name, attachments }) => [name, attachments]));
  const management = managementInterfaces(links);
  const byHost = Map.groupBy(links, ({ host }) => host);
  const joined = [...byHost].flatMap(([host, hostLinks]) => {
    const { interfaces = [], nics = [] } = captures.get(host) ?? {};
    const capturedAs = (link: LldpLink) => interfaces.find(({ name }) => name === link.interface);
    const isCaptured = hostLinks.some(capturedAs);
    return onePerSwitchPort(hostLinks, capturedAs).map((link) => {
      const port = capturedAs(link);
      const captured = nics.find(({ name }) => name === port?.rdmaNic);
      const byLabel = port?.bond ?? bondOf(link, hostLinks) ?? link.interface;
      return {
        host,
        nic: captured?.name ?? link.interface,
        label: link.interface,
        position: { byLabel, byBusId: port?.position ?? null },
        captured,
        isCompute: isCaptured
          ? captured?.isCompute ?? false
          : !management.has(link.interface) && !infinibandHosts.has(host),
        isCaptured,
        switch: link.switch,
        port: link.port,
      };
    });
  });
  // A host without a capture is taken to use its ports as the captured ones use theirs.
  const capturedByLabel = Map.groupBy(
    joined.filter(({ isCaptured }) => isCaptured),
    ({ label }) => label,
  );
  return markServiceHosts(joined.map(({ isCaptured, ...attachment }) => {
    const namesakes = isCaptured ? undefined : capturedByLabel.get(attachment.label);
    if (!namesakes) return attachment;
    return { ...attachment, isCompute: namesakes.some(({ isCompute }) => isCompute) };
  }));
}

/**
 * Keeps one link for each cable: a port's virtual functions and VLANs show the same switch port.
 */
function onePerSwitchPort(
  links: readonly LldpLink[],
  capturedAs: (link: LldpLink) => CapturedInterface | undefined,
): LldpLink[] {
  const byName = links.toSorted((a, b) => compareNames(a.interface, b.interface));
  const bestFirst = sortBy(byName, (it) => [capturedAs(it) ? 0 : 1, it.interface.length]);
  const bySwitchPort = Map.groupBy(bestFirst, (it) => `${it.switch.guid} ${it.portId} ${it.port}`);
  return [...bySwitchPort.values()].flatMap(([best]) => best ?? []);
}

/**
 * LLDP says that a port is in a bond, but not in which. If a host has only two bonded ports, they
 * are one bond. Otherwise the ports of each card are, such as `ens1f0np0` and `ens1f1np1`.
 */
function bondOf(link: LldpLink, ofHost: readonly LldpLink[]): string | null {
  if (!link.isAggregated) return null;
  const isOnlyBond = ofHost.filter(({ isAggregated }) => isAggregated).length <= 2;
  return isOnlyBond ? "bond" : link.interface.replace(/(?:f\d)?(?:np\d)?$/, "");
}
