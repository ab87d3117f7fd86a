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

/** The logs are in the order of their rank. */
export function joinLogs(logs: readonly KernelLog[]): Pick<Machine, "kernelLog" | "messages"> {
  const boots = Map.groupBy(present(logs.map((it) => it.lastBoot)), ({ calendar }) => calendar);
  const latestBoots = present([...boots.values()].map((it) => minBy(it, (at) => [-at.seconds])));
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
    const all = oldestFirst.flatMap((log) =>
      isOfEarlierBoot(log) ? listOf(log).map(asHistory) : listOf(log)
    );
    const alike = Map.groupBy(all, (it) => [...keyOf(it), it.busId, it.before === null].join());
    return [...alike.values()].flatMap(joinAlike);
  };
  const messages = join((log) => log.messages, ({ id, values }) => [id, values.part]);
  const events = join((log) => log.events, ({ kind, code, severity }) => [kind, code, severity]);
  const [first, ...others] = logs.filter(({ isOfUserPrograms }) => !isOfUserPrograms);
  if (!first) return { kernelLog: null, messages };
  const isWhole = others.some(({ startsAt }) => startsAt === null);
  const gpuSerials = new Map(
    oldestFirst.flatMap((log) => isOfEarlierBoot(log) ? [] : [...log.gpuSerials ?? []]),
  );
  const startsAt = isWhole ? null : first.startsAt;
  return { kernelLog: { events, messages, startsAt, gpuSerials }, messages };
}

const asHistory = <T extends Occurrences>(it: T): T =>
  it.before ? it : { ...it, before: "reboot", occasions: present([it.time]) };

/** Logs overlap, so the fullest one gives the count. Two occasions at one time of day are the same. */
function joinAlike<T extends Occurrences>(alike: readonly T[]): T[] {
  const fullest = minBy(alike.toReversed(), ({ count, occasions }) => [-occasions.length, -count]);
  if (!fullest) return [];
  const byClock = Map.groupBy(
    alike.flatMap(({ occasions }) => occasions),
    (time) => /\d\d:\d\d:\d\d/.exec(time)?.[0],
  );
  byClock.delete(undefined);
  const occasions = present([...byClock.values()].map(([time]) => time)).slice(-MAX_OCCASIONS);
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
  if (calendars === "local,utc") return gap > DAY;
  // Without years, a longer gap may as well be a short one in the other direction.
  return calendars === "no-year,no-year" && gap > 0 && gap < 182 * DAY;
}
