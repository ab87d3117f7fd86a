/** The variables that point a job at its GPUs and NICs. */
import { InputError, NoAnswer, quote } from "../../base/errors.ts";
import { present, sortBy, unique } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import { computeGpus, productKey } from "../../model/devices.ts";
import type { GpuDevice, Machine, NicDevice } from "../../model/machine.ts";
import { usablePorts } from "../nic_state.ts";

export type Environment = Readonly<Record<string, string>>;

/** NCCL reads no more than this many. */
const MAX_NCCL_DEVICES = 32;

/**
 * NCCL's own transport, which alone reads `NCCL_IB_HCA`, passes over an EFA port. It reaches EFA
 * through the plugin aws-ofi-nccl. UCX takes such a port by name. Sources: NCCL's net_ib/init.cc
 * and UCX's contrib/test_efa.sh. The names are for inputs without PCI ids.
 */
export const isEfa = ({ vendorId, name }: NicDevice): boolean =>
  vendorId === null ? /^(?:rdmap|efa_)\d/.test(name) : vendorId === VENDOR.amazon;

/** NCCL gets `nics`, and UCX its own. A list of NICs that have no RDMA names is left out. */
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
  const odd = ports.find(({ device }) => /[,:]/.test(device));
  if (odd) throw new NoAnswer(`a list of NICs cannot hold the name ${JSON.stringify(odd.device)}`);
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

/** By default CUDA numbers the fastest GPUs first, so with mixed ones its order is not the bus's. */
export function isCudaOrderUnknown(machine: Machine, environment: Environment): boolean {
  const gpus = accessibleGpus(machine).filter(({ vendorId }) => vendorId !== VENDOR.amd);
  return environment.CUDA_DEVICE_ORDER !== "PCI_BUS_ID" && unique(gpus.map(productKey)).length > 1;
}

/** The GPUs that `CUDA_VISIBLE_DEVICES` leaves to a job, in the job's order. */
export function gpusOfJob(machine: Machine, environment: Environment): GpuDevice[] {
  const all = accessibleGpus(machine);
  const variable = all[0] ? visibilityVariable(all[0]) : "";
  const given = environment[variable];
  if (given === undefined) return all;
  // CUDA stops at the first entry that names no GPU, and -1 is the usual way to say so.
  const items = given.replace(/(?:^|,)\s*(?:-1|NoDevFiles)\b.*/, "").split(",")
    .map((item) => item.trim()).filter(Boolean);
  const numbered = items.filter((item) => parseCount(item) !== null);
  if (numbered.length > 0 && isCudaOrderUnknown(machine, environment)) {
    const seen = all.filter(({ gpu }) => gpu.cudaOrdinal !== null);
    if (seen.length === items.length) return sortBy(seen, ({ gpu }) => [gpu.cudaOrdinal ?? 0]);
    if (numbered.length < all.length) {
      throw new NoAnswer(
        `CUDA numbers these mixed GPUs fastest first, so ${variable}=${given} is ambiguous; ` +
          "set CUDA_DEVICE_ORDER=PCI_BUS_ID, name the GPUs by UUID, or give --cuda",
      );
    }
  }
  return unique(items.map((item) => {
    const number = parseCount(item);
    const gpu = number === null ? all.find(({ gpu }) => gpu.uuid?.startsWith(item)) : all[number];
    if (gpu) return gpu;
    throw new InputError(`${variable} names ${quote(item)}, which is no GPU of this machine`);
  }));
}
