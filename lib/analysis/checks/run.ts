/** The table of checks, and the function that runs them and gives the verdict. */
import type { Action } from "../../base/actions.ts";
import { InputError, quote } from "../../base/errors.ts";
import type { Topic } from "../../base/evidence.ts";
import { didYouMean } from "../../base/suggest.ts";
import { computeGpus, isCaptured } from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";
import type { Policy } from "../../model/policy.ts";
import {
  type Finding,
  type Judgement,
  judgementOf,
  missingEvidenceFinding,
  type NotChecked,
} from "../finding.ts";
import type { Topology } from "../topology.ts";
import { checkAcs } from "./acs.ts";
import { checkBar1 } from "./bar1.ts";
import type { History } from "./baseline.ts";
import { checkDriver } from "./driver.ts";
import { checkExpect, type Expectation } from "./expect.ts";
import { checkFabric } from "./fabric.ts";
import { checkFirmware } from "./firmware.ts";
import { checkGpuLost } from "./gpu_lost.ts";
import { checkGpuMemory } from "./gpu_memory.ts";
import { checkGpuRecovery } from "./gpu_recovery.ts";
import { checkGpuThrottle } from "./gpu_throttle.ts";
import { checkHostMemory } from "./host_memory.ts";
import { checkIommu } from "./iommu.ts";
import { concernsJobOn } from "./job_scope.ts";
import { judgeMessages } from "./messages.ts";
import { checkMissingPart } from "./missing_part.ts";
import { checkNicErrors } from "./nic_errors.ts";
import { checkNicPort } from "./nic_port.ts";
import { checkNuma } from "./numa.ts";
import { checkNvlink } from "./nvlink.ts";
import { type Observation, observeSuspicion } from "./observation.ts";
import { checkPcieErrors } from "./pcie_errors.ts";
import { checkSlot } from "./pcie_slot.ts";
import { checkSpeed, checkWidth } from "./pcie_training.ts";
import { checkPeerAccess } from "./peer_access.ts";
import { withPolicy, withSilences } from "./policy.ts";
import { checkGpuDirect, checkRoce } from "./rdma.ts";
import { type CheckResult, foldSymptoms } from "./symptoms.ts";
import { checkXgmi } from "./xgmi.ts";
import { checkXid } from "./xid.ts";

interface Check {
  readonly id: string;
  /** The check cannot pass while the input has evidence of this topic that was not understood. */
  readonly topic?: Topic;
  /** The worst status that the check can give. */
  readonly worst: "fail" | "warn";
  /** The default action for its failures and warnings. */
  readonly action: Action;
  /** Without evidence the check is "not checked", which affects the verdict only under `--require`. */
  readonly isOptional?: true;
  /** Log messages whose rows name the check are always judged. Some checks need nothing else. */
  readonly run?: (topology: Topology, options: CheckOptions) => Observation[];
}

