/** Joins several logs of one kernel, such as those of a bug report. An event counts once. */
import { minBy, present } from "../base/lists.ts";
import {
  type KernelLog,
  MAX_OCCASIONS,
  type Occurrences,
  type WallTime,
} from "../model/kernel_log.ts";
import type { Machine } from "../model/machine.ts";

const DAY = 86400;
const HALF_YEAR = 182 * DAY;

/** `logs` has the most trusted log first. */
export function joinLogs(logs: readonly KernelLog[]): Pick<Machine, "kernelLog" | "messages"> {
  const boots = Map.groupBy(present(logs.map((it) => it.lastBoot)), ({ calendar }) => calendar);
  const latestBoots = present(
    [...boots.values()].map((times) => minBy(times, ({ seconds }) => [-seconds])),
  );
  const oldestFirst = logs.toSorted((a, b) =>
    a.endsAt && b.endsAt
      ? Number(isSurelyBefore(b.endsAt, a.endsAt)) - Number(isSurelyBefore(a.endsAt, b.endsAt))
      : 0
  );
  const isOfEarlierBoot = ({ endsAt }: KernelLog) =>
    endsAt && latestBoots.some((boot) => isSurelyBefore(endsAt, boot));
  const join = <T extends Occurrences>(
    listOf: (log: KernelLog) => readonly T[],
    keyOf: (it: T) => unknown[],
  ): T[] => {
    if (logs.length === 1) return logs.flatMap(listOf);
    const occurrences = oldestFirst.flatMap((log) =>
      isOfEarlierBoot(log) ? listOf(log).map(asHistory) : listOf(log)
    );
    const duplicates = Map.groupBy(
      occurrences,
      (it) => [...keyOf(it), it.busId, it.before === null].join(),
    );
    return [...duplicates.values()].flatMap(mergeDuplicates);
  };
  const messages = join((log) => log.messages, ({ id, values }) => [id, values.part]);
  const events = join((log) => log.events, ({ kind, code, severity }) => [kind, code, severity]);
  const [first, ...others] = logs.filter(({ hasOnlyUserLines }) => !hasOnlyUserLines);
  if (!first) return { kernelLog: null, messages };
  const reachesDriverLoad = others.some(({ startsAt }) => startsAt === null);
  const gpuSerials = new Map(
    oldestFirst.flatMap((log) => isOfEarlierBoot(log) ? [] : [...log.gpuSerials ?? []]),
  );
  const startsAt = reachesDriverLoad ? null : first.startsAt;
  return { kernelLog: { events, messages, startsAt, gpuSerials }, messages };
}

const asHistory = <T extends Occurrences>(event: T): T =>
  event.before ? event : { ...event, before: "reboot", occasions: present([event.time]) };

/**
 * Merges the same event from several logs. They overlap, so the counts are not added: the log with
 * the most occasions gives the count. Occasions with the same time of day are one.
 */
function mergeDuplicates<T extends Occurrences>(duplicates: readonly T[]): T[] {
  const fullest = minBy(
    duplicates.toReversed(),
    ({ count, occasions }) => [-occasions.length, -count],
  );
  if (!fullest) return [];
  const byTimeOfDay = Map.groupBy(
    duplicates.flatMap(({ occasions }) => occasions),
    (time) => /\d\d:\d\d:\d\d/.exec(time)?.[0],
  );
  byTimeOfDay.delete(undefined);
  const occasions = present([...byTimeOfDay.values()].map(([time]) => time)).slice(-MAX_OCCASIONS);
  return [
    occasions.length > fullest.occasions.length
      ? { ...fullest, occasions, time: occasions.at(-1) ?? null }
      : fullest,
  ];
}

function isSurelyBefore(a: WallTime, b: WallTime): boolean {
  const gap = b.seconds - a.seconds;
  const calendars = [a.calendar, b.calendar].sort().join();
  if (calendars === "utc,utc" || calendars === "local,local") return gap > 0;
  // The local time's zone is unknown, but no offset is as long as a day.
  if (calendars === "local,utc") return gap > DAY;
  // Without years, a gap of over half a year may be a shorter one in the other direction.
  return calendars === "no-year,no-year" && gap > 0 && gap < HALF_YEAR;
}
