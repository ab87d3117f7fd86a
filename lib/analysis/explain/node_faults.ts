/** Holds a dead job against the health of its own hosts. */
import { minBy, present, sortBy } from "../../base/lists.ts";
import { parseWallTime } from "../../model/wall_time.ts";
import type { Machine } from "../../model/machine.ts";
import { runChecks } from "../checks/run.ts";
import type { Finding } from "../finding.ts";
import type { Cause } from "./cause.ts";
import type { Job, NamedMachine } from "./job.ts";
import { NOWHERE, type Places } from "./places.ts";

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

/** A job's times have no zone and often no year, so only days of the year are compared. */
const MAX_DAYS_APART = 1.5;

/** Gives the causes again, with the faults of the job's hosts. The likeliest takes the place of its symptom. */
export function withNodeFaults(
  job: Job,
  places: Places,
  machines: readonly NamedMachine[],
  causes: readonly Cause[],
): Cause[] {
  const [symptom, ...others] = causes;
  if (!symptom?.isFatal) return [...causes];
  const [suspect] = symptom.suspects ?? [];
  const { fullName } = job;
  const died = dayOfDeath(job, symptom);
  const faults = jobMachines(job, machines).flatMap(({ name, topology }) =>
    runChecks(topology, { only: FATAL_CHECKS }).findings.filter(({ status }) => status === "fail")
      .map((finding) => {
        const { machine } = topology;
        const devices = finding.affects.flatMap((it) => machine.registry.named(it).slice(0, 1));
        const used = job.hosts.find((it) => fullName(it.name) === fullName(name))?.busIds ?? [];
        const place = places.ranks.map((rank) => places.ofRank(rank)).find((it) =>
          fullName(it.host ?? "") === fullName(name) &&
          devices.some(({ busId }) => busId === it.busId)
        );
        const isOfOtherGpu = used.length > 0 && devices.length > 0 &&
          devices.every(({ gpu, busId }) => gpu && !used.some((it) => it === busId)) &&
          hasAllItsRanks(job, places);
        const isTimely = daysApart(died, dayOfFault(machine, finding)) <= MAX_DAYS_APART;
        return { name, finding, devices, place, isTimely, isOfOtherGpu };
      })
  );
  const canBeSymptom = !symptom.isOwnException && symptom.origin !== "scheduler";
  const likeliest = canBeSymptom
    ? minBy(faults.filter((it) => it.isTimely && !it.isOfOtherGpu), ({ name, place }) => [
      place && place.rank === suspect?.rank ? 0 : 1,
      fullName(name) === fullName(suspect?.host ?? "") ? 0 : 1,
    ])
    : undefined;
  const found = sortBy(faults, (it) => [it === likeliest ? 0 : 1]).map((fault): Cause => {
    const { name, finding, devices, isTimely, isOfOtherGpu } = fault;
    const where = `${name ? `on ${name}, ` : ""}${finding.message}`;
    const isOnItsHost = name === "" || fullName(name) === fullName(suspect?.host ?? "");
    const place = fault.place ??
      { ...NOWHERE, rank: isOnItsHost && !suspect?.gpu ? suspect?.rank ?? null : null };
    const common = {
      check: "node-fault",
      fix: finding.fix,
      origin: finding.check.startsWith("nic") ? "network" : "machine",
      excludesHost: isTimely,
      suspects: [{
        ...place,
        host: name || null,
        gpu: devices.find(({ gpu }) => gpu)?.name ?? null,
        reason: finding.message,
      }],
    } as const;
    if (fault === likeliest) {
      const message = `${symptom.summary ?? symptom.message}; ${where}`;
      return {
        ...common,
        status: "fail",
        isFatal: true,
        action: finding.action,
        message,
        lines: symptom.lines,
      };
    }
    const why = !isTimely
      ? ", at another time than the job's end"
      : isOfOtherGpu
      ? ", which the job did not use"
      : "";
    return {
      ...common,
      status: isTimely ? "warn" : "info",
      action: "none",
      message: where + why,
      lines: [],
    };
  });
  return likeliest ? [...found, ...others] : [...causes, ...found];
}

/** A rank whose GPU failed early may have logged nothing, so only a whole log rules a GPU out. */
const hasAllItsRanks = ({ ranks }: Job, places: Places) => places.ranks.length === ranks;

/** Those that the log names. A single file stands for the job's one host where a name is missing. */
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

/** NaN for a side without a time, which then rules nothing out. */
function daysApart(a: number, b: number): number {
  const days = Math.abs(a - b);
  return Math.min(days, 365 - days) || 0;
}

/** From a date such as Slurm's or NCCL's, or from the month and day in PyTorch's prefix. */
function dayOfDeath({ log }: Job, { lines }: Cause): number {
  const dated = /\b\d{4}-(\d\d)-(\d\d)[T _](\d\d):|\b[IWEF](\d\d?)(\d\d) (\d\d):/;
  const texts = [...present(lines), ...log.messages.map(({ line }) => line)].map(({ text }) =>
    text
  );
  const [month = NaN, day = NaN, hour = NaN] = present(
    dated.exec(texts.find((it) => dated.test(it)) ?? "")?.slice(1) ?? [],
  ).map(Number);
  return dayOfYear(Date.UTC(2001, month - 1, day, hour));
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
