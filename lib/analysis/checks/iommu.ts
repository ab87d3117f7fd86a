/** Whether the IOMMU translates the GPUs' DMA, which slows peer-to-peer traffic. */
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { howToSupply, type Observation, observeAll, withPassIfClean } from "./observation.ts";

export function checkIommu({ machine }: Topology): Observation[] {
  const gpus = drivenGpus(machine).filter(({ gpu }) => !gpu.c2c);
  if (gpus.length === 0 || machine.host.virtualized) return [];
  return withPassIfClean([
    ...observeAll(
      "warn",
      gpus.filter(({ iommu }) => iommu === "translated"),
      (names) =>
        `the IOMMU translates the DMA of ${names}, which can slow or hang peer-to-peer copies`,
      "boot with iommu=pt (on Arm, iommu.passthrough=1)",
    ),
    ...observeAll(
      "unknown",
      gpus.filter(({ iommu }) => iommu === null),
      (names) => `the IOMMU mode of ${names} is unknown`,
      howToSupply(machine),
    ),
  ], "GPU DMA is not translated");
}
