export const GIB = 2 ** 30;

export function round(value: number, decimals = 2): number {
  return Math.round(value * 10 ** decimals) / 10 ** decimals;
}

/** Formats `4176.5` as `4,176.5`. `toLocaleString` would take 8 ms to load its tables. */
export function grouped(value: number): string {
  const [whole = "", fraction] = String(value).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/** A decimal integer as sysfs writes it, or `null`. */
export function parseCount(text: string | null | undefined): number | null {
  return text && /^\s*\d{1,15}\s*$/.test(text) ? Number(text) : null;
}

/** A hexadecimal id, with or without `0x`, or `null`. */
export function parseHex(text: string | null | undefined): number | null {
  return text && /^\s*(?:0x)?[\da-f]{1,8}\s*$/i.test(text) ? parseInt(text, 16) : null;
}

/** Parses `1G`, `256M`, `1.5GiB` or `4096`. Prefixes are binary, as in nccl-tests and lspci. */
export function parseSize(text: string): number | null {
  const match = /^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(text.trim());
  if (!match) return null;
  const power = match[2] ? "kmgt".indexOf(match[2].toLowerCase()) + 1 : 0;
  return Math.round(Number(match[1]) * 1024 ** power);
}

export function formatSize(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${round(bytes / 1024 ** power, 1)} ${units[power]}`;
}

const MICROSECONDS: Record<string, number> = { ns: 1e-3, us: 1, µs: 1, μs: 1, ms: 1e3, s: 1e6 };

/** Parses `5ms` or `2500us` into microseconds. The unit is required. */
export function parseDuration(text: string): number | null {
  const match = /^(\d{1,15}(?:\.\d+)?|\.\d+) ?([nuµμm]?s)$/.exec(text.trim().toLowerCase());
  const unit = MICROSECONDS[match?.[2] ?? ""];
  return match && unit ? Number(match[1]) * unit : null;
}

const SECONDS = { d: 86400, h: 3600, min: 60, s: 1 };

/** Parses `90s`, `30m`, `2h`, `7d` or `1h30m` into seconds. */
export function parseAge(text: string): number | null {
  const terms = [...text.toLowerCase().matchAll(/(\d{1,9}(?:\.\d+)?) ?(d|h|min|m|s) ?/gy)];
  if (text === "" || terms.map(([term]) => term).join("").length < text.length) return null;
  const secondsPer = (unit = "") =>
    Object.entries(SECONDS).find(([name]) => name.startsWith(unit))?.[1] ?? 0;
  return terms.reduce((total, [, number, unit]) => total + Number(number) * secondsPer(unit), 0);
}

/** Formats an age in the largest unit that fits at least twice: `90 min`, `3 h`. */
export function formatAge(seconds: number): string {
  const [unit, size] = Object.entries(SECONDS).find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function formatRate(gbytesPerSec: number): string {
  return `${round(gbytesPerSec)} GB/s`;
}

/** `2027-01-31`, in UTC, from milliseconds since 1970. */
export const formatDay = (time: number): string => new Date(time).toISOString().slice(0, 10);
