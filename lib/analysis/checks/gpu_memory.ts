/** Whether each GPU's memory is free of uncorrectable errors and pending repairs. */
import type { Action } from "../../base/actions.ts";
import { present, unique } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { CAPABILITIES_WITH_ECC_ON } from "../../catalog/gpus.ts";
import { mayBeNvidia } from "../../model/devices.ts";
import type { Gpu, GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { judgeAmdMemory } from "./amd_memory.ts";
import { drivenGpus } from "./driver.ts";
import { gpuReadings, isUnsupported, summarise } from "./gpu_readings.ts";
import { RESET } from "./gpu_recovery.ts";
import { unlessGuest } from "./hardware_advice.ts";
import { type Observation, observe, observeAll } from "./observation.ts";

/** A GPU with more retired pages than this qualifies for a return. Source: DCGM's health watch. */
const MAX_RETIRED_PAGES = 62;

const RETURN = "run NVIDIA's field diagnostic, and return the GPU";

/** The first compute capability that has row remapping and the SRAM status. */
const AMPERE = 80;

export function checkGpuMemory({ machine }: Topology): Observation[] {
  const readings = gpuReadings(machine, "gpu.ecc_uncorrected", hasMemoryReading);
  const withoutEcc = readings.read.filter(({ gpu }) => gpu.eccEnabled === false);
  const withEcc = readings.read.filter((it) => !withoutEcc.includes(it));
  const shipsWithEcc = ({ gpu }: GpuDevice) =>
    CAPABILITIES_WITH_ECC_ON.includes(gpu.capability ?? 0);
  const eccIsOff = (names: string) => `ECC is off on ${names}, so memory errors are not counted`;
  const observations = [
    ...readings.read.filter(mayBeNvidia).flatMap((it) => judgeNvidiaMemory(machine, it)),
    ...drivenGpus(machine).filter((it) => !mayBeNvidia(it)).flatMap(judgeAmdMemory),
    ...observeAll(
      "unknown",
      withoutEcc.filter(shipsWithEcc),
      eccIsOff,
      "run `nvidia-smi -e 1` and reboot; `--skip gpu-memory` accepts less",
    ),
    ...observeAll("info", withoutEcc.filter((it) => !shipsWithEcc(it)), eccIsOff),
  ];
  const unread = listed(unique(withEcc.flatMap((it) => unreadMemoryState(machine, it))));
  const passText = unread
    ? `with no fault in what was read (not read: ${unread})`
    : "without a memory fault";
  return summarise(observations, { ...readings, read: withEcc }, passText);
}

function hasMemoryReading(device: GpuDevice): boolean {
  const { gpu } = device;
  if (!mayBeNvidia(device)) return gpu.eccUncorrected !== null;
  const values = [
    gpu.eccUncorrected,
    gpu.remapFailed,
    gpu.remapPending,
    gpu.retiredPages,
    gpu.retirementPending,
  ];
  return values.some((it) => it !== null) || gpu.eccEnabled === false || problemsOf(gpu).length > 0;
}

function unreadMemoryState(machine: Machine, device: GpuDevice): string[] {
  const { gpu } = device;
  if (!mayBeNvidia(device)) return [];
  const isAmpereOrLater = (gpu.capability ?? 0) >= AMPERE;
  return present([
    gpu.eccUncorrected === null && "the ECC counts",
    isAmpereOrLater && gpu.sramThresholdExceeded === null &&
    !isUnsupported(machine, device, "gpu.sram_threshold_exceeded") && "the SRAM status",
    isAmpereOrLater && (gpu.remapFailed ?? gpu.remapPending) === null && "the remapped rows",
  ]);
}

/** Each problem with the action that it needs, the worst first. */
function problemsOf(gpu: Gpu) {
  const errors = gpu.eccUncorrected ?? 0;
  const pages = gpu.retiredPages ?? 0;
  return present<readonly [string, Action]>([
    gpu.unrepairableMemory && ["has memory that cannot be repaired", "replace"],
    gpu.remapFailed && ["has failed to remap a bad row", "replace"],
    gpu.sramThresholdExceeded && ["has passed the threshold of SRAM errors", "replace"],
    pages > MAX_RETIRED_PAGES && [`has retired ${pages} pages`, "replace"],
    errors > 0 &&
    [
      `has had ${counted(errors, "uncorrectable memory error")} since the driver loaded`,
      "reset-gpu",
    ],
    gpu.remapPending && ["needs a reset to remap a bad row", "reset-gpu"],
    gpu.retirementPending && ["needs a reset to retire a bad page", "reset-gpu"],
    gpu.channelRepairPending && ["needs a reset to repair a memory channel", "reset-gpu"],
    gpu.tpcRepairPending && ["needs a reset to repair a TPC", "reset-gpu"],
  ]);
}

function judgeNvidiaMemory(machine: Machine, device: GpuDevice): Observation[] {
  const problems = problemsOf(device.gpu);
  const action = problems[0]?.[1];
  if (!action) return [];
  const message = `${device.name} ${listed(problems.map(([text]) => text))}`;
  const fix = action === "replace" ? unlessGuest(machine, RETURN) : RESET;
  return [{ ...observe("fail", [device], message, fix), action, key: action }];
}
