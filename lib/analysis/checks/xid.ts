/** Whether the kernel's log has a fault of a GPU or an NVSwitch that no restart has cleared. */
import { formatBusId } from "../../base/bus_id.ts";
import { present, unique } from "../../base/lists.ts";
import { listed } from "../../base/words.ts";
import { findStartFailure } from "../../catalog/start_failures.ts";
import { RECOVERY_ACTIONS } from "../../catalog/xids.ts";
import { gapsCausedBy, showsGpus } from "../../model/devices.ts";
import type { KernelEvent } from "../../model/kernel_log.ts";
import type { Device, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import type { History } from "./baseline.ts";
import { drivenGpus } from "./driver.ts";
import { RECOVERIES, type Recovery } from "./gpu_recovery.ts";
import { repairAdvice } from "./hardware_advice.ts";
import { describeRecurrence, hasRecurred } from "./log_history.ts";
import {
  howToSupply,
  nameAtAddress,
  type Observation,
  observe,
  RUN_AS_ROOT,
  withPassIfClean,
} from "./observation.ts";
import {
  classOf,
  describeEvent,
  isRecoveryRequest,
  isSerious,
  labelOf,
  recentEvents,
  xidOf,
} from "./xid_events.ts";

/** When a past event happened, by the restart that has cleared it. */
const BEFORE_RESTART = {
  reboot: "before the last boot",
  "driver-reload": "before the driver was last loaded",
  "gpu-reset": "before the GPU last recovered",
  recovery: "before it last recovered",
};

/** What the kernel's log has about one GPU or NVSwitch. */
interface DeviceLog {
  readonly machine: Machine;
  /** Missing when the log gives no address, or the machine shows no device at it. */
  readonly device: Device | undefined;
  readonly name: string;
  readonly events: readonly KernelEvent[];
  /** The last Xid 154 since the last restart. */
  readonly request: KernelEvent | undefined;
}

export function checkXid({ machine }: Topology, history: History): Observation[] {
  const { kernelLog } = machine;
  const events = recentEvents(machine, history).filter(({ kind }) => kind !== "aer");
  const mayHaveGpus = drivenGpus(machine).length > 0 || (kernelLog && !showsGpus(machine));
  if (!mayHaveGpus && events.length === 0) return [];
  if (!kernelLog) return [reportMissingLog(machine)];

  const byDevice = Map.groupBy(events, ({ busId }) => busId);
  const observations = [...byDevice].flatMap(([busId, events]) => {
    const device = busId === null ? undefined : machine.registry.at(busId);
    const address = busId === null ? null : formatBusId(busId);
    const noun = events[0]?.kind === "sxid" ? "NVSwitch" : "GPU";
    const name = address === null ? `one ${noun}` : nameAtAddress(device, noun, address);
    const request = events.findLast((event) => isRecoveryRequest(event) && !event.before);
    return judgeDevice({ machine, device, name, events, request })
      .map((it) => ({ ...it, subject: address ?? "host" }));
  });
  const start = kernelLog.startsAt ? `, which starts at ${kernelLog.startsAt}` : "";
  return withPassIfClean(observations, `no fault in the kernel's log${start}`);
}

function reportMissingLog(machine: Machine): Observation {
  const [gap] = gapsCausedBy(machine, "no-log", "log-denied");
  const message = gap?.reason ?? "the input has no kernel log";
  const fix = gap?.cause === "log-denied"
    ? RUN_AS_ROOT
    : howToSupply(machine, "sudo dmesg") ?? "give topo the host's /dev/kmsg, as root";
  return observe("unknown", [], message, `${fix}; \`--skip xid\` accepts less`);
}

/** A failed start and a request for recovery usually follow from another fault. */
const isConsequence = (event: KernelEvent) =>
  event.kind === "init-failed" || isRecoveryRequest(event);

function judgeDevice(log: DeviceLog): Observation[] {
  const { events } = log;
  const uncleared = events.filter((event) => isSerious(event) && !clearedBy(log, event));
  const faults = uncleared.every(isConsequence)
    ? uncleared
    : uncleared.filter((it) => !isConsequence(it));
  const lastOfEachFault = new Map(faults.map((event) => [labelOf(event), event]));

  const unclearedLabels = uncleared.map(labelOf);
  const others = events.filter((it) =>
    classOf(it) !== "job" && !unclearedLabels.includes(labelOf(it))
  );
  const recurring = others.filter((it) => isSerious(it) && !isConsequence(it) && hasRecurred(it));

  const current = events.filter(({ before }) => !before);
  // After a fault, the errors of jobs are only its consequences.
  const minorClasses = faults.length === 0 ? ["handled", "job"] : ["handled"];
  return [
    ...[...lastOfEachFault.values()].map((event) => reportFault(log, event)),
    ...recurring.map((event) => reportRecurring(log, event)),
    ...reportCleared(log, others.filter((event) => !recurring.includes(event))),
    ...reportDegraded(log, current.filter((event) => classOf(event) === "degraded")),
    ...reportMinor(log, current.filter((event) => minorClasses.includes(classOf(event)))),
  ];
}

/** The restart that has cleared the event, or `null` when none has. */
function clearedBy(log: DeviceLog, event: KernelEvent): KernelEvent["before"] {
  // A reset of the GPU does not clear an Xid that points at its hardware.
  if (event.before === "gpu-reset" && classOf(event) === "hardware") return null;
  return event.before ?? (hasRecoveredSince(log, event) ? "gpu-reset" : null);
}

/**
 * A reset leaves no line in the log. The only sign of one is that the driver asked for it after the
 * Xid, and no longer asks for it now.
 */
function hasRecoveredSince(log: DeviceLog, event: KernelEvent): boolean {
  const { device, events, request } = log;
  if (event.kind === "init-failed") return device?.gpu?.state === "ok";
  if (!driverWantsNoReset(log, event)) return false;
  if (isRecoveryRequest(event)) return true;
  return request !== undefined && recoveryFor(request).status === "fail" &&
    events.indexOf(event) < events.indexOf(request) &&
    (event.ageSeconds ?? Infinity) >= (request.ageSeconds ?? 0);
}

/** Whether the event calls for a reset, while the GPU works and the driver now asks for none. */
function driverWantsNoReset({ device }: DeviceLog, event: KernelEvent): boolean {
  return device?.gpu?.state === "ok" && device.gpu.recoveryAction === "none" &&
    classOf(event) === "reset";
}

/** What an Xid 154 asks for. Without that Xid, or without the action's number, this is a reset. */
function recoveryFor(request: KernelEvent | undefined): Recovery {
  if (request?.recoveryCode === undefined) return RECOVERIES.reset;
  const name = RECOVERY_ACTIONS[request.recoveryCode] ?? "other";
  return RECOVERIES[name === "none" ? "other" : name];
}

function remedyFor(
  { machine, device, request }: DeviceLog,
  event: KernelEvent,
): Omit<Recovery, "request"> {
  if (event.kind === "init-failed") return { status: "fail", ...findStartFailure(event.code) };
  if (event.kind === "xid" && classOf(event) === "reset") {
    const requested = recoveryFor(request);
    // A request for less than a reset does not lower the advice for another Xid.
    return isRecoveryRequest(event) || requested.status === "fail" ? requested : RECOVERIES.reset;
  }
  const repair = event.kind === "sxid" && !machine.host.virtualized
    ? "have the vendor check the baseboard and its cooling"
    : repairAdvice(machine, present([device]), "reseat the part or replace it");
  return { status: "fail", action: "reboot", fix: `reboot; if it comes back, ${repair}` };
}

function reportFault(log: DeviceLog, event: KernelEvent): Observation {
  const { status, action, fix } = remedyFor(log, event);
  const message = `${log.name}: ${describeEvent(event)}`;
  const fault = {
    ...observe(status, present([log.device]), message, fix),
    key: labelOf(event),
    action,
    causes: present([xidOf(event).check]),
    isFailedStart: event.kind === "init-failed",
  };
  if (!driverWantsNoReset(log, event)) return fault;
  return {
    ...fault,
    status: "warn",
    message: `${message}; the driver asks for no reset, and nothing shows that one followed`,
    fix: "reset the GPU when it is free, with `nvidia-smi --gpu-reset`",
  };
}

function reportRecurring({ machine, device, name }: DeviceLog, event: KernelEvent): Observation {
  const devices = present([device]);
  const message = `${name} had ${labelOf(event)} (${xidOf(event).meaning}) ${
    describeRecurrence(event)
  }`;
  const advice = classOf(event) === "hardware"
    ? repairAdvice(machine, devices, "check its power and cooling, then reseat or replace it")
    : "update the driver, and if it goes on, ask the vendor";
  return {
    ...observe("warn", devices, message, `a restart does not cure it; ${advice}`),
    action: "none",
    key: `recurring ${labelOf(event)}`,
  };
}

/** One note for each kind of restart. Events that no restart has cleared are left out. */
function reportCleared(log: DeviceLog, events: readonly KernelEvent[]): Observation[] {
  return [...Map.groupBy(events, (event) => clearedBy(log, event))].flatMap(
    ([restart, cleared]) => {
      if (!restart) return [];
      const labels = listed(unique(cleared.map(labelOf)));
      return [
        observe(
          "info",
          present([log.device]),
          `${log.name} had ${labels} ${BEFORE_RESTART[restart]}`,
        ),
      ];
    },
  );
}

function reportDegraded(
  { device, name }: DeviceLog,
  events: readonly KernelEvent[],
): Observation[] {
  if (events.length === 0) return [];
  const message = `${name}: ${events.map(describeEvent).join("; ")}`;
  const fix = "look the number up in NVIDIA's Xid catalog, or an SXid in its Fabric Manager guide";
  const key = events.map(labelOf).join();
  return [{ ...observe("warn", present([device]), message, fix), action: "none", key }];
}

function reportMinor({ device, name }: DeviceLog, events: readonly KernelEvent[]): Observation[] {
  if (events.length === 0) return [];
  return [{
    ...observe("info", present([device]), `${name}: ${events.map(describeEvent).join("; ")}`),
    action: events.every((event) => classOf(event) === "job") ? "rerun-job" : "none",
    key: events.map(labelOf).join(),
  }];
}
