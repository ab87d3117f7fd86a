/** For checks that need one reading from each GPU: finds the GPUs that gave it and those that did not. */
import { counted } from "../../base/words.ts";
import { gapsCausedBy, mayBeNvidia, sourceFor, whyUnreachable } from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import { drivenGpus, howToAskNvml } from "./driver.ts";
import { howToSupply, type Observation, observeAll, withPassIfClean } from "./observation.ts";

interface GpuReadings {
  /** The GPUs that gave the reading. */
  readonly read: readonly GpuDevice[];
  /** An `unknown` for the GPUs that should have given it, or nothing when all did. */
  readonly unknown: readonly Observation[];
}

export const isUnsupported = (machine: Machine, { name }: GpuDevice, field: string): boolean =>
  gapsCausedBy(machine, "unsupported").some((gap) => gap.field === field && gap.subject === name);

/** `field` is the reading's name in gaps. A GPU that does not support it need not give it. */
export function gpuReadings(
  machine: Machine,
  field: string,
  hasReading: (device: GpuDevice) => boolean,
): GpuReadings {
  const gpus = drivenGpus(machine).filter(({ gpu }) => gpu.state !== "hidden");
  const unread = gpus.filter((gpu) =>
    !hasReading(gpu) && mayBeNvidia(gpu) && !isUnsupported(machine, gpu, field)
  );
  const reason = unread.every(whyUnreachable) ? ", which cannot be reached" : "";
  const message = (names: string) => `no reading from ${names}${reason}`;
  return {
    read: gpus.filter(hasReading),
    unknown: observeAll("unknown", unread, message, howToGetReading(machine)),
  };
}

function howToGetReading(machine: Machine): string | null {
  const nvmlStatus = sourceFor(machine, "nvml-state")?.status ?? "ok";
  if (nvmlStatus !== "ok") return howToAskNvml(machine);
  if (sourceFor(machine, "gpu-details")) return "this driver's `nvidia-smi -q` does not say";
  return howToSupply(machine, "nvidia-smi -q");
}

/** Adds a pass for the GPUs that were read, if they are healthy, and the `unknown` for the others. */
export function summarise(
  observations: readonly Observation[],
  { read, unknown }: GpuReadings,
  passText: string,
): Observation[] {
  if (read.length === 0) return [...observations, ...unknown];
  return [
    ...withPassIfClean(observations, `${counted(read.length, "GPU")} ${passText}`),
    ...unknown,
  ];
}
