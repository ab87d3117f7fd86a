/** Lists of hosts as Slurm and clush write them: `n[1-4,7],login`. */
import { InputError, quote } from "./errors.ts";
import { enforce } from "./limits.ts";
import { range, unique } from "./lists.ts";
import { foldNames } from "./words.ts";

export function expandHostList(list: string): string[] {
  const items = list.trim().split(/[,\s]+(?![^[]*\])/);
  if (!items.every((item) => /^(?:[\w.-]|\[[\d,-]+\])+$/.test(item))) {
    throw new InputError(`${quote(list)} is not a list of hosts; write it as n[1-32],login`);
  }
  let count = 0;
  return unique(items.flatMap((item) => {
    const names = expandItem(item);
    enforce("hosts", count += names.length);
    return names;
  }));
}

function expandItem(item: string): string[] {
  return item.split(/(\[[^\]]*\])/).reduce((names, part) => {
    const endings = part.startsWith("[") ? expandRanges(part.slice(1, -1)) : [part];
    enforce("hosts", names.length * endings.length);
    return names.flatMap((name) => endings.map((ending) => name + ending));
  }, [""]);
}

/** Expands `01-03,7`. Each number is padded to the width of the first number of its range. */
function expandRanges(ranges: string): string[] {
  let count = 0;
  return ranges.split(",").flatMap((text) => {
    const [, first = "", last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (first === "" || length < 1) throw new InputError(`${quote(text)} is not a range of hosts`);
    enforce("hosts", count += length);
    return range(length, Number(first)).map((it) => String(it).padStart(first.length, "0"));
  });
}

/** Whether a name is safe to use in a host list and on a command line. */
export const isHostName = (name: string): boolean => /^\w[\w.-]*$/.test(name);

/**
 * Whether Slurm's node names must include the domain. Slurm usually drops the domain, but cannot do
 * so in a cluster that has both `n1.rack1` and `n1.rack2`.
 */
export const needsDomainNames = (cluster: readonly string[]): boolean =>
  unique(cluster.map(hostKey)).length < unique(cluster).length;

/**
 * Returns a function that formats hosts as a Slurm host list. `cluster` names every known host,
 * including those that will not be in the list.
 */
export function slurmHostList(cluster: readonly string[]): (hosts: readonly string[]) => string {
  const keepsDomains = needsDomainNames(cluster);
  // Old versions of Slurm accept a range only at the end of a name.
  const isNumbered = (name: string) => /\d$/.test(name);
  return (hosts) => {
    const names = unique(keepsDomains ? hosts : hosts.map(shortName));
    return [foldNames(names.filter(isNumbered)), ...names.filter((it) => !isNumbered(it))]
      .filter(Boolean).join();
  };
}

/**
 * Returns a function that maps every spelling of a host in `names` to one name, ignoring case. `n1`
 * becomes `n1.example.com` if that is its only long form; `n1.rack1` and `n1.rack2` stay two hosts.
 */
export function fullNames(names: readonly string[]): (name: string) => string {
  const spellings = Map.groupBy(names, (name) => name.toLowerCase());
  const shortened = new Set([...spellings.keys()].flatMap(shortForms));
  const longForms = Map.groupBy(
    [...spellings.keys()].filter((long) => !shortened.has(long))
      .flatMap((long) => shortForms(long).map((short) => ({ short, long }))),
    ({ short }) => short,
  );
  return (name) => {
    const lowerCase = name.toLowerCase();
    const [first, second] = longForms.get(lowerCase) ?? [];
    const fullName = first && !second ? first.long : lowerCase;
    return spellings.get(fullName)?.[0] ?? name;
  };
}

/** True for `n1` and `N1.example.com`. To match more than two names, use `fullNames`. */
export function isSameHost(first: string, second: string): boolean {
  const [a, b] = [first.toLowerCase(), second.toLowerCase()];
  const isShortFor = (short: string, long: string) =>
    long.startsWith(short) && shortForms(long).includes(short);
  return a === b || isShortFor(a, b) || isShortFor(b, a);
}

const MAX_DNS_NAME_LENGTH = 253;

/** `n1` and `n1.rack1` for `n1.rack1.com`. An IPv4 or IPv6 address has none. */
function shortForms(name: string): string[] {
  if (/^[\d.]+$|:/.test(name) || name.length > MAX_DNS_NAME_LENGTH) return [];
  return [...name.matchAll(/(?!^)\./g)].map(({ index }) => name.slice(0, index));
}

const shortName = (name: string) => shortForms(name)[0] ?? name;

/**
 * The short name in lower case. All spellings of one host share it, but so do different hosts such
 * as `n1.rack1` and `n1.rack2`.
 */
export const hostKey = (name: string): string => shortName(name).toLowerCase();
