/** Looks for the cause of a job's failure in the health of its hosts. */
import { minBy, present, sortBy } from "../../base/lists.ts";
import { parseWallTime } from "../../model/wall_time.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { runChecks } from "../checks/run.ts";
import type { Finding } from "../finding.ts";
import type { Cause } from "./cause.ts";
import type { Job, NamedMachine } from "./job.ts";
import { NOWHERE, type Place, type Places } from "./places.ts";

/** The checks whose failures can end a job. Others only slow it down. */
const FATAL_CHECKS = [
  "driver",
  "gpu-lost",
  "gpu-memory",
  "xid",
  "gpu-hang",
  "gpu-recovery",
  "nvlink",
  "xgmi",
  "fabric",
  "nic-driver",
  "nic-port",
  "host-memory",
];

const DAY_MS = 86_400_000;
const ANY_COMMON_YEAR = 2001;

/** A job's times have no zone and often no year, so only days of the year are compared. */
const MAX_DAYS_APART = 1.5;

/** A failed check on one of the job's hosts. */
interface NodeFault {
  /** Empty when neither the log nor the capture names the host. */
  readonly host: string;
  readonly finding: Finding;
  readonly devices: readonly Device[];
  /** The rank that ran on one of those devices. */
  readonly place: Place | undefined;
  /** It happened near the job's end, or one of the two times is unknown. */
  readonly isTimely: boolean;
  readonly isOnUnusedGpu: boolean;
}

/**
 * Adds the faults of the job's hosts to `causes`, of which the first is the failure that ended the
 * job. If a fault can explain that failure, the likeliest one replaces it.
 */
export function withNodeFaults(
  job: Job,
  places: Places,
  machines: readonly NamedMachine[],
  causes: readonly Cause[],
): Cause[] {
  const [symptom, ...others] = causes;
  if (!symptom?.isFatal) return [...causes];
  const [suspect] = symptom.suspects ?? [];
  const died = dayOfDeath(job, symptom);
  const faults = jobMachines(job, machines).flatMap((it) => faultsOf(it, job, places, died));
  const isSuspectsHost = (host: string) => job.fullName(host) === job.fullName(suspect?.host ?? "");
  const canBeSymptom = !symptom.isOwnException && symptom.origin !== "scheduler";
  const likeliest = minBy(
    faults.filter((it) => canBeSymptom && it.isTimely && !it.isOnUnusedGpu),
    (
      { host, place },
    ) => [place && place.rank === suspect?.rank ? 0 : 1, isSuspectsHost(host) ? 0 : 1],
  );
  const ofFaults = sortBy(faults, (it) => [it === likeliest ? 0 : 1]).map((fault): Cause => {
    const { host, finding, devices, isTimely } = fault;
    const description = `${host ? `on ${host}, ` : ""}${finding.message}`;
    const takesSuspectsRank = (host === "" || isSuspectsHost(host)) && !suspect?.gpu;
    const place = fault.place ??
      { ...NOWHERE, rank: takesSuspectsRank ? suspect?.rank ?? null : null };
    const common = {
      check: "node-fault",
      fix: finding.fix,
      origin: finding.check.startsWith("nic") ? "network" : "machine",
      excludesHost: isTimely,
      suspects: [{
        ...place,
        host: host || null,
        gpu: devices.find(({ gpu }) => gpu)?.name ?? null,
        reason: finding.message,
      }],
    } as const;
    if (fault === likeliest) {
      return {
        ...common,
        status: "fail",
        isFatal: true,
        action: finding.action,
        message: `${symptom.summary ?? symptom.message}; ${description}`,
        lines: symptom.lines,
      };
    }
    return {
      ...common,
      status: isTimely ? "warn" : "info",
      action: "none",
      message: description + whyNotTheCause(fault),
      lines: [],
    };
  });
  return likeliest ? [...ofFaults, ...others] : [...causes, ...ofFaults];
}

function whyNotTheCause({ isTimely, isOnUnusedGpu }: NodeFault): string {
  if (!isTimely) return ", at another time than the job's end";
  return isOnUnusedGpu ? ", which the job did not use" : "";
}

