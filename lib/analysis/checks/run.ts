/** The table of checks, and the verdict that they add up to. */
import type { Action } from "../../base/actions.ts";
import { InputError, quote } from "../../base/errors.ts";
import type { Topic } from "../../base/evidence.ts";
import { present } from "../../base/lists.ts";
import { didYouMean } from "../../base/suggest.ts";
import { computeGpus, isCaptured } from "../../model/devices.ts";
import { type Device, type Machine, PCIE_CLASSES } from "../../model/machine.ts";
import type { Policy } from "../../model/policy.ts";
import {
  type Finding,
  type Judgement,
  judgementOf,
  lackOf,
  type NotChecked,
  partOf,
} from "../finding.ts";
import type { Topology } from "../topology.ts";
import { railNics } from "../usable_nics.ts";
import type { History } from "./baseline.ts";
import { checkDriver, checkGpuLost } from "./driver.ts";
import { checkExpect, type Expectation } from "./expect.ts";
import { checkFabric } from "./fabric.ts";
import { checkFirmware } from "./firmware.ts";
import { checkGpuMemory, checkGpuRecovery, checkGpuThrottle } from "./gpu_state.ts";
import { checkHostMemory } from "./host_memory.ts";
import { judgeMessages } from "./messages.ts";
import { checkMissingPart } from "./missing_part.ts";
import { checkNicErrors } from "./nic_errors.ts";
import { checkNicPort } from "./nic_port.ts";
import { checkNvlink } from "./nvlink.ts";
import { type Observation, suspect } from "./observation.ts";
import { checkSlot, checkSpeed, checkWidth } from "./pcie.ts";
import { checkErrors } from "./pcie_errors.ts";
import { checkPeerAccess } from "./peer_access.ts";
import { withPolicy, withSilences } from "./policy.ts";
import { checkGpuDirect, checkRoce } from "./rdma.ts";
import { checkAcs, checkBar1, checkIommu, checkNuma } from "./settings.ts";
import { checkXgmi } from "./xgmi.ts";
import { checkXid } from "./xid.ts";

interface Check {
  readonly id: string;
  /** It cannot pass while evidence of this topic is unread. */
  readonly topic?: Topic;
  /** The worst that it can find. */
  readonly worst: "fail" | "warn";
  /** What its failures and warnings usually call for. */
  readonly action: Action;
  /** Without evidence it is "not checked", which changes no verdict unless it is required. */
  readonly isOptional?: true;
  /** Beside this, it judges the messages in the logs whose rows name it. */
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
  { id: "pcie-errors", topic: "pcie-errors", worst: "fail", action: "reseat", run: checkErrors },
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
  /** The other options outrank it. */
  readonly policy?: Policy;
  readonly only?: Ids;
  readonly skip?: Ids;
  /** These make the verdict unknown when they lack evidence. */
  readonly require?: Ids;
  /** The warnings of these fail the node. */
  readonly fail?: Ids;
  /** The failures of these only warn. */
  readonly warn?: Ids;
  /** All warnings fail the node. */
  readonly strict?: boolean;
  /** What concerns only other GPUs, and the NICs that these do not use, is left out. */
  readonly jobGpus?: readonly Device[];
}

export interface Health extends Judgement {
  readonly strict: boolean;
  readonly policy?: Pick<Policy, "path" | "resumesInSlurm">;
}

export function validateCheckOptions(options: CheckOptions): void {
  const { only = [], skip = [], require = [], fail = [], warn = [] } = options;
  for (
    const id of [only, skip, require, fail, warn].flat().filter((id) => !CHECK_IDS.includes(id))
  ) {
    const known = `The checks are ${CHECK_IDS.join(", ")}`;
    throw new InputError(`no check ${quote(id)}${didYouMean(id, CHECK_IDS)} ${known}`);
  }
  const both = fail.find((id) => warn.includes(id));
  if (both) throw new InputError(`${both} is given to both --fail and --warn`);
  const unrun = require.find((id) => !isChosen(id, options));
  if (unrun) throw new InputError(`${unrun} is required, but --only or --skip leaves it out`);
}

const isChosen = (id: string, { only = [], skip = [] }: CheckOptions) =>
  (only.length === 0 || only.includes(id)) && !skip.includes(id);

export function runChecks(topology: Topology, given: CheckOptions = {}): Health {
  validateCheckOptions(given);
  const options = withPolicy(topology.machine, given);
  const { require = [], fail = [], warn = [], strict = false } = options;
  const used = options.jobGpus && namesUsedBy(topology, options.jobGpus);
  const concernsJob = ({ affects }: Observation) =>
    !used || affects.length === 0 ||
    affects.some((name) =>
      used.includes(name) || topology.machine.registry.named(name)[0]?.kind === "nvswitch"
    );
  const results = CHECKS.filter(({ id }) => isChosen(id, options)).flatMap((check) =>
    runCheck(check, topology, options).filter(concernsJob).map((seen): Result => {
      const isAlarm = seen.status === "fail" || seen.status === "warn";
      const chosen = fail.includes(check.id) ? "fail" : warn.includes(check.id) ? "warn" : null;
      const action = seen.action ?? (isAlarm ? check.action : "none");
      return { ...seen, check, action, status: isAlarm && chosen || seen.status };
    })
  );
  const isExcused = ({ check, status }: Result) =>
    status === "unknown" && check.isOptional && !require.includes(check.id) &&
    unreadFor(check, topology.machine).length === 0;
  const canFail = ({ id, worst }: Check) =>
    strict || require.includes(id) || fail.includes(id) || (worst === "fail" && !warn.includes(id));

  const judged = results.filter((it) => !isExcused(it))
    .map((it) => it.status === "unknown" && !canFail(it.check) ? { ...it, isMinor: true } : it);
  const findings = foldSymptoms(judged, topology.machine);
  const notChecked = results.filter(isExcused)
    .map(({ check, message, fix }) => ({ check: check.id, reason: message, fix }));
  const { policy } = options;
  const shown = withSilences(
    withEarnedPass(topology.machine, findings, notChecked),
    topology.machine,
    policy,
  );
  return {
    ...judgementOf(shown, notChecked, strict),
    strict,
    ...policy && { policy: { path: policy.path, resumesInSlurm: policy.resumesInSlurm } },
  };
}

