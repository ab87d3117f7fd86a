/** What the kernel's log says of the GPUs and NVSwitches. */
import { formatBusId } from "../../base/bus_id.ts";
import { present, unique } from "../../base/lists.ts";
import { listed } from "../../base/words.ts";
import { findStartFailure } from "../../catalog/start_failures.ts";
import {
  findSxid,
  findXid,
  OFF_THE_BUS,
  RECOVERY_ACTIONS,
  RECOVERY_XID,
  type Xid,
} from "../../catalog/xids.ts";
import { gapsCausedBy, showsGpus } from "../../model/devices.ts";
import type { KernelEvent } from "../../model/kernel_log.ts";
import type { Device, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import type { History } from "./baseline.ts";
import { drivenGpus } from "./driver.ts";
import { RECOVERIES } from "./gpu_state.ts";
import { repairAdvice } from "./hardware_advice.ts";
import { describeRecurrence, describeTimes, hasRecurred, isRecent } from "./log_history.ts";
import { howToSupply, type Observation, observe, orPass, RUN_AS_ROOT } from "./observation.ts";

const UNLISTED: Xid = { class: "degraded", meaning: "not in topo's table" };

const SINCE = {
  reboot: "before the last boot",
  "driver-reload": "before the driver was last loaded",
  "gpu-reset": "before the GPU last recovered",
  recovery: "before it last recovered",
};

export function recentEvents(machine: Machine, history: History): KernelEvent[] {
  const events = machine.kernelLog?.events.filter((event) => isRecent(event, history)) ?? [];
  const keyOf = ({ kind, busId, code, before }: KernelEvent) => [kind, busId, code, before].join();
  const withOwnLine = new Set(events.filter(({ isInferred }) => !isInferred).map(keyOf));
  return events.filter((event) => !event.isInferred || !withOwnLine.has(keyOf(event)));
}

export const isSerious = (event: KernelEvent): boolean =>
  event.kind !== "aer" && /reset|hardware/.test(xidOf(event).class);

export function checkXid({ machine }: Topology, history: History): Observation[] {
  const { kernelLog } = machine;
  const events = recentEvents(machine, history).filter(({ kind }) => kind !== "aer");
  const applies = drivenGpus(machine).length > 0 || (kernelLog && !showsGpus(machine));
  if (!applies && events.length === 0) return [];
  if (!kernelLog) {
    const [gap] = gapsCausedBy(machine, "no-log", "log-denied");
    const fix = gap?.cause === "log-denied"
      ? RUN_AS_ROOT
      : howToSupply(machine, "sudo dmesg") ?? "give topo the host's /dev/kmsg, as root";
    return [
      observe(
        "unknown",
        [],
        gap?.reason ?? "the input has no kernel log",
        `${fix}; \`--skip xid\` accepts less`,
      ),
    ];
  }
  const found = [...Map.groupBy(events, ({ busId }) => busId)].flatMap(([busId, own]) => {
    const device = busId === null ? undefined : machine.registry.at(busId);
    const [kind, address] = [
      own[0]?.kind === "sxid" ? "NVSwitch" : "GPU",
      busId === null ? null : formatBusId(busId),
    ];
    const name = address === null
      ? `one ${kind}`
      : device && device.name !== address
      ? `${device.name} (${address})`
      : `the ${kind} at ${address}`;
    return judgeDevice(machine, device, name, own).map((it) => ({
      ...it,
      subject: address ?? "host",
    }));
  });
  const start = kernelLog.startsAt ? `, which starts at ${kernelLog.startsAt}` : "";
  return orPass(found, `no fault in the kernel's log${start}`);
}

function xidOf({ kind, code, severity }: KernelEvent): Xid {
  if (kind === "init-failed") {
    const { reason } = findStartFailure(code);
    const meaning = `the driver could not start it${reason && `: ${reason}`}`;
    return { class: "reset", meaning, check: "gpu-lost" };
  }
  if (kind === "sxid") return findSxid(code ?? 0, severity);
  const xid = findXid(code ?? 0) ?? UNLISTED;
  return severity === "non-fatal" ? { ...xid, class: "handled" } : xid;
}

function labelOf({ kind, code, isInferred }: KernelEvent): string {
  if (isInferred && code === OFF_THE_BUS) return "a fall off the bus";
  return kind === "init-failed"
    ? "RmInitAdapter failed"
    : `${kind === "xid" ? "Xid" : "SXid"} ${code}`;
}

function describe(event: KernelEvent): string {
  const { meaning } = xidOf(event);
  const what = !event.isInferred || event.kind === "sxid"
    ? `${labelOf(event)} (${meaning})`
    : event.code === OFF_THE_BUS
    ? meaning
    : `its jobs were cleared because of ${labelOf(event)} (${meaning})`;
  return [what, ...describeTimes(event)].join(", ");
}

function judgeDevice(
  machine: Machine,
  device: Device | undefined,
  name: string,
  events: KernelEvent[],
): Observation[] {
  const devices = present([device]);
  const request = events.findLast((event) => isRequest(event) && !event.before);
  const asked = recoveryOf(request);
  const isUp = device?.gpu?.state === "ok";
  const wantsNoReset = (event: KernelEvent) =>
    isUp && device.gpu?.recoveryAction === "none" && xidOf(event).class === "reset";
  // A reset leaves no line in the log. It shows only in that the driver asked for one after the
  // Xid, and no longer does.
  const wasAskedAfter = (event: KernelEvent) =>
    request !== undefined && asked.status === "fail" &&
    events.indexOf(event) < events.indexOf(request) &&
    (event.ageSeconds ?? Infinity) >= (request.ageSeconds ?? 0);
  const hasRecovered = (event: KernelEvent) =>
    event.kind === "init-failed"
      ? isUp
      : wantsNoReset(event) && (isRequest(event) || wasAskedAfter(event));
  // A reset of the GPU does not clear an Xid that points at its hardware.
  const endOf = (event: KernelEvent) =>
    event.before === "gpu-reset" && xidOf(event).class === "hardware"
      ? null
      : event.before ?? (hasRecovered(event) ? "gpu-reset" : null);

  const standing = events.filter((event) => isSerious(event) && !endOf(event));
  const isEcho = (event: KernelEvent) => event.kind === "init-failed" || isRequest(event);
  const faults = standing.every(isEcho) ? standing : standing.filter((event) => !isEcho(event));
  const past = events.filter((event) =>
    xidOf(event).class !== "job" && !standing.some((it) => labelOf(it) === labelOf(event))
  );
  const recurring = past.filter((event) =>
    isSerious(event) && !isEcho(event) && hasRecurred(event)
  );
  const degraded = events.filter((event) => xidOf(event).class === "degraded" && !event.before);
  // After a fault, the errors of jobs are only its consequences.
  const minor = events.filter((event) =>
    !event.before &&
    (xidOf(event).class === "handled" || (xidOf(event).class === "job" && faults.length === 0))
  );
  const onlyJobs = minor.every((event) => xidOf(event).class === "job");
  return present<Observation>([
    ...[...Map.groupBy(faults, labelOf).values()].flatMap((alike) =>
      alike.slice(-1).map((event) => ({
        ...reportFault(machine, devices, `${name}: ${describe(event)}`, event, asked),
        ...wantsNoReset(event) && {
          status: "warn" as const,
          message: `${name}: ${
            describe(event)
          }; the driver asks for no reset, and nothing shows that one followed`,
          fix: "reset the GPU when it is free, with `nvidia-smi --gpu-reset`",
        },
      }))
    ),
    ...recurring.map((event): Observation => ({
      ...observe(
        "warn",
        devices,
        `${name} had ${labelOf(event)} (${xidOf(event).meaning}) ${describeRecurrence(event)}`,
        `a restart does not cure it; ${
          xidOf(event).class === "hardware"
            ? repairAdvice(
              machine,
              devices,
              "check its power and cooling, then reseat or replace it",
            )
            : "update the driver, and if it goes on, ask the vendor"
        }`,
      ),
      action: "none",
      key: `recurring ${labelOf(event)}`,
    })),
    ...[...Map.groupBy(past.filter((it) => !recurring.includes(it)), endOf)].map(([end, own]) =>
      end &&
      observe("info", devices, `${name} had ${listed(unique(own.map(labelOf)))} ${SINCE[end]}`)
    ),
    degraded.length > 0 && {
      ...observe(
        "warn",
        devices,
        `${name}: ${degraded.map(describe).join("; ")}`,
        "look the number up in NVIDIA's Xid catalog, or an SXid in its Fabric Manager guide",
      ),
      action: "none",
      key: degraded.map(labelOf).join(),
    },
    minor.length > 0 && {
      ...observe("info", devices, `${name}: ${minor.map(describe).join("; ")}`),
      action: onlyJobs ? "rerun-job" : "none",
      key: minor.map(labelOf).join(),
    },
  ]);
}

const isRequest = ({ kind, code }: KernelEvent) => kind === "xid" && code === RECOVERY_XID;

/** What an Xid 154 asks for. Without one, or without its number, that is a reset. */
function recoveryOf(request?: KernelEvent) {
  const name = RECOVERY_ACTIONS[request?.recoveryCode ?? 1] ?? "other";
  const [status, , action, fix] = RECOVERIES[name === "none" ? "other" : name];
  return { status, action, fix };
}

function reportFault(
  machine: Machine,
  devices: readonly Device[],
  message: string,
  event: KernelEvent,
  asked: ReturnType<typeof recoveryOf>,
): Observation {
  const xid = xidOf(event);
  const repair = event.kind === "sxid" && !machine.host.virtualized
    ? "have the vendor check the baseboard and its cooling"
    : repairAdvice(machine, devices, "reseat the part or replace it");
  if (event.kind === "init-failed") {
    const { action, fix } = findStartFailure(event.code);
    return {
      ...observe("fail", devices, message, fix),
      key: labelOf(event),
      action,
      causes: ["gpu-lost"],
      isFailedStart: true,
    };
  }
  const { status, action, fix } = xid.class !== "reset" || event.kind !== "xid"
    ? { status: "fail", action: "reboot", fix: `reboot; if it comes back, ${repair}` } as const
    : isRequest(event) || asked.status === "fail"
    ? asked
    : recoveryOf();
  return {
    ...observe(status, devices, message, fix),
    key: labelOf(event),
    action,
    causes: present([xid.check]),
  };
}
