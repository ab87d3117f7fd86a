/** Whether a driver is bound to each GPU, and whether that driver works. */
import { OTHER_DRIVER_HOLDS_ALL } from "../../catalog/messages/nvidia_load.ts";
import { computeGpus, isLost, mayBeNvidia, sourceFor } from "../../model/devices.ts";
import type { Device, GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  observeSuspicion,
  withPassIfClean,
} from "./observation.ts";

const isForGuests = ({ driver }: Device): boolean => /^(vfio|pci-stub)/.test(driver ?? "");

/** The GPUs that this machine's own driver should be running. */
export const drivenGpus = (machine: Machine): GpuDevice[] =>
  computeGpus(machine).filter((gpu) => !isForGuests(gpu));

/** Advice for a check that lacks a reading from NVML. */
export function howToAskNvml(machine: Machine, command = "nvidia-smi -q"): string {
  const { status, fix } = sourceFor(machine, "nvml-state") ?? {};
  if (!status) return `add the output of \`${command}\``;
  const isUnbound = (gpu: Device) => gpu.unbound && !isLost(gpu);
  if (computeGpus(machine).some(isUnbound)) return "bind the driver to every GPU first";
  if (status === "ok") return "update the driver; this one does not say";
  if (status === "partial" && machine.devices.some(isLost)) return "bring the lost GPU back first";
  return fix ?? "check again with NVML, which comes with NVIDIA's driver";
}

/**
 * For a machine that shows no GPU. Under WSL or in a short paste, GPUs are known only through NVML,
 * so a broken NVML may be the reason why none shows.
 */
function isNvmlBroken(machine: Machine): boolean {
  const { status, cause } = sourceFor(machine, "nvml-state") ?? {};
  if (status === "timeout" || status === "crashed" || cause === "mismatch") return true;
  // A machine that is known to have no GPU for the driver need not load it.
  const needsNoDriver = cause === "no-driver" && machine.isWholeBus;
  return status === "error" && cause !== "no-device" && !needsNoDriver &&
    computeGpus(machine).length === 0;
}

export function checkDriver({ machine }: Topology): Observation[] {
  const gpus = drivenGpus(machine);
  const reserved = computeGpus(machine).filter(isForGuests);
  const notes = observeAll("info", reserved, (names) => `${names}: kept for virtual machines`);
  if (gpus.length === 0) return isNvmlBroken(machine) ? judgeNvml(machine, gpus) : notes;

  const unbound = gpus.filter((gpu) => gpu.unbound && !isLost(gpu) && gpu.gpu.state !== "ok");
  const unboundFailures = observeAll(
    "fail",
    unbound,
    (names) => `no driver is bound to ${names}`,
    "install or load the GPU's driver, and read dmesg for why it did not bind",
  ).map(asFailedStart);
  const nouveau = judgeNouveau(machine, gpus);
  const observations = [...notes, ...unboundFailures, ...nouveau];
  const failedByNouveau = nouveau[0]?.status === "fail" ? nouveau[0].affects.length : 0;
  if (unbound.length + failedByNouveau < gpus.length) {
    observations.push(
      ...gpus.some(mayBeNvidia) ? judgeNvml(machine, gpus) : judgeBinding(machine, gpus),
    );
  }
  const version = machine.host.driverVersion ?? gpus[0]?.driver;
  return withPassIfClean(observations, `the driver${version ? ` (${version})` : ""} is working`);
}

function asFailedStart(observation: Observation): Observation {
  return { ...observation, action: "configure", isFailedStart: true };
}

/** Nouveau is a fault only if someone has tried to use NVIDIA's driver, and that failed. */
function judgeNouveau(machine: Machine, gpus: readonly GpuDevice[]): Observation[] {
  const wasTried = sourceFor(machine, "nvml-state")?.status === "error" ||
    machine.messages.some(({ id, before }) => id === OTHER_DRIVER_HOLDS_ALL && !before);
  const held = gpus.filter(({ driver }) => driver === "nouveau");
  const describe = (names: string) => `nouveau holds ${names}, so CUDA cannot run there`;
  if (!wasTried) return observeAll("info", held, describe);
  return observeAll("fail", held, describe, "blacklist nouveau, rebuild the initramfs and reboot")
    .map(asFailedStart);
}

function judgeBinding(machine: Machine, gpus: readonly GpuDevice[]): Observation[] {
  const unknown = gpus.filter(({ driver, unbound }) => driver === null && !unbound);
  return observeAll(
    "unknown",
    unknown,
    () => "the input does not show drivers",
    howToSupply(machine, "sudo lspci -vvv"),
  );
}

function judgeNvml(machine: Machine, gpus: readonly GpuDevice[]): Observation[] {
  const nvml = sourceFor(machine, "nvml-state");
  const fix = howToAskNvml(machine);
  const hung = gpus.filter(({ gpu }) => gpu.state === "hung");
  if (hung.length > 0) {
    const message = (names: string) => `the driver hangs on ${names}: ${nvml?.detail}`;
    return observeAll("fail", hung, message, "look for Xid 119 or 79 in dmesg, and reboot")
      .map((it) => ({ ...it, key: "hung" }));
  }
  if (nvml?.status === "ok" && nvml.cause === "mismatch") {
    return [observe("warn", [], `NVML: ${nvml.detail}`, nvml.fix)];
  }
  // "no-device" means that the driver works but has no GPU. The check `gpu-lost` reports that.
  if (nvml?.status === "ok" || nvml?.status === "partial" || nvml?.cause === "no-device") return [];
  if (!nvml || nvml.status === "skipped") {
    // Output of nvidia-smi is evidence too, since nvidia-smi needs a working NVML.
    return sourceFor(machine, "driver") ? [] : [observe("unknown", [], "NVML was not asked", fix)];
  }
  const message = `NVML ${nvml.status}${nvml.detail ? `: ${nvml.detail}` : ""}`;
  const isInconclusive = nvml.status === "absent" || nvml.cause === "denied" ||
    nvml.cause === "slow" ||
    (nvml.status === "error" && !nvml.cause && machine.host.container === true);
  if (isInconclusive) return [observeSuspicion([], message, fix)];
  return [{ ...observe("fail", gpus, message, fix), isFailedStart: true }];
}
