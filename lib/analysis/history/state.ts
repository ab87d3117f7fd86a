/**
 * What `history` keeps of one capture: its parts and its failures. It is plain data, for passing
 * between processes.
 */
import type { Action } from "../../base/actions.ts";
import { computeGpus } from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { silenced } from "../checks/policy.ts";
import { type CheckOptions, runChecks } from "../checks/run.ts";
import { type Finding, type Part, partOf } from "../finding.ts";
import type { Topology } from "../topology.ts";

export interface NodeState {
  readonly devices: readonly SeenDevice[];
  /** Whether a device that is not listed is known to be absent. */
  readonly listsAll: boolean;
  readonly failures: readonly Failure[];
  /** The checks that lacked evidence, and for which devices. No places means the whole node. */
  readonly unjudged: readonly { readonly check: string; readonly places: readonly string[] }[];
}

export interface SeenDevice extends Part {
  readonly kind: Device["kind"];
  /** Its bus id, or its name in a guest, whose bus ids can change at each start. */
  readonly place: string;
  readonly model: string | null;
  /** A GPU's UUID or a NIC's GUID. */
  readonly uuid: string | null;
}

export interface Failure extends Pick<Finding, "check" | "message" | "fix" | "silenced"> {
  readonly action: Action;
  /** The places of the devices that it affects. */
  readonly places: readonly string[];
  /** `absence` is for a check that finds a device missing, and cannot say which one. */
  readonly blames: "devices" | "node" | "absence";
}

export function stateOf(topology: Topology, options: CheckOptions): NodeState {
  const { machine } = topology;
  const { policy } = options;
  // A silenced failure has still happened.
  const health = runChecks(topology, { ...options, policy: policy && { ...policy, silences: [] } });
  const placesOf = ({ parts }: Finding) => parts.map((part) => placeOf(machine, part));
  const failed = health.findings.filter(({ status }) => status === "fail");
  return {
    devices: devicesOf(machine),
    listsAll: machine.isWholeBus,
    failures: failed.map((finding) => ({
      check: finding.check,
      message: finding.message,
      fix: finding.fix,
      action: finding.action,
      silenced: silenced(finding, machine, policy).silenced,
      places: placesOf(finding),
      blames: blameOf(finding, failed, machine),
    })),
    unjudged: [
      ...health.findings.filter(({ status }) => status === "unknown")
        .map((finding) => ({ check: finding.check, places: placesOf(finding) })),
      ...health.notChecked.map(({ check }) => ({ check, places: [] })),
    ],
  };
}

const placeOf = ({ host }: Machine, { name, bus_id }: Part) =>
  host.virtualized ? name : bus_id ?? name;

function devicesOf(machine: Machine): SeenDevice[] {
  return machine.devices.map(({ name, kind, model, gpu, nic }) => {
    const part = partOf(machine, name);
    return {
      ...part,
      // Some cards have only zeros for a serial.
      serial: /[^0]/.test(part.serial ?? "") ? part.serial : null,
      kind,
      place: placeOf(machine, part),
      model,
      uuid: gpu?.uuid ?? nic?.guid ?? null,
    };
  });
}

/**
 * A setting, a shared link, or a failure of all GPUs at once is the node's fault, not a device's.
 */
function blameOf(
  { check, action, subject, parts }: Finding,
  failed: readonly Finding[],
  machine: Machine,
): Failure["blames"] {
  if (action === "configure") return "node";
  if (parts.length === 0) {
    return check === "missing-part" || check === "expect" ? "absence" : "node";
  }
  const isSharedLink = parts.length > 1 && subject !== "host";
  const failedNames = failed.filter((it) => it.check === check).flatMap(({ affects }) => affects);
  const gpus = computeGpus(machine);
  const affectsAllGpus = (gpus.length > 2 || check === "driver") &&
    gpus.every(({ name }) => failedNames.includes(name));
  return isSharedLink || affectsAllGpus ? "node" : "devices";
}

/**
 * Equal for two captures that have the same parts and findings, whatever their counts and times. An
 * `info` finding counts only if it has a key or is silenced; the others change with the load.
 */
export function changeFingerprintOf(topology: Topology, options: CheckOptions): string {
  const findings = runChecks(topology, { ...options, only: [] }).findings
    .filter(({ status, key, silenced }) =>
      status !== "pass" && (status !== "info" || key !== undefined || silenced)
    )
    .map(({ check, status, affects, key, message }) => [check, status, affects, key ?? message]);
  const parts = devicesOf(topology.machine).map((it) => [it.place, it.model, it.serial, it.uuid]);
  return JSON.stringify([findings, parts]);
}
