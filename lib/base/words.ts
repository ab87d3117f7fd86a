import { consecutiveRuns } from "./cpu_set.ts";

/** `1 GPU`, `8 GPUs`, `4 NVSwitches`. */
export function counted(count: number, noun: string): string {
  if (count === 1) return `1 ${noun}`;
  return `${count} ${noun}${noun.endsWith("ch") ? "es" : "s"}`;
}

/** `a`, `a and b`, `a, b and c`. */
export function listed(words: readonly (string | number)[], conjunction = "and"): string {
  if (words.length < 2) return words.join("");
  return `${words.slice(0, -1).join(", ")} ${conjunction} ${words.at(-1)}`;
}

/** Orders `n2` before `n10`, the same in every locale. */
export function compareNames(a: string, b: string): number {
  return compareText(withPaddedNumbers(a), withPaddedNumbers(b)) || compareText(a, b);
}

/** In the order of `compareNames`. */
export function sortNames(names: Iterable<string>): string[] {
  return [...names].map((name) => ({ name, key: withPaddedNumbers(name) }))
    .sort((a, b) => compareText(a.key, b.key) || compareText(a.name, b.name)).map(({ name }) =>
      name
    );
}

const withPaddedNumbers = (name: string) =>
  name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));

function compareText(left: string, right: string): number {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}

/** Folds numbered names as Slurm and clush do: `n[1-6,8-299]`, `gpu[01-04].example`. */
export function foldNames(names: readonly string[]): string {
  const parts = sortNames(new Set(names)).map((name) => {
    const [, prefix = name, digits = "", suffix = ""] = /^(.*\D|)(\d{1,9})(\D*)$/s.exec(name) ?? [];
    return { prefix, digits, suffix };
  });
  const families = Map.groupBy(parts, (part) => `${part.prefix}\0${part.suffix}\0${!part.digits}`);
  return [...families.values()].map((family) => {
    const { prefix = "", digits = "", suffix = "" } = family[0] ?? {};
    if (family.length === 1) return prefix + digits + suffix;
    return `${prefix}[${foldNumbers(family.map((part) => part.digits))}]${suffix}`;
  }).join(",");
}

/** Leading zeros are part of a name, so numbers with different padding are folded separately. */
function foldNumbers(numbers: readonly string[]): string {
  const widths = new Set(numbers.filter((text) => /^0\d/.test(text)).map((text) => text.length));
  const byWidth = Map.groupBy(numbers, (text) => widths.has(text.length) ? text.length : 0);
  return [...byWidth].flatMap(([width, texts]) => {
    const pad = (number: number) => String(number).padStart(width, "0");
    return consecutiveRuns(texts.map(Number))
      .map(([first, last]) => first === last ? pad(first) : `${pad(first)}-${pad(last)}`);
  }).join(",");
}
