/** For a machine that was put together from other tools' output: what to ask for next. */
import { computeGpus, isCaptured, mayBeNvidia, nicsOf, sourceFor } from "../model/devices.ts";
import type { Machine } from "../model/machine.ts";
import { isUp } from "./nic_state.ts";

/** The one command whose output would add the most; `null` for a snapshot, or when none would. */
export function nextCommand(machine: Machine): string | null {
  if (isCaptured(machine)) return null;
  const gpus = computeGpus(machine);
  const nvidiaGpus = gpus.filter(mayBeNvidia);
  const commands: readonly (readonly [isLacking: boolean, command: string])[] = [
    [
      (gpus.length === 0 || nvidiaGpus.length > 0) && !sourceFor(machine, "gpu-details"),
      "nvidia-smi -q",
    ],
    [nvidiaGpus.length > 0 && machine.kernelLog === null, "sudo dmesg"],
    [
      nvidiaGpus.length > 1 && nvidiaGpus.some(({ gpu }) => !gpu.nvlink && !gpu.mig),
      "nvidia-smi topo -m",
    ],
    [gpus.some(({ root, link }) => root === null || link.maxWidth === null), "sudo lspci -vvv"],
    [nvidiaGpus.some(({ gpu }) => gpu.nvlink?.total === null), "nvidia-smi nvlink -s"],
    [nicsOf(machine).some((nic) => nic.nic.rdma && isUp(nic) === null), "ibstat"],
  ];
  return commands.find(([isLacking]) => isLacking)?.[1] ?? null;
}
