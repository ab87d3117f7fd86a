/** What a job used, and why it was slow or failed. */
import { hostKey, isSameHost } from "../../base/host_list.ts";
import { commonest, minBy, present, sortBy, unique } from "../../base/lists.ts";
import { compareNames, foldNames, sortNames } from "../../base/words.ts";
import { gpusOf } from "../../model/devices.ts";
import type { JobLog } from "../../model/job_log.ts";
import {
  type Finding,
  type Judgement,
  judgementOf,
  missingEvidenceFinding,
  type NotChecked,
  partOf,
  STATUSES,
} from "../finding.ts";
import { causesBetweenNodes } from "./between_nodes.ts";
import { type Cause, CAUSE_IDS, type Suspect } from "./cause.ts";
import { causesOfErrors } from "./errors.ts";
import { firstFailure } from "./first_failure.ts";
import { causesInsideNodes } from "./inside_node.ts";
import {
  type Job,
  type JobHost,
  jobOf,
  type NamedMachine,
  networkOf,
  type PlacedHop,
} from "./job.ts";
import { causesOfLaunch } from "./launch.ts";
import { withNodeFaults } from "./node_faults.ts";
import { Places } from "./places.ts";

/** An empty list and `null` both mean that the log does not say. */
export interface JobSummary {
  readonly versions: readonly string[];
  readonly ranks: number | null;
  /** How many of those have lines in the log. */
  readonly ranksShown: number;
  readonly nodes: number;
  readonly isSizeStated: boolean;
  readonly hosts: readonly string[];
  readonly network: string | null;
  readonly usesNetwork: boolean;
  /** The NICs of one host. */
  readonly nics: readonly string[];
  readonly nicCount: number | null;
  readonly gpuDirect: "on" | "off" | "partly" | null;
  readonly transportsInside: readonly string[];
}

export interface Explanation extends Judgement {
  readonly job: JobSummary;
  readonly suspects: readonly Suspect[];
  /** The hosts with evidence against their hardware. */
  readonly hostsToExclude: readonly string[];
  /** One name for each host of the log and of the machines. */
  readonly knownHosts: readonly string[];
}

/** A finding quotes at most this many log lines. */
const MAX_LINES = 4;

const SPEED_CHECKS = ["nccl-p2p", "nccl-gdr", "nccl-nics"];

export function explain(log: JobLog, machines: readonly NamedMachine[]): Explanation {
  const job = jobOf(log, machines);
  const places = new Places(job);
  const failures = withNodeFaults(
    job,
    places,
    machines,
    firstFailure(job, places, causesOfErrors(job)),
  );
  const causes = [
    ...failures,
    ...[causesOfLaunch, causesBetweenNodes, causesInsideNodes].flatMap((diagnose) => diagnose(job)),
  ];
  const priority = ({ status, isFatal, check }: Cause) => [
    STATUSES.indexOf(status),
    isFatal ? 0 : 1,
    CAUSE_IDS.indexOf(check),
  ];
  const causesByKey = Map.groupBy(
    sortBy(causes, priority),
    (it) => `${it.check} ${it.key ?? it.message}`,
  );
  const findings = [...causesByKey.values()].flatMap(([first, ...rest]) =>
    first ? [findingOf(first, rest)] : []
  );
  const notChecked = notCheckedOf(job, machines);
  // A log that shows no connection ends before anything could have gone wrong.
  const isTooShort = !job.hosts.some(({ hops }) => hops.length > 0) &&
    findings.every(({ status }) => status === "info");
  const missingEvidence = isTooShort
    ? notChecked.slice(0, 1).map((it) => missingEvidenceFinding("job", it))
    : [];
  const hostsOf = ({ suspects, host }: Cause) => [suspects?.[0]?.host ?? (host?.name || null)];
  const hasDied = failures.some(({ isFatal }) => isFatal);
  return {
    ...judgementOf([...findings, ...missingEvidence], [
      // These concern speed, which is not the question for a dead job.
      ...hasDied && !job.log.processes.length ? [] : notChecked,
      ...hasDied ? ambiguousHosts(job, machines) : [],
    ]),
    job: summaryOf(job, places),
    suspects: failures[0]?.origin === "scheduler" ? [] : failures[0]?.suspects ?? [],
    hostsToExclude: sortNames(
      unique(present(causes.filter((it) => it.excludesHost).flatMap(hostsOf)).map(job.fullName)),
    ),
    knownHosts: unique([...job.hostNames, ...machines.map(({ name }) => name)].map(job.fullName)),
  };
}

