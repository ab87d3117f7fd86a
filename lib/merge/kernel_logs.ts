/** Joins several logs of one kernel, such as those of a bug report. An event counts once. */
import { minBy } from "../base/lists.ts";
import type { KernelEvent, KernelLog } from "../model/kernel_log.ts";

/** The logs are in the order of their rank. */
export function mergeKernelLogs(logs: readonly KernelLog[]): KernelLog | null {
  if (logs.length < 2) return logs[0] ?? null;
  const key = ({ kind, busId, code, severity }: KernelEvent) =>
    [kind, busId, code, severity].join();
  const alike = Map.groupBy(
    logs.flatMap(({ events }) => events),
    (event) => `${key(event)} ${event.before === null}`,
  );
  const events = [...alike.values()].flatMap((group) =>
    minBy(group, ({ count }) => [-count]) ?? []
  );
  const isWhole = logs.some(({ startsAt }) => startsAt === null);
  return { events, startsAt: isWhole ? null : logs[0]?.startsAt ?? null };
}
