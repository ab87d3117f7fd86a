/** Decides where one process of a job should run. */
import { type CpuSet, cpuSet, formatCpuList, intersect } from "../../base/cpu_set.ts";
import { InputError, NoAnswer, quote } from "../../base/errors.ts";
import { minBy, unique } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import { counted, listed } from "../../base/words.ts";
import { cpuNodes, namesOf, whyUnreachable } from "../../model/devices.ts";
import type { GpuDevice, Machine, NicDevice } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { nicsOfGpus, usableNic, usableNics } from "../usable_nics.ts";
import {
  type Environment,
  gpusOfJob,
  gpuVariables,
  isCudaOrderUnknown,
  nicVariables,
} from "./environment.ts";

export interface PinRequest {
  /** When this is empty, the local rank chooses the GPU. */
  readonly gpus: readonly GpuDevice[];
  readonly keepGpusVisible: boolean;
  /** `null` allows every CPU. */
  readonly allowedCpus: CpuSet | null;
  readonly environment: Environment;
}

export interface PinPlan {
  readonly gpus: readonly [GpuDevice, ...GpuDevice[]];
  readonly nics: readonly NicDevice[];
  /** `null` leaves the process's CPU affinity unchanged. */
  readonly cpus: CpuSet | null;
  readonly memoryNode: number | null;
  /** The variables to set. */
  readonly environment: Environment;
  readonly remarks: readonly string[];
}

/** The innermost launcher first: torchrun and mpirun are often started by srun. */
const RANK_VARIABLES = [
  "LOCAL_RANK",
  "OMPI_COMM_WORLD_LOCAL_RANK",
  "MPI_LOCALRANKID",
  "MV2_COMM_WORLD_LOCAL_RANK",
  "SLURM_LOCALID",
];

export function planPin(topology: Topology, request: PinRequest): PinPlan {
  const { machine } = topology;
  const { environment } = request;
  const remarks: string[] = [];
  const [first = gpuOfRank(machine, environment, remarks), ...otherGpus] = request.gpus;
  const gpus = [first, ...otherGpus] as const;
  for (const gpu of gpus) {
    const problem = whyUnreachable(gpu);
    if (gpu.gpu.state === "hung") {
      remarks.push(`${gpu.name} has hung, and the command may hang too`);
    } else if (problem) throw new NoAnswer(`${gpu.name} ${problem}; see \`topo check\``);
    const pairedNic = topology.pairing.nicOf.get(gpu);
    const nic = usableNic(topology, gpu);
    if (pairedNic && nic !== pairedNic) {
      remarks.push(`${pairedNic.name} is down; ${gpu.name} gets ${nic?.name ?? "no NIC"}`);
    }
  }
  const nics = unique(gpus.flatMap(nicsOfGpus(topology)));
  const memoryNodes = unique(gpus.map((gpu) => memoryNodeOf(machine, gpu)));

  const localCpus = gpus.every(({ cpus }) => cpus)
    ? cpuSet(gpus.flatMap(({ cpus }) => cpus ?? []))
    : null;
  const allowed = request.allowedCpus ?? localCpus ?? [];
  const cpus = intersect(localCpus ?? [], allowed);
  if (localCpus === null) {
    remarks.push(`the CPUs near ${namesOf(gpus)} are unknown, so none are chosen`);
  } else if (cpus.length === 0) {
    remarks.push(
      `this process may use CPUs ${formatCpuList(allowed)}, and none of them is ` +
        `local to ${namesOf(gpus)}; it stays on those`,
    );
  }
  if (environment.OMPI_MCA_orte_bound_at_launch) {
    remarks.push("mpirun has already bound this rank; give it --bind-to none");
  }
  // A job runs slowly or hangs when the ranks of a host give NCCL different NICs. So NCCL gets all
  // of them, and finds the nearest itself.
  const nicLists = Object.entries(nicVariables(usableNics(topology), nics))
    .filter(([name]) => !environment[name]);
  const needsBusOrder = request.keepGpusVisible && request.gpus.length === 0 &&
    first.gpu.cudaOrdinal === null && isCudaOrderUnknown(machine, environment);
  return {
    gpus,
    nics,
    cpus: cpus.length > 0 ? cpus : null,
    memoryNode: memoryNodes.length === 1 ? memoryNodes[0] ?? null : null,
    environment: {
      ...!request.keepGpusVisible && gpuVariables(machine, gpus),
      ...needsBusOrder && { CUDA_DEVICE_ORDER: "PCI_BUS_ID" },
      ...Object.fromEntries(nicLists),
    },
    remarks,
  };
}

/** The GPU's node or, where that has no memory, the nearest node with CPUs that has some. */
export function memoryNodeOf({ numaNodes }: Machine, { numaNode }: GpuDevice): number | null {
  const gpuNode = numaNodes.find(({ id }) => id === numaNode);
  if (gpuNode?.memoryBytes !== 0) return gpuNode?.id ?? null;
  const withMemory = cpuNodes(numaNodes).filter(({ memoryBytes }) => memoryBytes);
  return minBy(withMemory, (node) => [gpuNode.distances?.[numaNodes.indexOf(node)] ?? 0])?.id ??
    null;
}

function gpuOfRank(machine: Machine, environment: Environment, remarks: string[]): GpuDevice {
  const name = RANK_VARIABLES.find((name) => environment[name]);
  if (!name) {
    throw new InputError(
      `give --gpu, or start under a launcher that sets ${listed(RANK_VARIABLES, "or")}`,
    );
  }
  const rank = parseCount(environment[name]);
  if (rank === null) {
    throw new InputError(`${name} is ${quote(environment[name] ?? "")}, not a rank`);
  }
  const gpus = gpusOfJob(machine, environment);
  const gpu = gpus[rank % gpus.length];
  if (!gpu) throw new NoAnswer("this job has no GPU to pin to");
  if (rank >= gpus.length && gpus.length > 1) {
    remarks.push(
      `local rank ${rank} shares ${gpu.name}: the job has ${counted(gpus.length, "GPU")}`,
    );
  }
  return gpu;
}
