/** The kernel's log as dmesg, journalctl, syslog or /dev/kmsg has it. */
import { InputError } from "../../base/errors.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { foldNames } from "../../base/words.ts";
import type { Facts, FunctionFacts } from "../../model/facts.ts";
import {
  FIRST_USER_PRIORITY,
  KMSG_RECORD,
  MAY_MATTER,
  parseKernelLine,
} from "../../snapshot/kernel_lines.ts";
import type { Format } from "../format.ts";
import { afterBoot, EventFolder, type Moment } from "../kernel_events.ts";

/** `dmesg --decode` and `dmesg --raw`. */
const LEVEL = /^\s*(?:[a-z]{3,8} *:[a-z]{3,6} *: |<\d{1,3}>)?/.source;
const ISO_TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S{0,14}/.source;
const UPTIME = /\[ *(\d{1,10}\.\d{3,6})\]/;

/** A month in any language. Then the host, and the program that wrote the line. */
const SYSLOG = RegExp(
  `^\\s*(${ISO_TIME}|\\S{1,10} +\\d\\d? \\d\\d:\\d\\d:\\d\\d\\S{0,7}) (\\S{1,255}) ([\\w./-]{1,64})(?:\\[\\d+\\])?: `,
);
const DMESG = RegExp(
  `${LEVEL}(?:${UPTIME.source}|\\[([^\\]]{0,30}\\d\\d:\\d\\d[^\\]]{0,15})\\]|\\[ *\\+\\d[\\d.]*\\]|(${ISO_TIME}) )`,
);
const BARE = /^\s*(?:kernel: )?(?:NVRM: |nvidia-nv(?:switch\d+|link): |pcieport \w{4}:)/;
const NEW_BOOT = /^-- (?:Boot \w+|Reboot) --/;

/** A driver loads within this time, so an uptime that falls back to here is a new boot. */
const EARLY_SECONDS = 300;

export const KERNEL_LOG: Format = {
  name: "kernel-log",
  madeBy: "sudo dmesg; journalctl -k; kern.log",
  starts: (line) =>
    DMESG.test(line) || BARE.test(line) || KMSG_RECORD.test(line) ||
    SYSLOG.exec(line)?.[3] === "kernel",
  signature:
    /NVRM: |nvidia-nv| kernel: |pcieport |mlx5_core |Linux version |^\[ *\d+\.\d{6}\] |^\d+,\d+,\d+,\S+;|^kern *:|\b(?:ACPI|EXT4-fs|audit|usb \S+):/,
  isSeparate: true,
  decode,
};

interface Stamp {
  readonly uptime: number | null;
  readonly wallTime: string | null;
  readonly host: string | null;
}

/** `null` for a line that the kernel did not write. */
function stampOf(line: string): Stamp | null {
  const [, priority, , microseconds] = KMSG_RECORD.exec(line) ?? [];
  if (priority) {
    const stamp = { uptime: Number(microseconds) / 1e6, wallTime: null, host: null };
    return Number(priority) < FIRST_USER_PRIORITY ? stamp : null;
  }
  const [prefix, wallTime = null, host = null, program] = SYSLOG.exec(line) ?? [];
  // `dmesg --time-format iso` has no host and no program, but its text may begin with two words.
  if (prefix && (program === "kernel" || !/^\s*\S{19},/.test(line))) {
    const uptime = UPTIME.exec(line.slice(prefix.length, prefix.length + 20))?.[1];
    return program === "kernel" ? { uptime: uptime ? Number(uptime) : null, wallTime, host } : null;
  }
  const [, uptime, bracketed, iso] = DMESG.exec(line) ?? [];
  return { uptime: uptime ? Number(uptime) : null, wallTime: bracketed ?? iso ?? null, host: null };
}

function momentOf({ uptime, wallTime }: Stamp): Moment {
  if (wallTime === null) return uptime === null ? { time: null, seconds: null } : afterBoot(uptime);
  const time = wallTime.replace(/(?<=:\d\d)[.,]\d+/, "");
  // Only differences are used, so a time without a year or a zone may take any.
  const dated = /^\d{4}-/.test(time)
    ? time.slice(0, 19).replace(" ", "T") + "Z"
    : `${time} ${/\d{4}/.test(time) ? "" : 2000} UTC`;
  return { time, seconds: Date.parse(dated) / 1000 || uptime };
}

function decode(lines: readonly string[], command: string): Facts {
  const events = new EventFolder();
  const hosts = new Set<string>();
  const boot = () => {
    events.add({ kind: "boot" }, { time: null, seconds: null });
    hosts.clear();
  };
  let first: Stamp | undefined;
  let last: Stamp | undefined;
  for (const line of lines) {
    if (NEW_BOOT.test(line)) boot();
    const stamp = stampOf(line);
    if (!stamp) continue;
    const { uptime, wallTime, host } = stamp;
    if (uptime !== null && uptime < EARLY_SECONDS && uptime + 60 < (last?.uptime ?? 0)) boot();
    if (uptime !== null || wallTime !== null) [first, last] = [first ?? stamp, stamp];
    const parsed = MAY_MATTER.test(line) && parseKernelLine(line.slice(0, 1000));
    if (!parsed) continue;
    if (parsed.kind === "boot") boot();
    else events.add(parsed, momentOf(stamp));
    if (host !== null && "code" in parsed) hosts.add(host);
  }
  if (hosts.size > 1) {
    const names = foldNames([...hosts].slice(0, 1000));
    throw new InputError(
      `this is the log of several hosts (${names}); keep one host's lines in each file`,
    );
  }
  if (/journalctl.* (?:-b|--boot)[ =]-[1-9]/.test(command)) boot();

  const functions = [...events.gpus].map(([busId, uuid]): FunctionFacts => (
    { busId, kind: "gpu", vendorId: VENDOR.nvidia, gpu: { uuid } }
  ));
  return {
    sources: [{ name: KERNEL_LOG.name, status: "ok" }],
    functions,
    isHearsay: true,
    kernelLog: events.finish(
      first ? momentOf(first).time : null,
      last ? momentOf(last).seconds : null,
    ),
  };
}
