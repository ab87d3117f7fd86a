/** Whether every GPU still responds. */
import type { Action } from "../../base/actions.ts";
import { counted } from "../../base/words.ts";
import {
  computeGpus,
  gapsCausedBy,
  isLost,
  mayBeNvidia,
  showsGpus,
  sourceFor,
} from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import { ownLink, type Topology } from "../topology.ts";
import { drivenGpus, howToAskNvml } from "./driver.ts";
import { repairAdvice, unlessGuest } from "./hardware_advice.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  observeSuspicion,
  withPassIfClean,
} from "./observation.ts";

export function checkGpuLost(topology: Topology): Observation[] {
  const { machine } = topology;
  if (computeGpus(machine).length === 0) return [reportNoGpu(machine)];
  const gpus = drivenGpus(machine);
  if (gpus.length === 0) return [];

  const nvmlHasNoGpu = sourceFor(machine, "nvml-state")?.cause === "no-device";
  const isGone = (device: GpuDevice) =>
    isLost(device) || (nvmlHasNoGpu && device.driver === "nvidia" && !device.gpu.state);
  const lost = gpus.filter(isGone).map((it) => reportLoss(machine, it));
  const unlisted = gapsCausedBy(machine, "unlisted")
    .map(({ reason }) => observeSuspicion([], reason, "send the whole output, for every GPU"));
  const hidden = observeAll(
    machine.host.container ? "info" : "unknown",
    gpus.filter(({ gpu }) => gpu.state === "hidden"),
    (names) => `${names}: present, but not accessible here`,
    "run on the host, outside any container or job",
  );
  // A link can be up while its GPU is dead, so an NVIDIA GPU must be known to the driver.
  const responds = (device: GpuDevice) =>
    mayBeNvidia(device) ? device.gpu.index !== null : ownLink(topology, device).width !== null;
  const isUncertain = (device: GpuDevice) =>
    device.gpu.state === "hung" ||
    (device.gpu.state === null && !isGone(device) && !responds(device) && !device.suspended);
  const uncertain = observeAll(
    "unknown",
    gpus.filter(isUncertain),
    (names) => `nothing says whether ${names} can be reached`,
    gpus.some(mayBeNvidia) ? howToAskNvml(machine) : howToSupply(machine, "sudo lspci -vvv"),
  );
  const visibleCount = gpus.filter(({ gpu }) => gpu.state !== "hidden").length;
  return withPassIfClean(
    [...lost, ...hidden, ...uncertain, ...unlisted],
    `${counted(visibleCount, "GPU")} responding`,
  );
}

function reportNoGpu(machine: Machine): Observation {
  const reason = whyGpusMayBeUnseen(machine);
  return reason
    ? observe("unknown", [], `no GPU is in view: ${reason}`, howToSupply(machine, "nvidia-smi -q"))
    : observe("info", [], "there is no GPU to check", "if there should be, give --expect-gpus");
}

function whyGpusMayBeUnseen(machine: Machine): string | null {
  const files = sourceFor(machine, "node-files");
  if (files?.status !== "ok" && files?.detail) return files.detail;
  const [unclassified] = gapsCausedBy(machine, "unclassified");
  if (unclassified) return unclassified.reason;
  return showsGpus(machine) ? null : "the input does not list GPUs";
}

function reportLoss(machine: Machine, device: GpuDevice): Observation {
  const { state, lostCause } = device.gpu;
  const report = (problem: string, action: Action, fix: string) => ({
    ...observe("fail", [device], `${device.name} ${problem}`, fix),
    action,
  });
  if (state === "needs-reset") {
    return report("needs a reset", "reset-gpu", "run `nvidia-smi --gpu-reset`, or reboot");
  }
  const failedStart = (problem: string, action: Action, fix: string) => ({
    ...report(problem, action, unlessGuest(machine, fix)),
    isFailedStart: true,
  });
  const repair = repairAdvice(machine, [device], "check the GPU's power cables");
  switch (lostCause ?? (state ? "off-the-bus" : "not-started")) {
    case "power":
      return failedStart("lacks external power", "reseat", `power off, and ${repair}`);
    case "interrupts":
      return failedStart(
        "cannot deliver its interrupts",
        "reboot",
        "read dmesg, and check the BIOS's and the kernel's MSI settings",
      );
    case "not-started":
      return failedStart(
        "is on the bus, but the driver could not start it",
        "reboot",
        "look for RmInitAdapter in dmesg, and power-cycle the node",
      );
    case "off-the-bus":
      return failedStart(
        "does not answer, as when it has fallen off the bus",
        "reboot",
        `look for Xid 79 in dmesg and power-cycle the node; if it recurs, ${repair}`,
      );
  }
}
