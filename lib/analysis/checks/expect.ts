/** Compares the node with what the user says it should be. */
import { present, unique } from "../../base/lists.ts";
import { counted, foldNames, listed } from "../../base/words.ts";
import { cardKey, computeGpus, nicsOf } from "../../model/devices.ts";
import type { NicDevice } from "../../model/machine.ts";
import type { ExpectedSettings } from "../../model/policy.ts";
import { describeChange, diffProfiles, unlistedDevices } from "../compare/diff.ts";
import { type Profile, profileOf } from "../compare/profile.ts";
import { computeNics, type Topology } from "../topology.ts";
import { expectsSettings, judgeSettings } from "./expected_settings.ts";
import { type Observation, observe, withPassIfClean } from "./observation.ts";

export interface Expectation extends ExpectedSettings {
  /** The profile of a good node, from `--expect`. */
  readonly like?: Profile;
  readonly gpus?: number;
  /** The number of compute NICs. A dual-port card may be counted once or twice. */
  readonly nics?: number;
}

/** When one of these checks fails a device, a difference in that device is only its symptom. */
const CAUSES = ["gpu-lost", "pcie-width", "pcie-speed", "nvlink", "fabric", "nic-port"];

/**
 * The NICs that the user expects to be up: all of them if a number of NICs is expected, and otherwise
 * those that are up on the good node but not here.
 */
export function nicsExpectedUp(topology: Topology, { like, nics }: Expectation): NicDevice[] {
  const changes = like ? diffProfiles(like, profileOf(topology)) : [];
  const wasUp = (name: string) =>
    changes.some((it) => it.subject === name && it.field === "port" && it.before === "up");
  return nicsOf(topology.machine).filter(({ name }) => nics || wasUp(name));
}

export function checkExpect(topology: Topology, expected: Expectation): Observation[] {
  const { like, gpus, nics } = expected;
  const subjects = present([
    gpus !== undefined && counted(gpus, "GPU"),
    nics !== undefined && counted(nics, "compute NIC"),
    expectsSettings(expected) && "versions and settings",
  ]);
  if (!like && subjects.length === 0) return [];
  return withPassIfClean([
    ...gpus === undefined ? [] : judgeGpuCount(topology, gpus),
    ...like ? judgeProfile(topology, like) : [],
    ...nics === undefined ? [] : judgeNicCount(topology, nics),
    ...judgeSettings(topology, expected),
  ], like ? "the same as the expected node" : `${listed(subjects)}, as expected`);
}

function judgeProfile(topology: Topology, expected: Profile): Observation[] {
  const actual = profileOf(topology);
  const observations = diffProfiles(expected, actual).map((change): Observation => {
    const { subject } = change;
    const isAboutDevice = change.after === null ||
      topology.machine.devices.some(({ name }) => name === subject);
    return {
      status: change.kind === "version" ? "warn" : "fail",
      subject,
      affects: isAboutDevice ? [subject] : [],
      message: describeChange(change, "expected"),
      causes: change.kind === "version" ? [] : CAUSES,
      fix: "bring the node in line with the good one, or save a newer --expect file",
    };
  });
  const unlisted = unlistedDevices(expected, actual);
  if (unlisted.length > 0) {
    const message = `the input does not show whether the node has ${foldNames(unlisted)}`;
    observations.push(observe("unknown", [], message, "add the output of `nvidia-smi topo -m`"));
  }
  return observations;
}

function judgeGpuCount({ machine }: Topology, expected: number): Observation[] {
  const count = computeGpus(machine).length;
  if (count === expected) return [];
  const message = `found ${counted(count, "GPU")}, expected ${expected}`;
  if (count < expected) return [reportTooFew("GPU", message)];
  return [observe("fail", [], message, "correct --expect-gpus or the policy")];
}

function judgeNicCount(topology: Topology, expected: number): Observation[] {
  const functions = computeNics(topology);
  const cardCount = unique(functions.map(cardKey)).length;
  if (expected === cardCount || expected === functions.length) return [];
  const message = `found ${counted(cardCount, "compute NIC")}, expected ${expected}`;
  if (cardCount < expected) return [reportTooFew("NIC", message)];
  return [observe("fail", [], message, "correct --expect-nics or the policy")];
}

function reportTooFew(noun: string, message: string): Observation {
  const fix = `look for the missing ${noun} in dmesg and the BMC's log, then power-cycle the node`;
  return { ...observe("fail", [], message, fix), action: "reboot" };
}
