/** Puts the lines of a kernel's log in the order in which they were written. */
import type { WallTime } from "../model/kernel_log.ts";

export interface Stamped {
  readonly text: string;
  readonly wall: WallTime | null;
  readonly uptime: number | null;
  /** Set when the line reports a boot or the loading of NVIDIA's driver. */
  readonly restart: "boot" | "driver-loaded" | null;
}

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const MONTH = 31 * DAY;
const YEAR = 366 * DAY;
const MAX_ZONE_OFFSET = 14 * HOUR;

/**
 * Returns stretches of lines, each oldest first; the order between stretches is unknown. Returns
 * `null` when nothing shows whether the log starts with its oldest line or its newest.
 */
export function inOrderOfTime<T extends Stamped>(lines: readonly T[]): T[][] | null {
  const direction = directionOf(lines);
  if (direction === 0) return null;
  const forward = withoutRepeats(direction > 0 ? lines : lines.toReversed());
  const calendar = forward[0]?.wall?.calendar;
  if (!calendar || forward.some(({ wall }) => wall?.calendar !== calendar)) return [forward];
  // Without years, January followed by December may be eleven months later or a few days earlier.
  const isAmbiguous = (line: T, previous: T) =>
    calendar === "no-year" && secondsBetween(previous, line) > YEAR - MONTH;
  return splitWhere(forward, isAmbiguous).map(sortByWallTime);
}

/** 0 when the two lines' stamps cannot be compared. */
function secondsBetween(a: Stamped, b: Stamped): number {
  if (a.wall && b.wall) {
    return a.wall.calendar === b.wall.calendar ? b.wall.seconds - a.wall.seconds : 0;
  }
  return a.uptime === null || b.uptime === null ? 0 : b.uptime - a.uptime;
}

/** Compares each line with the one before it, and adds up the signs of the results. */
function sumOfSigns(
  lines: readonly Stamped[],
  compare: (previous: Stamped, line: Stamped) => number,
): number {
  return lines.reduce(
    (total, line, at) => total + Math.sign(compare(lines[at - 1] ?? line, line)),
    0,
  );
}

/** Positive for the oldest line first, and negative for the newest first, as `journalctl -r` has it. */
function directionOf(lines: readonly Stamped[]): number {
  if (!lines.some(({ wall, uptime }) => wall || uptime !== null)) return 0;
  // When the stamps rise as often as they fall, a boot must come before the driver's loading.
  const bootFirst = (a: Stamped, b: Stamped) =>
    Number(a.restart === "boot") - Number(b.restart === "boot");
  return sumOfSigns(lines, secondsBetween) ||
    sumOfSigns(lines.filter(({ restart }) => restart), bootFirst);
}

/** The same log may have been pasted again where the time goes back. Its lines count once. */
function withoutRepeats<T extends Stamped>(lines: readonly T[]): T[] {
  const copies = splitWhere(lines, (line, previous) => secondsBetween(previous, line) < 0);
  if (copies[0] && copies.length === 1) return copies[0];
  const keyOf = ({ wall, uptime, text }: T) => `${wall?.seconds} ${uptime} ${text}`;
  const seen = new Set<string>();
  return copies.flatMap((copy) => {
    // Boots begin with the same lines, so a new line from the first minute shows a new boot.
    const isNewBoot = copy.some((it) => (it.uptime ?? Infinity) < MINUTE && !seen.has(keyOf(it)));
    const newLines = isNewBoot ? copy : copy.filter((it) => !seen.has(keyOf(it)));
    for (const line of newLines) seen.add(keyOf(line));
    return newLines;
  });
}

function sortByWallTime<T extends Stamped>(lines: readonly T[]): T[] {
  let correction = 0;
  let bootedAt = -Infinity;
  const timed = lines.map((line, at) => {
    const previous = lines[at - 1] ?? line;
    const secondsBack = -secondsBetween(previous, line);
    const sinceBoot = (previous.wall?.seconds ?? 0) - bootedAt;
    const isNewYear = line.wall?.calendar === "no-year" && secondsBack > YEAR - 2 * MONTH;
    if (isNewYear) correction += YEAR;
    else if (secondsBack > 0 && wasClockSetBack(previous, line, sinceBoot)) {
      correction += secondsBack;
    }
    if (line.restart) bootedAt = line.wall?.seconds ?? 0;
    return { line, seconds: (line.wall?.seconds ?? 0) + correction };
  });
  return timed.sort((a, b) => a.seconds - b.seconds).map(({ line }) => line);
}

/**
 * Tells a change of the clock from the start of an older file. A clock goes back by an hour for
 * winter time, and by a time zone's offset soon after a boot.
 */
function wasClockSetBack(previous: Stamped, line: Stamped, secondsSinceBoot: number): boolean {
  const secondsBack = -secondsBetween(previous, line);
  const uptimeGain = (line.uptime ?? NaN) - (previous.uptime ?? NaN);
  if (uptimeGain >= 0 && uptimeGain < HOUR) return true;
  const isSoonAfterBoot = secondsSinceBoot < 15 * MINUTE;
  return secondsBack <= HOUR || (isSoonAfterBoot && secondsBack <= MAX_ZONE_OFFSET);
}

function splitWhere<T>(lines: readonly T[], isCut: (line: T, previous: T) => boolean): T[][] {
  const pieces: T[][] = [];
  lines.forEach((line, at) => {
    if (at === 0 || isCut(line, lines[at - 1] ?? line)) pieces.push([line]);
    else pieces.at(-1)?.push(line);
  });
  return pieces;
}