// deno-fmt-ignore
const CHECKS: readonly Check[] = [
  { id: "driver", topic: "driver", worst: "fail", action: "reboot", run: checkDriver },
  { id: "gpu-lost", topic: "gpus", worst: "fail", action: "reboot", run: checkGpuLost },
  { id: "missing-part", worst: "fail", action: "reseat", isOptional: true, run: checkMissingPart },
  { id: "gpu-memory", topic: "gpu-memory", worst: "fail", action: "reset-gpu", run: checkGpuMemory },
  { id: "xid", topic: "kernel-log", worst: "fail", action: "reset-gpu", run: checkXid },
  { id: "gpu-hang", worst: "fail", action: "reboot" },
  { id: "gpu-recovery", topic: "gpu-recovery", worst: "fail", action: "reset-gpu", isOptional: true, run: checkGpuRecovery },
  { id: "gpu-throttle", topic: "gpu-clocks", worst: "fail", action: "reseat", isOptional: true, run: checkGpuThrottle },
  { id: "pcie-width", topic: "pcie-links", worst: "fail", action: "reseat", run: checkWidth },
  { id: "pcie-speed", topic: "pcie-links", worst: "fail", action: "reseat", run: checkSpeed },
  { id: "pcie-slot", worst: "warn", action: "configure", run: checkSlot },
  { id: "pcie-errors", topic: "pcie-errors", worst: "fail", action: "reseat", run: checkPcieErrors },
  { id: "nvlink", topic: "nvlinks", worst: "fail", action: "reboot", run: checkNvlink },
  { id: "xgmi", worst: "fail", action: "reboot", isOptional: true, run: checkXgmi },
  { id: "fabric", topic: "fabric", worst: "fail", action: "configure", run: checkFabric },
  { id: "p2p", topic: "peer-access", worst: "fail", action: "reboot", isOptional: true, run: checkPeerAccess },
  { id: "nic-driver", worst: "fail", action: "reboot" },
  { id: "nic-port", topic: "nic-ports", worst: "fail", action: "reseat", run: checkNicPort },
  { id: "nic-errors", worst: "fail", action: "reseat", isOptional: true, run: checkNicErrors },
  { id: "gpudirect", worst: "warn", action: "configure", isOptional: true, run: checkGpuDirect },
  { id: "roce", worst: "warn", action: "configure", isOptional: true, run: checkRoce },
  { id: "firmware", worst: "warn", action: "configure", isOptional: true, run: checkFirmware },
  { id: "acs", worst: "warn", action: "configure", run: checkAcs },
  { id: "iommu", worst: "warn", action: "configure", run: checkIommu },
  { id: "bar1", worst: "warn", action: "configure", run: checkBar1 },
  { id: "numa", worst: "warn", action: "configure", run: checkNuma },
  { id: "host-memory", worst: "fail", action: "replace", isOptional: true, run: checkHostMemory },
  { id: "nvme", worst: "fail", action: "replace" },
  { id: "driver-messages", worst: "warn", action: "none" },
  { id: "expect", worst: "fail", action: "configure", run: checkExpect },
];

export const CHECK_IDS: readonly string[] = CHECKS.map(({ id }) => id);

type Ids = readonly string[];

export interface CheckOptions extends Expectation, History {
  /** The other options override the policy. */
  readonly policy?: Policy;
  readonly only?: Ids;
  readonly skip?: Ids;
  /** These checks make the verdict unknown when they lack evidence. */
  readonly require?: Ids;
  /** The warnings of these checks become failures. */
  readonly fail?: Ids;
  /** The failures of these checks become warnings. */
  readonly warn?: Ids;
  /** Any warning fails the node. */
  readonly strict?: boolean;
  /** Leaves out findings about other GPUs, and about NICs that these GPUs do not use. */
  readonly jobGpus?: readonly Device[];
}

export interface Health extends Judgement {
  readonly strict: boolean;
  readonly policy?: Pick<Policy, "path" | "resumesInSlurm">;
}

export function validateCheckOptions(options: CheckOptions): void {
  const { only = [], skip = [], require = [], fail = [], warn = [] } = options;
  for (const id of [only, skip, require, fail, warn].flat()) {
    if (CHECK_IDS.includes(id)) continue;
    const choices = `The checks are ${CHECK_IDS.join(", ")}`;
    throw new InputError(`no check ${quote(id)}${didYouMean(id, CHECK_IDS)} ${choices}`);
  }
  const inBoth = fail.find((id) => warn.includes(id));
  if (inBoth) throw new InputError(`${inBoth} is given to both --fail and --warn`);
  const leftOut = require.find((id) => !isChosen(id, options));
  if (leftOut) throw new InputError(`${leftOut} is required, but --only or --skip leaves it out`);
}

const isChosen = (id: string, { only = [], skip = [] }: CheckOptions) =>
  (only.length === 0 || only.includes(id)) && !skip.includes(id);

export function runChecks(topology: Topology, givenOptions: CheckOptions = {}): Health {
  validateCheckOptions(givenOptions);
  const { machine } = topology;
  const options = withPolicy(machine, givenOptions);
  const { require = [], strict = false, jobGpus, policy } = options;
  const isInScope = jobGpus ? concernsJobOn(topology, jobGpus) : () => true;

  const results: CheckResult[] = [];
  const notChecked: NotChecked[] = [];
  for (const check of CHECKS.filter(({ id }) => isChosen(id, options))) {
    const mayLackEvidence = check.isOptional && !require.includes(check.id) &&
      unreadInput(check, machine).length === 0;
    for (const observation of runCheck(check, topology, options).filter(isInScope)) {
      if (observation.status === "unknown" && mayLackEvidence) {
        notChecked.push({ check: check.id, reason: observation.message, fix: observation.fix });
      } else {
        results.push(resultOf(observation, check, options));
      }
    }
  }
  const findings = requireEvidence(machine, foldSymptoms(results, machine), notChecked);
  return {
    ...judgementOf(withSilences(findings, machine, policy), notChecked, strict),
    strict,
    ...policy && { policy: { path: policy.path, resumesInSlurm: policy.resumesInSlurm } },
  };
}

