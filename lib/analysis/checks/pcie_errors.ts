/** Whether each PCIe link carries its traffic without errors. */
import { formatBusId } from "../../base/bus_id.ts";
import { median, present, sum, unique } from "../../base/lists.ts";
import { grouped } from "../../base/units.ts";
import { counted, listed } from "../../base/words.ts";
import { gtPerSecOf } from "../../catalog/pcie.ts";
import { computeGpus, isLost, namesOf } from "../../model/devices.ts";
import type { AerCounts, Device, Machine, PciFunction } from "../../model/machine.ts";
import { type Hop, jobDevices, type Topology } from "../topology.ts";
import { type Baseline, growth, type History } from "./baseline.ts";
import { repairAdvice } from "./hardware_advice.ts";
import { describeHop, isOfLostGpu } from "./hops.ts";
import {
  describeExcess,
  howToSupply,
  type Observation,
  observe,
  withPassIfClean,
} from "./observation.ts";
import { recentEvents } from "./xid_events.ts";

/** The highest count of each kind that a healthy link may have. Booting causes a few errors. */
const TOLERATED = { fatal: 0, "non-fatal": 10, correctable: 100 };

/** The tolerated replays a minute, for each GT/s of each lane. Source: DCGM's health watch. */
const REPLAY_RATE = 0.06;
/** Healthy GPUs gather up to this many replays as their links train. */
const REPLAYS_AT_BOOT = 200;
/** A GPU stands out when it has this many times the median replays of the other GPUs. */
const OUTLIER_FACTOR = 10;

const adviceFor = (machine: Machine, devices: readonly Device[]) =>
  `read the AER lines in dmesg; if the count still rises, ${
    repairAdvice(machine, devices, "reseat the card and its riser")
  }`;

type Errors = Readonly<Record<keyof typeof TOLERATED, number>>;

interface HopErrors {
  readonly hop: Hop;
  readonly errors: Errors;
}

export function checkPcieErrors(topology: Topology, history: History): Observation[] {
  const { machine } = topology;
  const { baseline } = history;
  const hops = topology.hops().filter((hop) => !isOfLostGpu(hop));
  const counts = present(hops.map((hop) => errorCounts(hop, baseline)));
  const hasCounters = [...machine.devices, ...machine.bridges].some(({ aer }) => aer);
  const observations = [
    ...counts.flatMap((it) => judgeHop(machine, it, baseline)),
    ...judgeRootPorts(topology, counts, baseline),
    ...hasCounters ? [] : judgeLog(machine, history),
  ];
  if (counts.length === 0 && observations.every(({ status }) => status === "info")) {
    if (hops.length === 0 || machine.host.virtualized) return observations;
    const fix = howToSupply(machine) ?? "turn AER on in the BIOS";
    return [...observations, observe("unknown", [], "no PCIe error counter can be read", fix)];
  }
  return withPassIfClean(observations, `${counted(counts.length, "link")} within the error limits`);
}

const sinceWhen = (baseline?: Baseline | null) => baseline ? "since the baseline" : "since boot";

function judgeHop(machine: Machine, { hop, errors }: HopErrors, baseline?: Baseline | null) {
  const excess = [describeExcess(TOLERATED, errors), describeExcessReplays(machine, hop, baseline)]
    .filter(Boolean);
  if (excess.length === 0) return [];
  const message = `${describeHop(hop)} has had errors ${sinceWhen(baseline)}: ${listed(excess)}`;
  const status = errors.fatal > 0 ? "fail" : "warn";
  return [{
    ...observe(status, hop.devices, message, adviceFor(machine, hop.devices), hop.link.lower),
    key: "link",
  }];
}

/**
 * Replays add up on healthy links too, so they are judged by their rate or against the other GPUs.
 * Returns an empty string when they are normal.
 */