/** `died` is the day of the year on which the job ended. */
function faultsOf(
  { name: host, topology }: NamedMachine,
  job: Job,
  places: Places,
  died: number,
): NodeFault[] {
  const { machine } = topology;
  const isThisHost = (name: string | null) => job.fullName(name ?? "") === job.fullName(host);
  const { findings } = runChecks(topology, { only: FATAL_CHECKS });
  return findings.filter(({ status }) => status === "fail").map((finding) => {
    const devices = present(finding.affects.map((name) => machine.registry.named(name)[0]));
    const usedBusIds = job.hosts.find(({ name }) => isThisHost(name))?.busIds ?? [];
    const place = places.ranks.map((rank) => places.ofRank(rank))
      .find(({ host, busId }) => isThisHost(host) && devices.some((it) => it.busId === busId));
    const isOnUnusedGpu = usedBusIds.length > 0 && devices.length > 0 &&
      devices.every(({ gpu, busId }) => gpu && !usedBusIds.some((it) => it === busId)) &&
      hasAllItsRanks(job, places);
    const isTimely = daysApart(died, dayOfFault(machine, finding)) <= MAX_DAYS_APART;
    return { host, finding, devices, place, isTimely, isOnUnusedGpu };
  });
}

/**
 * A rank whose GPU failed early may log nothing, so only a complete log shows that a GPU was
 * unused.
 */
const hasAllItsRanks = ({ ranks }: Job, places: Places) => places.ranks.length === ranks;

/**
 * The machines that the log names. A single file is the job's only host when either lacks a name.
 */
function jobMachines(
  { hostNames: names, fullName }: Job,
  machines: readonly NamedMachine[],
): NamedMachine[] {
  const keys = new Set(names.map(fullName));
  const given = machines.filter(({ isFromFile }) => isFromFile);
  const named = machines.filter(({ name }) => keys.has(fullName(name)));
  const [only] = given;
  if (named.length > 0 || !only || given.length > 1) {
    return [...new Map(named.map((it) => [fullName(it.name), it])).values()];
  }
  return names.length === 0 || (names.length === 1 && only.name === "")
    ? [{ ...only, name: names[0] ?? only.name }]
    : [];
}

function dayOfYear(milliseconds: number): number {
  return (milliseconds - Date.UTC(new Date(milliseconds).getUTCFullYear(), 0, 1)) / DAY_MS;
}

/** 0 when either day is unknown (NaN), so that a missing time rules nothing out. */
function daysApart(a: number, b: number): number {
  const days = Math.abs(a - b);
  return Math.min(days, 365 - days) || 0;
}

/** From a date such as Slurm's or NCCL's, or from the month and day in PyTorch's prefix. */
function dayOfDeath({ log }: Job, { lines }: Cause): number {
  const dated = /\b\d{4}-(\d\d)-(\d\d)[T _](\d\d):|\b[IWEF](\d\d?)(\d\d) (\d\d):/;
  const candidates = [...present(lines), ...log.messages.map(({ line }) => line)];
  const text = candidates.find((it) => dated.test(it.text))?.text ?? "";
  const fields = present(dated.exec(text)?.slice(1) ?? []);
  const [month = NaN, day = NaN, hour = NaN] = fields.map(Number);
  return dayOfYear(Date.UTC(ANY_COMMON_YEAR, month - 1, day, hour));
}

function dayOfFault(
  { kernelLog, messages, clock, registry }: Machine,
  { affects }: Finding,
): number {
  const busIds = affects.flatMap((name) => registry.named(name)).map(({ busId }) => busId);
  const last = [...kernelLog?.events ?? [], ...messages]
    .findLast(({ busId, before }) => !before && busId !== null && busIds.includes(busId));
  if (last?.ageAt === "capture" && last.ageSeconds !== null) {
    return dayOfYear((clock.takenAt ?? NaN) - last.ageSeconds * 1000);
  }
  const wall = parseWallTime(last?.time ?? "");
  return wall && !wall.calendar.startsWith("month") ? dayOfYear(wall.seconds * 1000) : NaN;
}
