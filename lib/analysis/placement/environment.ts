/** The variables that point a job at its GPUs and NICs. */
import { NoAnswer } from "../../base/errors.ts";
import { present, sortBy } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { computeGpus } from "../../model/devices.ts";
import type { GpuDevice, Machine, NicDevice } from "../../model/machine.ts";
import { usablePorts } from "../nic_state.ts";

export type Environment = Readonly<Record<string, string>>;

/** NCCL reads no more than this many. */
const MAX_NCCL_DEVICES = 32;

/** Empty when the NICs have no RDMA names. */
export function nicVariables(nics: readonly NicDevice[]): Environment {
  const ports = nics.flatMap(usablePorts);
  const odd = ports.find(({ device }) => /[,:]/.test(device));
  if (odd) throw new NoAnswer(`a list of NICs cannot hold the name ${JSON.stringify(odd.device)}`);
  const names = ports.map(({ device, port }) => `${device}:${port}`);
  // Without the `=`, NCCL takes mlx5_1 to mean mlx5_10 as well.
  const exact = `=${names.slice(0, MAX_NCCL_DEVICES).join(",")}`;
  return names.length === 0 ? {} : { NCCL_IB_HCA: exact, UCX_NET_DEVICES: names.join(",") };
}

/** The GPUs that CUDA can see, in the order of `CUDA_DEVICE_ORDER=PCI_BUS_ID`. */
export function accessibleGpus(machine: Machine): GpuDevice[] {
  const gpus = computeGpus(machine).filter(({ gpu }) =>
    gpu.state !== "hidden" && gpu.state !== "lost"
  );
  return sortBy(gpus, ({ busId }) => [busId ?? 0]);
}

export const visibilityVariable = ({ vendorId }: GpuDevice): string =>
  vendorId === VENDOR.amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";

/** By UUID, since NVML, CUDA and the device files each number GPUs in their own way. */
export function gpuVariables(machine: Machine, gpus: readonly GpuDevice[]): Environment {
  const [first] = gpus;
  if (!first) return {};
  const uuids = present(gpus.map(({ gpu }) => gpu.uuid));
  if (uuids.length === gpus.length) return { [visibilityVariable(first)]: uuids.join(",") };
  const all = accessibleGpus(machine);
  return {
    ...first.vendorId !== VENDOR.amd && { CUDA_DEVICE_ORDER: "PCI_BUS_ID" },
    [visibilityVariable(first)]: gpus.map((gpu) => all.indexOf(gpu)).join(","),
  };
}
