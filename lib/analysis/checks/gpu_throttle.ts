/** Whether heat, power or a missing licence slows a GPU down. */
import { commonest, present } from "../../base/lists.ts";
import { mayBeNvidia, productKey } from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { gpuReadings, summarise } from "./gpu_readings.ts";
import { mountingOf, repairAdvice, unlessGuest } from "./hardware_advice.ts";
import { type Observation, observeAll, withAction } from "./observation.ts";

/** Some firmware moves power between GPUs, so their limits may differ by this fraction. */
const POWER_TOLERANCE = 0.03;

const MICROWATTS_PER_WATT = 1e6;

export function checkGpuThrottle({ machine }: Topology): Observation[] {
  const readings = gpuReadings(
    machine,
    "gpu.power_brake",
    ({ gpu }) => (gpu.powerBrake ?? gpu.thermalSlowdown ?? gpu.hardwareSlowdown) !== null,
  );
  const { read } = readings;
  const cooling = unlessGuest(machine, coolingAdvice(machine, read));
  const observations = [
    ...observeAll(
      "fail",
      read.filter(({ gpu }) => gpu.powerBrake),
      (names) => `the power brake has slowed ${names} down`,
      unlessGuest(machine, powerAdvice(machine, read)),
    ),
    ...observeAll(
      "fail",
      read.filter(({ gpu }) => gpu.thermalSlowdown),
      (names) => `heat has slowed ${names} down in hardware`,
      cooling,
    ),
    ...observeAll(
      "info",
      read.filter(({ gpu }) => gpu.softwareThermalSlowdown && !gpu.thermalSlowdown),
      (names) => `the driver has slowed ${names} down because of heat`,
      `if it lasts, ${cooling}`,
    ),
    ...observeAll(
      "warn",
      read.filter(({ gpu }) =>
        gpu.hardwareSlowdown && (gpu.powerBrake ?? gpu.thermalSlowdown) === null
      ),
      (names) => `the hardware has slowed ${names} down, and this driver does not say why`,
      "check again; if it lasts, look at the power and the cooling",
    ),
    ...observeAll(
      "info",
      read.filter(({ gpu }) =>
        gpu.hardwareSlowdown && gpu.powerBrake === false && !gpu.thermalSlowdown
      ),
      (names) => `${names}: a hardware slowdown with no cause, as when the clocks change`,
      "check again; if it lasts, look at the power and the cooling",
    ),
    ...withAction(
      "configure",
      [
        ...[...Map.groupBy(drivenGpus(machine), productKey).values()].flatMap(judgePowerLimits),
        ...judgeLicences(machine),
      ],
    ),
  ];
  return summarise(observations, readings, "not slowed down by the hardware");
}

function powerAdvice(machine: Machine, gpus: readonly GpuDevice[]): string {
  const mounting = mountingOf(machine, gpus);
  if (mounting === "tray") return "check the rack's power shelves and the BMC's log";
  if (mounting === "soldered") return "check the power supply";
  return "check the power supplies, their cables and the BMC's log";
}

function coolingAdvice(machine: Machine, gpus: readonly GpuDevice[]): string {
  if (mountingOf(machine, gpus) === "tray") return "check the coolant's flow and temperature";
  const repair = repairAdvice(machine, gpus, "the seating of the heat sink");
  return `check the fans or the coolant, then ${repair}`;
}

function judgeLicences(machine: Machine): Observation[] {
  return observeAll(
    "warn",
    drivenGpus(machine).filter(({ gpu }) => gpu.unlicensed),
    (names) => `${names}: the vGPU has no licence, so the driver slows it down`,
    "check the client's token and the licence server, and restart nvidia-gridd",
  );
}

function judgePowerLimits(siblings: readonly GpuDevice[]): Observation[] {
  const usualWatts = commonest(present(siblings.map(({ gpu }) => gpu.powerLimitWatts)));
  return [...Map.groupBy(siblings, ({ gpu }) => gpu.powerLimitWatts)].flatMap(([watts, gpus]) => {
    if (!usualWatts || !watts || Math.abs(watts / usualWatts - 1) <= POWER_TOLERANCE) return [];
    const setLimit = gpus.some(mayBeNvidia)
      ? `run \`nvidia-smi -pl ${usualWatts}\``
      : `write ${usualWatts * MICROWATTS_PER_WATT} to its power1_cap in sysfs`;
    return observeAll(
      "warn",
      gpus,
      (names) => `the power limit of ${names} is ${watts} W; its siblings have ${usualWatts} W`,
      `${setLimit}, or look for a cap in the BMC`,
    );
  });
}
