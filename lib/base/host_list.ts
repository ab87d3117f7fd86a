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

/** Slurm knows a node by its short name, and old versions take a range only at the end of one. */
export function slurmHostList(hosts: readonly string[]): string {
  const names = hosts.map(shortName);
  const isNumbered = (name: string) => /\d$/.test(name);
  return [foldNames(names.filter(isNumbered)), ...names.filter((it) => !isNumbered(it))]
    .filter(Boolean).join();
}

/**
 * Gives each host among `names` one name. `n1` becomes `n1.example.com` if that is its only long
 * form; `n1.rack1` and `n1.rack2` stay two hosts.
 */
export function fullNames(names: readonly string[]): (name: string) => string {
  const longForms = Map.groupBy(unique(names).filter((name) => name.includes(".")), hostKey);
  return (name) => {
    const [only = name, another] = name.includes(".") ? [] : longForms.get(hostKey(name)) ?? [];
    return another === undefined ? only : name;
  };
}
/** Without the domain. An address stays whole. */
const shortName = (name: string) => /^[\d.]+$/.test(name) ? name : name.replace(/\..*/s, "");

/** Equal for `n1` and `N1.example.com`. */
export const hostKey = (name: string): string => shortName(name).toLowerCase();