function describeExcessReplays(
  machine: Machine,
  { link }: Hop,
  baseline?: Baseline | null,
): string {
  const { device } = link;
  const total = device?.gpu?.pcieReplays;
  if (!device || !total) return "";
  // A link whose limits are unknown is taken to be Gen4 x16.
  const perMinute = REPLAY_RATE * (gtPerSecOf(link.maxGeneration ?? 4) ?? 16) *
    (link.maxWidth ?? 16);
  const rate = `more than ${Math.round(perMinute)} a minute`;
  const before = baseline?.device(device)?.gpu?.pcieReplays ?? null;
  if (baseline && before !== null) {
    const isFast = growth(total, before) > perMinute * Math.max(1, baseline.elapsedSeconds / 60);
    return isFast ? `${grouped(growth(total, before))} replays (${rate})` : "";
  }
  if (total - REPLAYS_AT_BOOT > perMinute * (machine.clock.uptimeSeconds ?? Infinity) / 60) {
    return `${grouped(total)} replays (${rate})`;
  }
  const others = computeGpus(machine).filter((it) => it !== device);
  const medianOfOthers = median(present(others.map(({ gpu }) => gpu.pcieReplays)));
  return total > Math.max(REPLAYS_AT_BOOT, medianOfOthers * OUTLIER_FACTOR)
    ? `${grouped(total)} replays (the other GPUs have about ${Math.round(medianOfOthers)})`
    : "";
}

/** Linux does not read a device's status after a fatal error, so only its root port counts such errors. */
function judgeRootPorts(
  topology: Topology,
  counts: readonly HopErrors[],
  baseline?: Baseline | null,
) {
  const byRootPort = Map.groupBy(jobDevices(topology), (it) => topology.pathToRoot(it).bridges[0]);
  return [...byRootPort].flatMap(([port, devices]) => {
    const isReported = devices.some(isLost) ||
      counts.some(({ hop, errors }) =>
        errors.fatal > 0 && hop.devices.some((device) => devices.includes(device))
      );
    if (!port?.fatalErrorsBelow || isReported) return [];
    const earlier = baseline?.pciFunction(port);
    const count = growth(
      port.fatalErrorsBelow,
      earlier && "port" in earlier ? earlier.fatalErrorsBelow : null,
    );
    if (count === 0) return [];
    const message = `root port ${formatBusId(port.busId)} (above ${namesOf(devices)}) has had ` +
      `${counted(count, "fatal error")} ${sinceWhen(baseline)}`;
    const fix = adviceFor(topology.machine, devices);
    return [{ ...observe("fail", devices, message, fix, port), key: "root port" }];
  });
}

/** For inputs without counters, such as a bug report: counts the AER lines in the kernel's log. */
function judgeLog(machine: Machine, history: History): Observation[] {
  const events = recentEvents(machine, history)
    .filter(({ kind, before }) => kind === "aer" && !before);
  return [...Map.groupBy(events, ({ busId }) => busId)].map(([busId, events]) => {
    const address = busId === null ? null : formatBusId(busId);
    const countOf = (severity: keyof Errors) =>
      sum(events.filter((event) => event.severity === severity).map(({ count }) => count));
    const errors = {
      fatal: countOf("fatal"),
      "non-fatal": countOf("non-fatal"),
      correctable: countOf("correctable"),
    };
    const tally = Object.entries(errors).filter(([, count]) => count > 0)
      .map(([kind, count]) => `${count} ${kind}`);
    const message = `the log has PCIe errors of ${address ?? "one device"}: ${listed(tally)}`;
    const devices = machine.devices.filter((device) => isAtOrBelow(device, busId));
    // When the whole bus is known, a port without a GPU, NIC or drive below it cannot affect a job.
    const mayAffectJobs = devices.length > 0 || !machine.isWholeBus;
    const observation = mayAffectJobs && describeExcess(TOLERATED, errors)
      ? observe(errors.fatal > 0 ? "fail" : "warn", devices, message, adviceFor(machine, devices))
      : observe("info", devices, message);
    return { ...observation, subject: address ?? "host", key: `log ${address}` };
  });
}

function isAtOrBelow(node: PciFunction | null, busId: PciFunction["busId"]): boolean {
  return node !== null && (node.busId === busId || isAtOrBelow(node.parent, busId));
}

/** Adds up the counters at both ends of a link, since they show one fault. `null` if there are none. */
function errorCounts(hop: Hop, baseline?: Baseline | null): HopErrors | null {
  const { lower, port, device } = hop.link;
  const functions = device ? [lower, port, ...hop.devices] : [lower, port];
  const ends = present(unique(functions)).filter(({ aer }) => aer);
  if (ends.length === 0 && (device?.gpu?.pcieReplays ?? null) === null) return null;
  const total = (kind: keyof AerCounts) =>
    sum(ends.map((end) => growth(end.aer?.[kind] ?? 0, baseline?.pciFunction(end)?.aer?.[kind])));
  const errors = {
    fatal: total("fatal"),
    "non-fatal": total("nonfatal"),
    correctable: total("correctable"),
  };
  return { hop, errors };
}
