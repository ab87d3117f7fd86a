/** Tells management and storage ports from rails, for hosts that are known only through LLDP. */
import { median, minBy, unique } from "../../base/lists.ts";
import { nameFamily } from "./attachment.ts";
import type { LldpLink } from "./lldp_switches.ts";

/** Onboard ports, the BMC's USB link, and ports that a site has named for their use. */
const MANAGEMENT_INTERFACE = /^(?:eno\d|em\d|enx|usb|idrac|mgmt|oob|bmc|ipmi|stor)/i;
const MANAGEMENT_SWITCH = /mgmt|mgt|manage|oob|ipmi|bmc|in-?band|front-?end|storage/i;

/** At most this many interfaces with similar names are taken to be for management or storage. */
const MAX_OF_A_FAMILY = 2;

/** With fewer interfaces than this, none can stand out from the others. */
const MIN_INTERFACES = 3;

/** A switch that serves this many times as many hosts as the median leaf is not a rail's leaf. */
const WIDER_THAN_A_LEAF = 1.5;

/**
 * The names of the management and storage interfaces. Each name is judged on all hosts together, so
 * that one rail cable in a management switch is still reported as a fault.
 */
export function managementInterfaces(links: readonly LldpLink[]): Set<string> {
  const byName = Map.groupBy(links, (it) => it.interface);
  const hasManagementName = ([name, group]: [string, LldpLink[]]) =>
    MANAGEMENT_INTERFACE.test(name) ||
    group.filter((it) => MANAGEMENT_SWITCH.test(it.switch.description)).length > group.length / 2;
  const named = new Set([...byName].filter(hasManagementName).map(([name]) => name));
  const others = links.filter((it) => !named.has(it.interface));
  return new Set([...named, ...inSmallFamilies(others), ...onOtherSwitches(others)]);
}

/** The interfaces that are named unlike most of their host's, such as `eth0` beside `rdma[0-7]`. */
function inSmallFamilies(links: readonly LldpLink[]): string[] {
  const outliers = [...Map.groupBy(links, ({ host }) => host).values()].flatMap((group) => {
    const families = [...Map.groupBy(group, (it) => nameFamily(it.interface)).values()];
    const largest = minBy(families, ({ length }) => [-length])?.length ?? 0;
    return families.filter(({ length }) => length <= Math.min(MAX_OF_A_FAMILY, largest / 2)).flat();
  });
  const outliersByName = Map.groupBy(outliers, (it) => it.interface);
  return [...Map.groupBy(links, (it) => it.interface)]
    .filter(([name, group]) => (outliersByName.get(name)?.length ?? 0) > group.length / 2)
    .map(([name]) => name);
}

/**
 * The interfaces whose switches divide the hosts differently from the rest. The leaves of every
 * rail divide them in the same way.
 */
function onOtherSwitches(links: readonly LldpLink[]): string[] {
  const hostCounts = new Map(
    [...Map.groupBy(links, (it) => it.switch)]
      .map(([node, group]) => [node, unique(group.map(({ host }) => host)).length]),
  );
  const spreads = [...Map.groupBy(links, (it) => it.interface)].map(([name, group]) => ({
    name,
    hostsPerSwitch: median(group.map((it) => hostCounts.get(it.switch) ?? 0)),
    // One stray cable does not count as another switch.
    switches:
      [...Map.groupBy(group, (it) => it.switch).values()].filter((it) => it.length > 1).length,
  }));
  if (spreads.length < MIN_INTERFACES) return [];
  const medianHosts = median(spreads.map(({ hostsPerSwitch }) => hostsPerSwitch));
  const medianSwitches = median(spreads.map(({ switches }) => switches));
  return spreads.filter(({ hostsPerSwitch, switches }) => {
    const hasFewerAndLarger = switches < medianSwitches &&
      hostsPerSwitch >= WIDER_THAN_A_LEAF * medianHosts;
    const hasMoreAndSmaller = medianSwitches > 0 && switches >= 2 * medianSwitches &&
      hostsPerSwitch <= medianHosts / 2;
    return hasFewerAndLarger || hasMoreAndSmaller;
  }).map(({ name }) => name);
}
