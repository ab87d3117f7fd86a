/** Which events of a kernel's log are history, within one log and across several. */
import { KernelEventCollector } from "../../lib/decode/kernel_events.ts";
import { inOrderOfTime } from "../../lib/decode/log_order.ts";
import { joinLogs } from "../../lib/merge/join_kernel_logs.ts";
import { deepEqual, equal } from "../support/assert.ts";

const mergeKernelLogs = (logs) => joinLogs(logs).kernelLog;
const [HOUR, DAY] = [3600, 86400];
const [BOOT, LOAD] = [{ kind: "boot" }, { kind: "driver-loaded" }];
const XID = { kind: "xid", busId: 0x1900, code: 79, severity: null };
const AER = { kind: "aer", busId: 0x1900, code: null, severity: "fatal" };

function logOf(...lines) {
  const collector = new KernelEventCollector();
  lines.forEach((line, seconds) => collector.add(line, { time: null, seconds }));
  return collector.finish(null, null, "end-of-log");
}
const history = ({ events }) => events.map(({ kind, before }) => `${kind} ${before ?? "current"}`);

Deno.test("a driver reload ends Xids, and only a reboot ends PCIe errors", () => {
  deepEqual(history(logOf(BOOT, LOAD, XID, AER, LOAD)), ["xid driver-reload", "aer current"]);
  deepEqual(history(logOf(BOOT, LOAD, XID, AER, BOOT)), ["xid reboot", "aer reboot"]);
});

Deno.test("the driver's first loading after a boot ends no Xid", () => {
  deepEqual(history(logOf(BOOT, XID, LOAD)), ["xid current"]);
});

Deno.test("many old events in one log do not hide a current one in another", () => {
  const [old, current] = [logOf(XID, XID, XID, BOOT), logOf(XID)];
  for (const logs of [[old, current], [current, old]]) {
    deepEqual(history(mergeKernelLogs(logs)).sort(), ["xid current", "xid reboot"]);
  }
});

Deno.test("a boot in UTC ends a fault in local time only when no time zone explains the gap", () => {
  const fault = { ...logOf(XID), endsAt: { calendar: "local", seconds: 0 } };
  const withBootAt = (seconds) =>
    history(mergeKernelLogs([fault, { ...logOf(BOOT), lastBoot: { calendar: "utc", seconds } }]));
  deepEqual(withBootAt(8 * HOUR), ["xid current"]);
  deepEqual(withBootAt(2 * DAY), ["xid reboot"]);
});

Deno.test("joined logs go back to the boot when one of them does", () => {
  const [whole, tail] = [logOf(BOOT, LOAD), { ...logOf(), startsAt: "500 s after boot" }];
  equal(mergeKernelLogs([tail, whole]).startsAt, null);
  equal(mergeKernelLogs([tail, tail]).startsAt, "500 s after boot");
});

const line = (text, seconds, uptime = null) => ({
  text,
  uptime,
  wall: seconds === null ? null : { calendar: "local", seconds },
  restart: ["boot", "driver-loaded"].includes(text) ? text : null,
});
const ordered = (...lines) => inOrderOfTime(lines).flat().map(({ text }) => text);

Deno.test("where all stamps are equal, the driver's loading follows the boot", () => {
  const texts = ["boot", "driver-loaded", "fault"];
  for (const given of [texts, texts.toReversed()]) {
    deepEqual(ordered(...given.map((text) => line(text, DAY))), texts);
  }
});

Deno.test("a second boot keeps the lines that it shares with the first", () => {
  const first = [line("boot", null, 0), line("a", null, 9), line("fault", null, 5000)];
  const second = [line("boot", null, 0), line("a", null, 10)];
  deepEqual(ordered(...first, ...second), ["boot", "a", "fault", "boot", "a"]);
});

Deno.test("lines keep their order when the uptime shows that the clock was set back", () => {
  const before = [line("a", 9 * DAY, 5000), line("b", 9 * DAY + 1, 5001)];
  const after = [line("c", DAY, 5002), line("d", DAY + 1, 5003)];
  deepEqual(ordered(...before, ...after), ["a", "b", "c", "d"]);
});

Deno.test("long after a boot, an hour back is winter time, and more is an older file", () => {
  const steppingBack = (seconds) =>
    ordered(
      line("a", DAY),
      line("b", DAY + 1),
      line("c", DAY + 1 - seconds),
      line("d", DAY + 2 - seconds),
    );
  deepEqual(steppingBack(HOUR - 1), ["a", "b", "c", "d"]);
  deepEqual(steppingBack(2 * HOUR), ["c", "d", "a", "b"]);
});