/** A pass needs something to have been judged, unless the node itself shows that there is nothing. */
function withEarnedPass(
  machine: Machine,
  findings: readonly Finding[],
  notChecked: readonly NotChecked[],
): Finding[] {
  if (findings.some(({ status, isMinor }) => status !== "info" && !isMinor)) return [...findings];
  const hasGpus = computeGpus(machine).length > 0;
  if (!hasGpus && isCaptured(machine)) return [...findings];
  const [lack] = notChecked;
  if (lack || findings.some(({ isMinor }) => isMinor)) {
    return [
      ...findings.map((it) => ({ ...it, isMinor: false })),
      ...lack ? [lackOf("host", lack)] : [],
    ];
  }
  const reason = "the input holds nothing that can be judged";
  const fix = "add the output of `nvidia-smi -q`";
  return [...findings, ...hasGpus ? [] : [lackOf("host", { check: "gpu-lost", reason, fix })]];
}

/** The GPUs, their own NICs, and the further NICs that have one of them as their nearest GPU. */
function namesUsedBy(topology: Topology, gpus: readonly Device[]): string[] {
  const paired = [...topology.pairing.nicOf.values()];
  const distance = (gpu: Device, nic: Device) =>
    PCIE_CLASSES.indexOf(topology.route(gpu, nic).pcieClass ?? "SYS");
  const further = railNics(topology).filter((nic) =>
    !paired.includes(nic) &&
    gpus.some((gpu) =>
      computeGpus(topology.machine).every((it) => distance(gpu, nic) <= distance(it, nic))
    )
  );
  return present([...gpus, ...gpus.map((gpu) => topology.pairing.nicOf.get(gpu)), ...further]).map((
    { name },
  ) => name);
}

const unreadFor = ({ topic }: Check, { unread }: Machine) =>
  unread.filter(({ topics }) => topic && topics.includes(topic));

function runCheck(check: Check, topology: Topology, options: CheckOptions): Observation[] {
  const logged = judgeMessages(check.id, topology, options);
  const hasAlarm = logged.some(({ status }) => status !== "info");
  const found = [
    ...logged,
    ...check.run?.(topology, options).filter(({ status }) => !hasAlarm || status !== "pass") ?? [],
  ];
  const [first, ...more] = unreadFor(check, topology.machine);
  if (!first) return found;
  const message = first.reason + (more.length > 0 ? ` (and ${more.length} more)` : "");
  return [
    ...found.filter(({ status }) => status !== "pass" && status !== "unknown"),
    { ...suspect([], message, "save the output again, whole and unedited"), key: "unread" },
  ];
}

type Result = Observation & { readonly check: Check; readonly action: Action };

/** One cause gives one failure. Its symptoms become notes, and its message mentions them. */
function foldSymptoms(results: readonly Result[], machine: Machine): Finding[] {
  const causeOf = new Map<Result, Result>();
  // From the last check up, so that of two that name each other, the earlier one stands.
  for (const symptom of results.filter((it) => it.causes && it.affects.length > 0).reverse()) {
    const cause = results.find((it) =>
      it.status === "fail" && symptom.causes?.includes(it.check.id) &&
      causeOf.get(it) !== symptom &&
      symptom.affects.every((name) => it.affects.includes(name))
    );
    if (cause) causeOf.set(symptom, cause);
  }
  for (const symptom of results.filter(({ isFailedStart }) => isFailedStart)) {
    const reasons = results.filter((it) => it.explainsStart && it.status === "fail");
    const explained = reasons.flatMap(({ affects }) => affects);
    const cause = reasons.find(({ affects }) =>
      symptom.affects.length === 0 || affects.includes(symptom.affects[0] ?? "")
    );
    if (cause && symptom.affects.every((name) => explained.includes(name))) {
      causeOf.set(symptom, cause);
    }
  }
  return results.map((result) => {
    const { check, causes: _, isFailedStart: _failed, explainsStart: _explains, ...rest } = result;
    const finding = {
      ...rest,
      check: check.id,
      parts: rest.affects.map((it) => partOf(machine, it)),
    };
    const cause = causeOf.get(result);
    if (cause) {
      return { ...finding, status: "info", action: "none", fix: null, symptomOf: cause.check.id };
    }
    const symptoms = results.filter((it) => causeOf.get(it) === result && it.check.id !== "expect");
    if (symptoms.length === 0) return finding;
    const all = [result, ...symptoms];
    return {
      ...finding,
      message: all.map((it) => it.message).join("; "),
      key: all.map((it) => it.key ?? it.message).join(),
    };
  });
}

/** The GPUs that no job should be given, each with the id of the check that it fails. */
export function sickGpus(topology: Topology, policy?: Policy): Map<string, string> {
  const ids = ["xid", "gpu-lost", "gpu-hang", "xgmi", "gpu-memory", "gpu-recovery", "gpu-throttle"];
  // `only` would outrank the policy's `skip`.
  const skip = CHECK_IDS.filter((id) => !ids.includes(id));
  const { findings } = runChecks(topology, { policy, skip });
  return new Map(
    findings.filter(({ status }) => status === "fail")
      .flatMap(({ check, affects }) => affects.map((name) => [name, check])),
  );
}
