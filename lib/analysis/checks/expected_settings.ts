/** Compares versions and settings with those that the policy asks for. */
import { compareNames, listed } from "../../base/words.ts";
import { computeGpus, namesOf } from "../../model/devices.ts";
import type { Device, GpuDevice } from "../../model/machine.ts";
import type { ExpectedSettings } from "../../model/policy.ts";
import { computeNics, type Topology } from "../topology.ts";
import { type Observation, observe } from "./observation.ts";

const FIX = "bring the node in line with the policy, or change the policy";

/** Gives nothing for a setting that is as expected. */
export function judgeSettings(topology: Topology, expected: ExpectedSettings): Observation[] {
  const { machine } = topology;
  const { minDriver, vbios, nicFirmware, powerLimitWatts: watts, ecc } = expected;
  const gpus = computeGpus(machine);
  const onOff = (isOn: boolean) => isOn ? "on" : "off";
  const eccOf = ({ gpu }: GpuDevice) => gpu.eccEnabled === null ? null : onOff(gpu.eccEnabled);
  const inWatts = (limit: number | null) => limit === null ? null : `${Math.round(limit)} W`;
  return [
    ...minDriver ? judgeDriver(machine.host.driverVersion, minDriver) : [],
    ...vbios ? judgeSetting("the VBIOS", gpus, ({ gpu }) => gpu.vbios, vbios) : [],
    ...nicFirmware
      ? judgeSetting("the firmware", computeNics(topology), ({ nic }) => nic.firmware, nicFirmware)
      : [],
    ...watts === undefined
      ? []
      : judgeSetting("the power limit", gpus, ({ gpu }) => inWatts(gpu.powerLimitWatts), [
        `${watts} W`,
      ]),
    ...ecc === undefined ? [] : judgeSetting("ECC", gpus, eccOf, [onOff(ecc)]),
  ];
}

export function expectsSettings(expected: ExpectedSettings): boolean {
  const { minDriver, vbios, nicFirmware, powerLimitWatts, ecc } = expected;
  return [minDriver, vbios, nicFirmware, powerLimitWatts, ecc].some((it) => it !== undefined);
}

function judgeDriver(version: string | null, minimum: string): Observation[] {
  if (version === null) return [observe("unknown", [], "the driver's version is unknown")];
  // `570.86.15` and `570.133` are compared by the values of their parts.
  return compareNames(version, minimum) < 0
    ? [observe("fail", [], `the driver is ${version}, expected at least ${minimum}`, FIX)]
    : [];
}

function judgeSetting<T extends Device>(
  what: string,
  devices: readonly T[],
  valueOf: (device: T) => string | null,
  allowed: readonly string[],
): Observation[] {
  return [...Map.groupBy(devices, valueOf)].flatMap(([value, group]) => {
    const start = `${what} of ${namesOf(group)} is`;
    if (value === null) return [observe("unknown", group, `${start} unknown`)];
    return allowed.some((it) => it.toLowerCase() === value.toLowerCase())
      ? []
      : [observe("fail", group, `${start} ${value}, expected ${listed(allowed, "or")}`, FIX)];
  });
}
