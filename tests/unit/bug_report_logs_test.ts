/** Which boot the lines of a bug report's files from /var/log belong to. */
import { deepEqual } from "../support/assert.ts";
import { fromText } from "../support/machines.ts";

const LOAD = "nvidia-nvlink: Nvlink Core is being initialized, major device number 236";
const xid = (code) => `NVRM: Xid (PCI:0000:68:00): ${code}, pid=5194, name=python, Ch 00000010`;

/** Each line is the seconds since its boot, its text, and the day of March of that boot. */
const clock = (uptime) => new Date((8 * 3600 + uptime) * 1000).toISOString().slice(11, 19);
const stamp = (uptime) => `[${uptime.toFixed(6).padStart(12)}]`;
const STYLES = {
  dmesg: ([uptime, text]) => `${stamp(uptime)} ${text}`,
  journal: ([uptime, text, day = 9]) => `Mar 0${day} ${clock(uptime)} n1 kernel: ${text}`,
  syslog: ([uptime, text, day = 9]) =>
    `Mar  ${day} ${clock(uptime)} n1 kernel: ${stamp(uptime)} ${text}`,
  lateIso: ([uptime, text, day = 9]) =>
    `2026-03-0${day}T${clock(uptime + 7)}.123456+01:00 n1 kernel: ${text}`,
};

function eventsOf(...logs) {
  const text = [
    "Start of NVIDIA bug report log file.",
    ...logs.flatMap(([heading, style, lines]) => [`${heading}:`, ...lines.map(STYLES[style]), ""]),
  ].join("\n");
  return fromText(text).machine.kernelLog.events
    .map(({ code, before, count }) => `${code} ${before ?? "current"} x${count}`).sort();
}

const EARLIER = [[4, LOAD, 1], [900, xid(62), 1]];
const CURRENT = [[5, LOAD], [700, xid(44)]];

for (
  const [fileStyle, heading, style] of [
    ["syslog", "journalctl -b -0", "journal"],
    ["syslog", "dmesg", "dmesg"],
    ["lateIso", "journalctl -b -0", "journal"],
  ]
) {
  Deno.test(`kern.log as ${fileStyle} is history only up to the boot in ${heading}`, () => {
    deepEqual(
      eventsOf(
        ["/var/log/kern.log", fileStyle, [...EARLIER, ...CURRENT]],
        [heading, style, CURRENT],
      ),
      ["44 current x1", "62 reboot x1"],
    );
  });
}

const JOURNAL = ["journalctl -b -0", "journal", CURRENT];

Deno.test("a kern.log that ended in an earlier boot is history, also where its texts recur", () => {
  const file = ["/var/log/kern.log", "syslog", [[4, LOAD, 1], [900, xid(44), 1]]];
  deepEqual(eventsOf(file, JOURNAL), ["44 current x1", "44 reboot x1"]);
});

Deno.test("a fault of this boot that only kern.log has is current", () => {
  const file = ["/var/log/kern.log", "syslog", [...CURRENT, [800, xid(79)]]];
  deepEqual(eventsOf(file, JOURNAL), ["44 current x1", "79 current x1"]);
});

Deno.test("a file that ends before a driver reload does not make a cleared fault current", () => {
  const journal = ["journalctl -b -0", "journal", [...CURRENT, [2000, LOAD]]];
  for (const file of [["/var/log/kern.log", "syslog"], ["/var/log/dmesg", "dmesg"]]) {
    deepEqual(eventsOf([...file, CURRENT], journal), ["44 driver-reload x1"]);
  }
});

Deno.test("a fault that dmesg has lost is from before the driver's reload, not the boot", () => {
  const file = ["/var/log/kern.log", "syslog", [...EARLIER, ...CURRENT, [2000, LOAD]]];
  deepEqual(
    eventsOf(file, ["dmesg", "dmesg", [[2000, LOAD]]]),
    ["44 driver-reload x1", "62 reboot x1"],
  );
});
