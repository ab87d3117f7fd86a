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
    const names = expand(item);
    enforce("hosts", count += names.length);
    return names;
  }));
}

function expand(item: string): string[] {
  return item.split(/(\[[^\]]*\])/).reduce((names, part) => {
    const endings = part.startsWith("[") ? numbersIn(part.slice(1, -1)) : [part];
    enforce("hosts", names.length * endings.length);
    return names.flatMap((name) => endings.map((ending) => name + ending));
  }, [""]);
}

/** A range keeps the leading zeros of its first number. */
function numbersIn(ranges: string): string[] {
  let count = 0;
  return ranges.split(",").flatMap((text) => {
    const [, first = "", last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (first === "" || length < 1) throw new InputError(`${quote(text)} is not a range of hosts`);
    enforce("hosts", count += length);
    return range(length, Number(first)).map((it) => String(it).padStart(first.length, "0"));
  });
}

/** Whether a name can stand in a list of hosts, and on a command line. */
export const isHostName = (name: string): boolean => /^\w[\w.-]*$/.test(name);

/**
 * Whether Slurm must know these hosts by their whole names. It usually drops the domain, which it
 * cannot do in a cluster that has both `n1.rack1` and `n1.rack2`.
 */
export const needsWholeNames = (cluster: readonly string[]): boolean =>
  unique(cluster.map(hostKey)).length < unique(cluster).length;

/** `cluster` has one name for each host that is known, whether it is listed or not. */
export function slurmHostList(cluster: readonly string[]): (hosts: readonly string[]) => string {
  const keepsDomains = needsWholeNames(cluster);
  // Old versions take a range only at the end of a name.
  const isNumbered = (name: string) => /\d$/.test(name);
  return (hosts) => {
    const names = unique(keepsDomains ? hosts : hosts.map(shortName));
    return [foldNames(names.filter(isNumbered)), ...names.filter((it) => !isNumbered(it))]
      .filter(Boolean).join();
  };
}

/**
 * Gives each host among `names` one name, in whatever case it is written. `n1` becomes
 * `n1.example.com` if that is its only long form; `n1.rack1` and `n1.rack2` stay two hosts.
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
    const [only, another] = longForms.get(name.toLowerCase()) ?? [];
    return spellings.get(only && !another ? only.long : name.toLowerCase())?.[0] ?? name;
  };
}

/** True for `n1` and `N1.example.com`. Where there are more names, use `fullNames`. */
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

/** Equal for all names that may be of one host, and so also for `n1.rack1` and `n1.rack2`. */
export const hostKey = (name: string): string => shortName(name).toLowerCase();
