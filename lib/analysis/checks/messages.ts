/** Judges the messages in a node's logs by their rows in the tables. */
import { formatBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import { fillIn } from "../../base/pattern_index.ts";
import { type Fault, type Speaker, UNKNOWN_ERROR } from "../../catalog/messages/message.ts";
import { MESSAGES } from "../../catalog/messages/speakers.ts";
import { computeGpus, isNic, mayBeNvidia, namesOf } from "../../model/devices.ts";
import type { LoggedMessage, Occurrences } from "../../model/kernel_log.ts";
import type { Device } from "../../model/machine.ts";
import { isUp } from "../nic_state.ts";
import type { Topology } from "../topology.ts";
import type { History } from "./baseline.ts";
import { drivenGpus } from "./driver.ts";
import { isFabricSound } from "./fabric.ts";
import { unlessGuest } from "./hardware_advice.ts";
import { describeRecurrence, describeTimes, hasRecurred, isRecent } from "./log_history.ts";
import { type Observation, observe } from "./observation.ts";
import { isSerious, recentEvents } from "./xid.ts";

type Row = Omit<Fault, "pattern"> & { readonly speaker?: Speaker };

const FAULTS: ReadonlyMap<string, Row> = new Map(
  [...MESSAGES.filter((row) => row.status !== "harmless"), UNKNOWN_ERROR].map((
    row,
  ) => [row.id, row]),
);

/** More unknown errors than this are counted, and not quoted. */
const MAX_QUOTED = 5;

const NOUNS = {
  gpu: "GPU",
  nic: "NIC",
  nvme: "drive",
  nvswitch: "NVSwitch",
  accelerator: "device",
};

export function judgeMessages(check: string, topology: Topology, history: History): Observation[] {
  const logged = topology.machine.messages.filter((it) => isRecent(it, history));
  const found = logged.flatMap((message) => {
    const row = FAULTS.get(message.id);
    if (row?.check !== check || message.count < (row.minCount ?? 1)) return [];
    if (row.isSymptom && isExplained(topology, history, row, message)) return [];
    if (message.busId === null && !countsWithoutAddress(topology, row, message, logged)) return [];
    const isStanding = logged.some(({ id, busId, before }) =>
      id === message.id && busId === message.busId && !before
    );
    return message.before && isStanding ? [] : present([judge(topology, row, message)]);
  });
  if (check !== UNKNOWN_ERROR.check || found.length <= MAX_QUOTED + 1) return found;
  const rest = `${
    found.length - MAX_QUOTED
  } more unknown errors are in \`messages\` of \`topo --json\``;
  return [...found.slice(0, MAX_QUOTED), observe("info", [], rest)];
}

/** It does not where a line with an address says the same, or where no job's GPU has that driver. */
function countsWithoutAddress(
  { machine }: Topology,
  { speaker, isOnlyForJobDevices }: Row,
  { id, before }: LoggedMessage,
  logged: readonly LoggedMessage[],
): boolean {
  if (speaker?.drives?.kind !== "gpu" || !isOnlyForJobDevices) return true;
  const hasGpu = computeGpus(machine).some(({ vendorId }) => vendorId === speaker.drives?.vendorId);
  return (hasGpu || !machine.isWholeBus) &&
    !logged.some((it) => it.id === id && it.busId !== null && it.before === before);
}

/** Whether the logs name the fault of which this message is a symptom. */
function isExplained(
  { machine }: Topology,
  history: History,
  row: Row,
  { busId, before }: LoggedMessage,
): boolean {
  const isRelated = (other: Occurrences) =>
    !other.before === !before && (busId === null || other.busId === null || other.busId === busId);
  // A message that says why a GPU did not start tells more than the event that it did not.
  const hasEvent = recentEvents(machine, history).some((event) =>
    isRelated(event) && isSerious(event) && !(row.explainsStart && event.kind === "init-failed")
  );
  return hasEvent || row.check === "driver" && machine.messages.some((other) => {
        const { explainsStart, isSymptom } = FAULTS.get(other.id) ?? {};
        return explainsStart && !isSymptom && isRelated(other) && isRecent(other, history);
      });
}

function judge(topology: Topology, row: Row, message: LoggedMessage): Observation | null {
  const { machine } = topology;
  const { busId, deviceKind, values, before } = message;
  const device = busId === null ? undefined : machine.registry.at(busId);
  const isForJobs = device
    ? computeGpus(machine).some((it) => it === device) || device.nic?.rdma === true ||
      device.kind === "nvme" || device.kind === "nvswitch"
    : !machine.isWholeBus || busId === null || deviceKind !== null;
  const isGpuOrNic = device ? isForJobs && device.kind !== "nvme" : deviceKind !== null;
  if (row.isOnlyForJobDevices && !isGpuOrNic && (device || machine.isWholeBus)) return null;

  const devices = device
    ? [device]
    : row.explainsStart && busId === null
    ? gpusNotStarted(topology, row)
    : [];
  const address = busId === null ? null : formatBusId(busId);
  const name = address === null
    ? namesOf(devices)
    : device && device.name !== address
    ? `${device.name} (${address})`
    : `the ${NOUNS[device?.kind ?? deviceKind ?? "accelerator"]} at ${address}`;
  const say = (status: Observation["status"], text: string, fix: string | null): Observation => ({
    ...observe(status, devices, name === "" ? text : `${name}: ${text}`, fix),
    ...address && { subject: address },
    action: status === "info" ? "none" : row.action,
    key: `${row.id} ${address} ${values.part}`,
    explainsStart: status === "fail" && row.explainsStart,
  });
  const meaning = fillIn(row.meaning, values);
  const needsHands = row.action === "reseat" || row.action === "replace";
  const step = row.fix && fillIn(row.fix, values);
  const fix = step && needsHands ? unlessGuest(machine, step) : step;
  if (before) {
    const isHardware = row.status === "fail" && row.action !== "configure" && isForJobs;
    return isHardware && hasRecurred(message)
      ? say("warn", `${meaning}, ${describeRecurrence(message)}`, fix)
      : null;
  }
  const text = [meaning, ...describeTimes(message)].join(", ");
  // The log alone does not say what the device is, and other devices log the same.
  if (row.isOnlyForJobDevices && !isGpuOrNic) return say("info", text, null);
  const status = row.statusWhenWorking && isWorking(topology, row, device)
    ? row.statusWhenWorking
    : row.status;
  return say(
    status === "fail" && !isForJobs ? "warn" : status,
    text,
    status === "info" && row.status !== "info" ? null : fix,
  );
}

/** A message without an address explains the GPUs that did not start, or else all that do not answer. */
function gpusNotStarted({ machine }: Topology, row: Row): Device[] {
  const silent = drivenGpus(machine).filter(({ gpu }) =>
    gpu.state !== "ok" && gpu.state !== "hidden"
  )
    .filter((gpu) => !row.speaker?.isAboutNvidia || mayBeNvidia(gpu));
  const failed = machine.kernelLog?.events.filter(({ kind, before }) =>
    kind === "init-failed" && !before
  );
  const named = silent.filter((gpu) => failed?.some(({ busId }) => busId === gpu.busId));
  // A GPU that once ran, and was then lost, has another fault.
  return named.length > 0 ? named : silent.filter(({ gpu }) =>
    gpu.state === null ||
    (gpu.state === "lost" && gpu.lostCause)
  );
}

function isWorking({ machine }: Topology, row: Row, device: Device | undefined): boolean {
  const hasNoNvidia = machine.isWholeBus && !computeGpus(machine).some(mayBeNvidia);
  if (row.speaker?.isAboutNvidia && hasNoNvidia) return true;
  if (row.check === "fabric") return isFabricSound(machine);
  if (device) return isNic(device) ? isUp(device) === true : device.gpu?.state === "ok";
  const gpus = computeGpus(machine).filter(({ gpu, driver }) =>
    gpu.state !== "hidden" && !driver?.startsWith("vfio")
  ).filter((gpu) => !row.speaker?.isAboutNvidia || mayBeNvidia(gpu));
  return computeGpus(machine).length > 0 && gpus.every(({ gpu }) => gpu.state === "ok");
}
