/** Turns the messages in a node's logs into observations, as their rows in the tables prescribe. */
import { formatBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import { fillIn } from "../../base/pattern_index.ts";
import { type Fault, type Speaker, UNKNOWN_ERROR } from "../../catalog/messages/message.ts";
import { MESSAGES } from "../../catalog/messages/speakers.ts";
import { computeGpus, isNic, mayBeNvidia, namesOf } from "../../model/devices.ts";
import type { LoggedMessage, Occurrences } from "../../model/kernel_log.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { isUp } from "../nic_state.ts";
import type { Topology } from "../topology.ts";
import type { History } from "./baseline.ts";
import { drivenGpus } from "./driver.ts";
import { isFabricHealthy } from "./fabric.ts";
import { unlessGuest } from "./hardware_advice.ts";
import { describeRecurrence, describeTimes, hasRecurred, isRecent } from "./log_history.ts";
import { nameAtAddress, type Observation, observe } from "./observation.ts";
import { isSerious, recentEvents } from "./xid_events.ts";

type Row = Omit<Fault, "pattern"> & { readonly speaker?: Speaker };

const FAULT_ROWS: readonly Row[] = [
  ...MESSAGES.filter((row) => row.status !== "harmless"),
  UNKNOWN_ERROR,
];
const FAULTS_BY_ID = new Map(FAULT_ROWS.map((row) => [row.id, row]));

/** Unknown errors beyond this many are counted instead of quoted. */
const MAX_QUOTED = 5;

const NOUNS = {
  gpu: "GPU",
  nic: "NIC",
  nvme: "drive",
  nvswitch: "NVSwitch",
  accelerator: "device",
};

export function judgeMessages(
  check: string,
  { machine }: Topology,
  history: History,
): Observation[] {
  const recent = machine.messages.filter((it) => isRecent(it, history));
  const observations = present(recent.map((message) => {
    const row = FAULTS_BY_ID.get(message.id);
    if (row?.check !== check || message.count < (row.minCount ?? 1)) return null;
    if (row.isSymptom && isExplained(machine, history, row, message)) return null;
    if (message.busId === null && !countsWithoutAddress(machine, row, message, recent)) return null;
    // A message from before a restart is left out when the same one has come again since.
    const hasComeAgain = message.before &&
      recent.some(({ id, busId, before }) =>
        id === message.id && busId === message.busId && !before
      );
    return hasComeAgain ? null : judgeMessage(machine, row, message);
  }));
  const excess = observations.length - MAX_QUOTED;
  if (check !== UNKNOWN_ERROR.check || excess <= 1) return observations;
  const note = `${excess} more unknown errors are in \`messages\` of \`topo --json\``;
  return [...observations.slice(0, MAX_QUOTED), observe("info", [], note)];
}

/**
 * A GPU driver's message without a bus id may be about integrated graphics. It is ignored when no
 * compute GPU is from that driver's vendor, or when the same message was also logged with a bus id.
 */
function countsWithoutAddress(
  machine: Machine,
  { speaker, isOnlyForJobDevices }: Row,
  { id, before }: LoggedMessage,
  recent: readonly LoggedMessage[],
): boolean {
  if (speaker?.drives?.kind !== "gpu" || !isOnlyForJobDevices) return true;
  const hasGpu = computeGpus(machine).some(({ vendorId }) => vendorId === speaker.drives?.vendorId);
  return (hasGpu || !machine.isWholeBus) &&
    !recent.some((it) => it.id === id && it.busId !== null && it.before === before);
}

/** Whether the logs name the fault of which this message is a symptom. */
function isExplained(
  machine: Machine,
  history: History,
  row: Row,
  { busId, before }: LoggedMessage,
): boolean {
  const isRelated = (other: Occurrences) =>
    Boolean(other.before) === Boolean(before) &&
    (busId === null || other.busId === null || other.busId === busId);
  // A message that says why a GPU did not start is more specific than the failed start itself.
  const hasEvent = recentEvents(machine, history).some((event) =>
    isRelated(event) && isSerious(event) && !(row.explainsStart && event.kind === "init-failed")
  );
  if (hasEvent) return true;
  return row.check === "driver" && machine.messages.some((other) => {
    const { explainsStart, isSymptom } = FAULTS_BY_ID.get(other.id) ?? {};
    return explainsStart && !isSymptom && isRelated(other) && isRecent(other, history);
  });
}

function judgeMessage(machine: Machine, row: Row, message: LoggedMessage): Observation | null {
  const { busId, deviceKind, values } = message;
  const device = busId === null ? undefined : machine.registry.at(busId);
  const mayAffectJobs = device
    ? isUsedByJobs(machine, device)
    : !machine.isWholeBus || busId === null || deviceKind !== null;
  const isGpuOrNic = device ? mayAffectJobs && device.kind !== "nvme" : deviceKind !== null;
  const isOutOfScope = row.isOnlyForJobDevices && !isGpuOrNic;
  if (isOutOfScope && (device || machine.isWholeBus)) return null;

  const devices = row.explainsStart && busId === null
    ? gpusNotStarted(machine, row)
    : present([device]);
  const address = busId === null ? null : formatBusId(busId);
  const noun = NOUNS[device?.kind ?? deviceKind ?? "accelerator"];
  const name = address === null ? namesOf(devices) : nameAtAddress(device, noun, address);
  const report = (
    status: Observation["status"],
    text: string,
    fix: string | null,
  ): Observation => ({
    ...observe(status, devices, name === "" ? text : `${name}: ${text}`, fix),
    ...address && { subject: address },
    action: status === "info" ? "none" : row.action,
    key: `${row.id} ${address} ${values.part}`,
    explainsStart: status === "fail" && row.explainsStart,
  });
  const meaning = fillIn(row.meaning, values);
  const fix = fixFor(machine, row, message);
  if (message.before) {
    const isHardwareFault = row.status === "fail" && row.action !== "configure" && mayAffectJobs;
    if (!isHardwareFault || !hasRecurred(message)) return null;
    return report("warn", `${meaning}, ${describeRecurrence(message)}`, fix);
  }
  const text = [meaning, ...describeTimes(message)].join(", ");
  // The input does not show what the device is, and unimportant devices log the same message.
  if (isOutOfScope) return report("info", text, null);
  const status = row.statusWhenWorking && isWorking(machine, row, device)
    ? row.statusWhenWorking
    : row.status;
  if (status === "fail" && !mayAffectJobs) return report("warn", text, fix);
  const isLoweredToNote = status === "info" && row.status !== "info";
  return report(status, text, isLoweredToNote ? null : fix);
}

function isUsedByJobs(machine: Machine, device: Device): boolean {
  return computeGpus(machine).some((it) => it === device) || device.nic?.rdma === true ||
    device.kind === "nvme" || device.kind === "nvswitch";
}

function fixFor(machine: Machine, { fix, action }: Row, { values }: LoggedMessage): string | null {
  if (fix === null) return null;
  const needsPhysicalAccess = action === "reseat" || action === "replace";
  return needsPhysicalAccess ? unlessGuest(machine, fillIn(fix, values)) : fillIn(fix, values);
}

/**
 * The GPUs that a message without a bus id explains: those for which the log has a failed start, or
 * else all that never answered.
 */
function gpusNotStarted(machine: Machine, row: Row): Device[] {
  const notWorking = drivenGpus(machine)
    .filter(({ gpu }) => gpu.state !== "ok" && gpu.state !== "hidden")
    .filter((gpu) => !row.speaker?.isAboutNvidia || mayBeNvidia(gpu));
  const failedStarts = machine.kernelLog?.events.filter(({ kind, before }) =>
    kind === "init-failed" && !before
  );
  const named = notWorking.filter((gpu) => failedStarts?.some(({ busId }) => busId === gpu.busId));
  if (named.length > 0) return named;
  // A lost GPU without a `lostCause` did start and was lost later, which is a different fault.
  return notWorking.filter(({ gpu }) =>
    gpu.state === null || (gpu.state === "lost" && gpu.lostCause)
  );
}

/** Whether what the message is about is known to work now. Without a device, that is every GPU. */
function isWorking(machine: Machine, row: Row, device: Device | undefined): boolean {
  const hasNoNvidia = machine.isWholeBus && !computeGpus(machine).some(mayBeNvidia);
  if (row.speaker?.isAboutNvidia && hasNoNvidia) return true;
  if (row.check === "fabric") return isFabricHealthy(machine);
  if (device) return isNic(device) ? isUp(device) === true : device.gpu?.state === "ok";
  const gpus = computeGpus(machine)
    .filter(({ gpu, driver }) => gpu.state !== "hidden" && !driver?.startsWith("vfio"))
    .filter((gpu) => !row.speaker?.isAboutNvidia || mayBeNvidia(gpu));
  return computeGpus(machine).length > 0 && gpus.every(({ gpu }) => gpu.state === "ok");
}
