/** Whether each data-centre GPU's BAR1 is large enough to map all of its memory. */
import { formatSize, GIB } from "../../base/units.ts";
import { isLost } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { howToSupply, type Observation, observeAll, withPassIfClean } from "./observation.ts";

export function checkBar1({ machine }: Topology): Observation[] {
  // A vGPU, such as `GRID A100-20C`, has the BAR1 of its profile.
  const isVgpu = ({ model }: GpuDevice) => /^GRID |-\d+[ABCQ]$/.test(model ?? "");
  const gpus = drivenGpus(machine)
    .filter((it) => it.gpu.product?.bar1Gib && !isLost(it) && !isVgpu(it));
  if (gpus.length === 0) return [];
  const isSmall = ({ gpu }: GpuDevice) =>
    (gpu.bar1Bytes ?? Infinity) <
      Math.min((gpu.product?.bar1Gib ?? 0) * GIB, gpu.memoryBytes ?? Infinity);
  const bySize = Map.groupBy(gpus.filter(isSmall), ({ gpu }) => gpu.bar1Bytes ?? 0);
  return withPassIfClean([
    ...[...bySize].flatMap(([bytes, smallGpus]) =>
      observeAll(
        "warn",
        smallGpus,
        (names) => `the BAR1 of ${names} is ${formatSize(bytes)}, less than the GPU's memory`,
        "turn on Above 4G Decoding and Resizable BAR in the BIOS; in a guest, widen its 64-bit window",
      )
    ),
    ...observeAll(
      "unknown",
      gpus.filter(({ gpu }) => gpu.bar1Bytes === null),
      (names) => `the BAR1 size of ${names} is unknown`,
      howToSupply(machine, "sudo lspci -vvv"),
    ),
  ], "BAR1 covers each GPU's memory");
}
