/** Joins what LLDP has heard to the captured nodes, by host and interface. */
import { sortBy } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import type { CapturedInterface } from "../compare/summary.ts";
import { type Attachment, type ClusterNode, withoutServiceHosts } from "./attachment.ts";
import type { LldpLink } from "./lldp_switches.ts";
import { managementInterfaces } from "./management_ports.ts";

/** The Ethernet ports of `infinibandHosts` are not for their GPUs, unless a capture says so. */
export function ethernetAttachments(
  nodes: readonly ClusterNode[],
  links: readonly LldpLink[],
  infinibandHosts: ReadonlySet<string | null>,
): Attachment[] {
  const captures = new Map(nodes.map(({ name, attachments }) => [name, attachments]));
  const management = managementInterfaces(links);
  const byHost = Map.groupBy(links, ({ host }) => host);
  const joined = [...byHost].flatMap(([host, own]) => {
    const { interfaces = [], nics = [] } = captures.get(host) ?? {};
    const capturedAs = (link: LldpLink) => interfaces.find(({ name }) => name === link.interface);
    const isJoined = own.some(capturedAs);
    return onePerSwitchPort(own, capturedAs).map((link) => {
      const port = capturedAs(link);
      const captured = nics.find(({ name }) => name === port?.rdmaNic);
      const byLabel = port?.bond ?? bondOf(link, own) ?? link.interface;
      return {
        host,
        nic: captured?.name ?? link.interface,
        label: link.interface,
        position: { byLabel, byBusId: port?.position ?? null },
        captured,
        isCompute: isJoined
          ? captured?.isCompute ?? false
          : !management.has(link.interface) && !infinibandHosts.has(host),
        isJoined,
        switch: link.switch,
        port: link.port,
      };
    });
  });
  // A host without a capture is taken to use its ports as the captured ones use theirs.
  const examples = Map.groupBy(joined.filter(({ isJoined }) => isJoined), ({ label }) => label);
  return withoutServiceHosts(joined.map(({ isJoined, ...it }) => {
    const alike = isJoined ? undefined : examples.get(it.label);
    return alike ? { ...it, isCompute: alike.some(({ isCompute }) => isCompute) } : it;
  }));
}

/** A port's virtual functions and VLANs hear the same switch port as the port itself. */
function onePerSwitchPort(
  links: readonly LldpLink[],
  capturedAs: (link: LldpLink) => CapturedInterface | undefined,
): LldpLink[] {
  const byName = links.toSorted((a, b) => compareNames(a.interface, b.interface));
  const bestFirst = sortBy(byName, (it) => [capturedAs(it) ? 0 : 1, it.interface.length]);
  const alike = Map.groupBy(bestFirst, (it) => `${it.switch.guid} ${it.port}`);
  return [...alike.values()].flatMap((own) => own.slice(0, 1));
}

/** LLDP says only that a port is in some bond. That is a host's only two, or else one card's. */
function bondOf(link: LldpLink, ofHost: readonly LldpLink[]): string | null {
  if (!link.isAggregated) return null;
  const isOnlyBond = ofHost.filter(({ isAggregated }) => isAggregated).length <= 2;
  return isOnlyBond ? "bond" : link.interface.replace(/(?:f\d)?(?:np\d)?$/, "");
}
