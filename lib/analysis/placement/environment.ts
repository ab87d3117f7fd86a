/** The variables that point a job at its GPUs and NICs. */
import { InputError, NoAnswer, quote } from "../../base/errors.ts";
import { present, sortBy, unique } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import { computeGpus, productKey } from "../../model/devices.ts";
import type { GpuDevice, Machine, NicDevice } from "../../model/machine.ts";
import { usablePorts } from "../nic_state.ts";
import { isEfa } from "../usable_nics.ts";

export type Environment = Readonly<Record<string, string>>;

/** NCCL reads at most this many entries of `NCCL_IB_HCA`. */
const MAX_NCCL_DEVICES = 32;

/** Lists `nics` for NCCL and `forUcx` for UCX. A variable that would be empty is left out. */
export function nicVariables(nics: readonly NicDevice[], forUcx = nics): Environment {
  const nccl = portNames(nics.filter((it) => !isEfa(it))).slice(0, MAX_NCCL_DEVICES);
  const ucx = portNames(forUcx);
  return {
    // Without the `=`, NCCL takes mlx5_1 to mean mlx5_10 as well.
    ...nccl.length > 0 && { NCCL_IB_HCA: `=${nccl.join(",")}` },
    ...ucx.length > 0 && { UCX_NET_DEVICES: ucx.join(",") },
  };
}

function portNames(nics: readonly NicDevice[]): string[] {
  const ports = nics.flatMap(usablePorts);
  const unlistable = ports.find(({ device }) => /[,:]/.test(device));
  if (unlistable) {
    throw new NoAnswer(`a list of NICs cannot hold the name ${JSON.stringify(unlistable.device)}`);
  }
  return ports.map(({ device, port }) => `${device}:${port}`);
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

/**
 * Names the GPUs by UUID if possible, since NVML, CUDA and the device files number them
 * differently.
 */
export function gpuVariables(machine: Machine, gpus: readonly GpuDevice[]): Environment {
  const [first] = gpus;
  if (!first) return {};
  const uuids = present(gpus.map(({ gpu }) => gpu.uuid));
  if (uuids.length === gpus.length) return { [visibilityVariable(first)]: uuids.join(",") };
  const accessible = accessibleGpus(machine);
  return {
    ...first.vendorId !== VENDOR.amd && { CUDA_DEVICE_ORDER: "PCI_BUS_ID" },
    [visibilityVariable(first)]: gpus.map((gpu) => accessible.indexOf(gpu)).join(","),
  };
}

/** By default CUDA numbers the fastest GPUs first, so with mixed ones its order is not the bus's. */
export function isCudaOrderUnknown(machine: Machine, environment: Environment): boolean {
  const gpus = accessibleGpus(machine).filter(({ vendorId }) => vendorId !== VENDOR.amd);
  return environment.CUDA_DEVICE_ORDER !== "PCI_BUS_ID" && unique(gpus.map(productKey)).length > 1;
}

/** The GPUs that `CUDA_VISIBLE_DEVICES` leaves to a job, in the job's order. */
export function gpusOfJob(machine: Machine, environment: Environment): GpuDevice[] {
  const accessible = accessibleGpus(machine);
  const variable = accessible[0] ? visibilityVariable(accessible[0]) : "";
  const given = environment[variable];
  if (given === undefined) return accessible;
  // CUDA stops at the first entry that names no GPU, and -1 is the usual way to say so.
  const items = given.replace(/(?:^|,)\s*(?:-1|NoDevFiles)\b.*/, "").split(",")
    .map((item) => item.trim()).filter(Boolean);
  const numbered = items.filter((item) => parseCount(item) !== null);
  if (numbered.length > 0 && isCudaOrderUnknown(machine, environment)) {
    const visibleToCuda = accessible.filter(({ gpu }) => gpu.cudaOrdinal !== null);
    if (visibleToCuda.length === items.length) {
      return sortBy(visibleToCuda, ({ gpu }) => [gpu.cudaOrdinal ?? 0]);
    }
    if (numbered.length < accessible.length) {
      throw new NoAnswer(
        `CUDA numbers these mixed GPUs fastest first, so ${variable}=${given} is ambiguous; ` +
          "set CUDA_DEVICE_ORDER=PCI_BUS_ID, name the GPUs by UUID, or give --cuda",
      );
    }
  }
  return unique(items.map((item) => {
    const number = parseCount(item);
    const gpu = number === null
      ? accessible.find(({ gpu }) => gpu.uuid?.startsWith(item))
      : accessible[number];
    if (gpu) return gpu;
    throw new InputError(`${variable} names ${quote(item)}, which is no GPU of this machine`);
  }));
}