/** The parts of the input that belong to the check's topic and were not understood. */
const unreadInput = ({ topic }: Check, { unread }: Machine) =>
  unread.filter(({ topics }) => topic && topics.includes(topic));

function runCheck(check: Check, topology: Topology, options: CheckOptions): Observation[] {
  const fromLogs = judgeMessages(check.id, topology, options);
  const fromState = check.run?.(topology, options) ?? [];
  const hasLoggedFault = fromLogs.some(({ status }) => status !== "info");
  const observations = [
    ...fromLogs,
    ...fromState.filter(({ status }) => !hasLoggedFault || status !== "pass"),
  ];
  const [firstUnread, ...more] = unreadInput(check, topology.machine);
  if (!firstUnread) return observations;
  const message = firstUnread.reason + (more.length > 0 ? ` (and ${more.length} more)` : "");
  return [
    ...observations.filter(({ status }) => status !== "pass" && status !== "unknown"),
    {
      ...observeSuspicion([], message, "save the output again, whole and unedited"),
      key: "unread",
    },
  ];
}

/** Fills in the default action, and applies the options that change a status or its weight. */
function resultOf(observation: Observation, check: Check, options: CheckOptions): CheckResult {
  const { require = [], fail = [], warn = [], strict } = options;
  const { id } = check;
  const isAlarm = observation.status === "fail" || observation.status === "warn";
  const action = observation.action ?? (isAlarm ? check.action : "none");
  const result = { ...observation, check: id, action };
  if (isAlarm && fail.includes(id)) return { ...result, status: "fail" };
  if (isAlarm && warn.includes(id)) return { ...result, status: "warn" };
  if (observation.status !== "unknown") return result;
  const canFail = strict || fail.includes(id) || (check.worst === "fail" && !warn.includes(id));
  return canFail || require.includes(id) ? result : { ...result, isMinor: true };
}

/**
 * Makes the verdict unknown when no check has judged anything. A captured node without GPUs still
 * passes, since the capture shows that there is nothing to judge.
 */
function requireEvidence(
  machine: Machine,
  findings: readonly Finding[],
  notChecked: readonly NotChecked[],
): readonly Finding[] {
  if (findings.some(({ status, isMinor }) => status !== "info" && !isMinor)) return findings;
  const hasGpus = computeGpus(machine).length > 0;
  if (!hasGpus && isCaptured(machine)) return findings;

  const [firstNotChecked] = notChecked;
  const allCounting = findings.map((it) => ({ ...it, isMinor: false }));
  if (firstNotChecked) return [...allCounting, missingEvidenceFinding("host", firstNotChecked)];
  if (findings.some(({ isMinor }) => isMinor)) return allCounting;
  if (hasGpus) return findings;
  const reason = "the input holds nothing that can be judged";
  const fix = "add the output of `nvidia-smi -q`";
  return [...findings, missingEvidenceFinding("host", { check: "gpu-lost", reason, fix })];
}

/** The names of the GPUs that no job should be given, each with the id of a check that it fails. */
export function unhealthyGpus(topology: Topology, policy?: Policy): Map<string, string> {
  const ids = ["xid", "gpu-lost", "gpu-hang", "xgmi", "gpu-memory", "gpu-recovery", "gpu-throttle"];
  // This skips the other checks, because `only` would override the policy's `skip`.
  const skip = CHECK_IDS.filter((id) => !ids.includes(id));
  const { findings } = runChecks(topology, { policy, skip });
  return new Map(
    findings.filter(({ status }) => status === "fail")
      .flatMap(({ check, affects }) => affects.map((name) => [name, check])),
  );
}
