/** Tells management and storage ports from rails, for hosts that are known only through LLDP. */
import { median, minBy, unique } from "../../base/lists.ts";
import { nameFamily } from "./attachment.ts";
import type { LldpLink } from "./lldp_switches.ts";

/** Onboard ports, the BMC's USB link, and ports that a site has named for their use. */
const MANAGEMENT_INTERFACE = /^(?:eno\d|em\d|enx|usb|idrac|mgmt|oob|bmc|ipmi|stor)/i;
const MANAGEMENT_SWITCH = /mgmt|mgt|manage|oob|ipmi|bmc|in-?band|front-?end|storage/i;

/** A host has no more management and storage ports than this of one family of names. */
const MAX_OF_A_FAMILY = 2;

/** With fewer interfaces than this, none can stand out from the others. */
const MIN_INTERFACES = 3;

/** A switch that serves this many times the hosts of the usual leaf is no leaf of theirs. */
const WIDER_THAN_A_LEAF = 1.5;

/**
 * The names of those interfaces. An interface is judged on all hosts together, so that a rail's
 * cable in a management switch is still seen as a fault.
 */
export function managementInterfaces(links: readonly LldpLink[]): Set<string> {
  const byName = Map.groupBy(links, (it) => it.interface);
  const isNamedSo = ([name, own]: [string, LldpLink[]]) =>
    MANAGEMENT_INTERFACE.test(name) ||
    own.filter((it) => MANAGEMENT_SWITCH.test(it.switch.description)).length > own.length / 2;
  const named = new Set([...byName].filter(isNamedSo).map(([name]) => name));
  const others = links.filter((it) => !named.has(it.interface));
  return new Set([...named, ...inSmallFamilies(others), ...onOtherSwitches(others)]);
}

/** Such as `eth0` beside `rdma0` to `rdma7`. */
function inSmallFamilies(links: readonly LldpLink[]): string[] {
  const odd = [...Map.groupBy(links, ({ host }) => host).values()].flatMap((own) => {
    const families = [...Map.groupBy(own, (it) => nameFamily(it.interface)).values()];
    const largest = minBy(families, ({ length }) => [-length])?.length ?? 0;
    return families.filter(({ length }) => length <= Math.min(MAX_OF_A_FAMILY, largest / 2)).flat();
  });
  const oddByName = Map.groupBy(odd, (it) => it.interface);
  return [...Map.groupBy(links, (it) => it.interface)]
    .filter(([name, all]) => (oddByName.get(name)?.length ?? 0) > all.length / 2)
    .map(([name]) => name);
}

/** The leaves of all rails divide the hosts in the same way. Other switches divide them otherwise. */
function onOtherSwitches(links: readonly LldpLink[]): string[] {
  const hostCounts = new Map(
    [...Map.groupBy(links, (it) => it.switch)]
      .map(([node, own]) => [node, unique(own.map(({ host }) => host)).length]),
  );
  const spreads = [...Map.groupBy(links, (it) => it.interface)].map(([name, own]) => ({
    name,
    hostsPerSwitch: median(own.map((it) => hostCounts.get(it.switch) ?? 0)),
    // One stray cable does not count as another switch.
    switches:
      [...Map.groupBy(own, (it) => it.switch).values()].filter((it) => it.length > 1).length,
  }));
  if (spreads.length < MIN_INTERFACES) return [];
  const usualHosts = median(spreads.map(({ hostsPerSwitch }) => hostsPerSwitch));
  const usualSwitches = median(spreads.map(({ switches }) => switches));
  return spreads.filter(({ hostsPerSwitch, switches }) =>
    (switches < usualSwitches && hostsPerSwitch >= WIDER_THAN_A_LEAF * usualHosts) ||
    (usualSwitches > 0 && switches >= 2 * usualSwitches && hostsPerSwitch <= usualHosts / 2)
  ).map(({ name }) => name);
}