function findingOf(first: Cause, rest: readonly Cause[]): Finding {
  const { check, status, message, fix, host, devices = [], action, origin = "setup" } = first;
  const hosts = unique(present([first, ...rest].map(({ host }) => host?.name || null)));
  const named = hosts.length > 0
    ? hosts
    : unique(present(first.suspects?.map((it) => it.host) ?? []));
  const machine = host?.wiring?.machine;
  return {
    check,
    status,
    origin,
    subject: named.length === 1 ? named[0] ?? "" : "job",
    affects: devices.map(({ name }) => name),
    message,
    fix,
    action: action ?? (status === "info" ? "none" : "configure"),
    parts: machine ? devices.map(({ name }) => partOf(machine, name)) : [],
    hosts: named.sort(compareNames),
    namesItsHosts: hosts.length === 0 && named.every((it) => message.includes(it)),
    lines: present(first.lines).slice(0, MAX_LINES),
  };
}

function summaryOf(
  { log, hosts, ranks, nodes, isSizeStated, spansNodes }: Job,
  places: Places,
): JobSummary {
  const { processes } = log;
  const hops = hosts.flatMap(({ hops }) => hops);
  const networks = Map.groupBy(present(processes.map((it) => networkOf(it)?.value)), (it) => it);
  const loggedNics = present(processes.map(({ nics }) => nics?.value))[0] ?? [];
  const versions = [log.unattributedVersions, ...processes.map(({ versions }) => versions)];
  return {
    versions: sortNames(unique(versions.flatMap((it) => [...it.keys()]))),
    ranks,
    ranksShown: places.ranks.length,
    nodes,
    isSizeStated,
    hosts: hosts.map(({ name }) => name).filter(Boolean),
    network: minBy(networks, ([, users]) => [-users.length])?.[0] ?? null,
    usesNetwork: spansNodes || hops.some(({ net }) => net),
    nics: loggedNics.flatMap(({ devices }) => devices),
    nicCount: commonest(present(processes.map(({ nicCount }) => nicCount))) ??
      (loggedNics.length || null),
    gpuDirect: gpuDirectOf(hops),
    transportsInside: unique(hops.filter((it) => it.isLocal).map((it) => it.transport)).sort(),
  };
}

function gpuDirectOf(hops: readonly PlacedHop[]): JobSummary["gpuDirect"] {
  const rdma = present(hops.map(({ net }) => net)).filter(({ name }) => name !== "Socket");
  if (rdma.length === 0) return null;
  if (rdma.every(({ isDirect }) => isDirect)) return "on";
  return rdma.some(({ isDirect }) => isDirect) ? "partly" : "off";
}

/** NCCL prints no domain, so its `n1` may be the machine `n1.rack1` or `n1.rack2`. */
function ambiguousHosts(
  { hostNames, fullName }: Job,
  machines: readonly NamedMachine[],
): NotChecked[] {
  const byKey = Map.groupBy(machines.map(({ name }) => name), hostKey);
  const names = hostNames.filter((name) => {
    const candidates = byKey.get(hostKey(name))?.filter((it) => isSameHost(it, name)) ?? [];
    return candidates.length > 0 && candidates.every((it) => fullName(it) !== fullName(name));
  });
  return names.length === 0 ? [] : [{
    check: "node-fault",
    reason: `several hosts have the short name of ${foldNames(names)}`,
    fix: "give --from only the captures of the job's own nodes",
  }];
}

function notCheckedOf(job: Job, machines: readonly NamedMachine[]): NotChecked[] {
  const { log, hosts, spansNodes } = job;
  const checks = spansNodes ? SPEED_CHECKS : ["nccl-p2p"];
  if (!hosts.some(({ hops }) => hops.length > 0)) {
    const showsStart = log.processes.some((it) => it.network || it.memberships.size > 0);
    if (!showsStart) {
      const reason = "the log does not show how NCCL started, or its start is missing";
      const fix = "run the job with NCCL_DEBUG=INFO";
      return SPEED_CHECKS.map((check) => ({ check, reason, fix }));
    }
    const reason = "the log shows no connection being made";
    const fix = "run the job up to its first collective, or with NCCL_RUNTIME_CONNECT=0";
    return checks.map((check) => ({ check, reason, fix }));
  }
  const unmatched = hosts.filter(({ wiring, name }) => !wiring && name !== "");
  if (unmatched.length === 0) return [];
  const reason = whyNoWiring(unmatched, machines);
  const fix = "give --from a `topo capture` of a node of the job";
  return checks.map((check) => ({ check, reason, fix }));
}

function whyNoWiring(hosts: readonly JobHost[], machines: readonly NamedMachine[]): string {
  if (hosts.every(({ busIds }) => busIds.length === 0)) {
    return "the log has no INIT lines, whose bus ids would tie it to a machine";
  }
  const names = foldNames(hosts.map(({ name }) => name));
  const haveBusIds = machines.some(({ topology }) =>
    gpusOf(topology.machine).some(({ busId }) => busId !== null)
  );
  return haveBusIds
    ? `the bus ids of ${names} are not those of the machine, so its wiring is not used`
    : `the wiring of ${names} is unknown`;
}
