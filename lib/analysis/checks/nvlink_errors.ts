/** Judges the error counters of a GPU's NVLinks. */
import type { GpuDevice, Machine } from "../../model/machine.ts";
import { type Baseline, growth } from "./baseline.ts";
import { nvlinkAdvice } from "./hardware_advice.ts";
import { describeExcess, type Observation, observe } from "./observation.ts";

/** The highest count of each kind that a healthy GPU may have. A recovery retrains the link, so even one is too many. */
const TOLERATED = { recovery: 0, failed_recovery: 0, packet: 0, crc: 100, replay: 100 };
type Counter = keyof typeof TOLERATED;

/** The limit applies to the rate after forward error correction. Source: DCGM's health watch. */
const MAX_BIT_ERROR_RATE = 1e-12;

export function judgeNvlinkErrors(
  machine: Machine,
  device: GpuDevice,
  baseline?: Baseline | null,
): Observation[] {
  const now = device.gpu.nvlink?.errors;
  if (!now) return [];
  const fix = nvlinkAdvice(machine, [device]);
  const links = `the NVLinks of ${device.name}`;
  if ((now.bit_error_rate ?? 0) > MAX_BIT_ERROR_RATE) {
    const message = `${links} have a bit error rate of ${now.bit_error_rate} after correction`;
    return [{ ...observe("fail", [device], message, fix), key: "bit errors" }];
  }
  const before = baseline?.device(device)?.gpu?.nvlink?.errors;
  const grown = (name: Counter) => growth(now[name] ?? 0, before?.[name]);
  const excess = describeExcess(TOLERATED, {
    recovery: grown("recovery"),
    failed_recovery: grown("failed_recovery"),
    packet: grown("packet"),
    crc: grown("crc"),
    replay: grown("replay"),
  });
  if (!excess) return [];
  if (before) {
    const message = `${links} have had errors since the baseline: ${excess}`;
    return [{ ...observe("fail", [device], message, fix), key: "errors" }];
  }
  const message = `${links} have had errors: ${excess}`;
  return [{
    ...observe("warn", [device], message, "see with --baseline whether they rise"),
    key: "errors",
  }];
}
