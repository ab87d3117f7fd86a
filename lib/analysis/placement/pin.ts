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
  /** Without any, the local rank chooses one. */
  readonly gpus: readonly GpuDevice[];
  readonly keepGpusVisible: boolean;
  /** `null` allows them all. */
  readonly allowedCpus: CpuSet | null;
  readonly environment: Environment;
}

export interface PinPlan {
  readonly gpus: readonly [GpuDevice, ...GpuDevice[]];
  readonly nics: readonly NicDevice[];
  /** `null` leaves things as they are. */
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
  const [first = gpuOfRank(machine, environment, remarks), ...rest] = request.gpus;
  const gpus = [first, ...rest] as const;
  for (const gpu of gpus) {
    const problem = whyUnreachable(gpu);
    if (gpu.gpu.state === "hung") {
      remarks.push(`${gpu.name} has hung, and the command may hang too`);
    } else if (problem) throw new NoAnswer(`${gpu.name} ${problem}; see \`topo check\``);
    const [own, nic] = [topology.pairing.nicOf.get(gpu), usableNic(topology, gpu)];
    if (own && nic !== own) {
      remarks.push(`${own.name} is down; ${gpu.name} gets ${nic?.name ?? "no NIC"}`);
    }
  }
  const nics = unique(gpus.flatMap(nicsOfGpus(topology)));
  const [memoryNode = null, another] = unique(gpus.map((gpu) => memoryNodeOf(machine, gpu)));

  const near = gpus.every(({ cpus }) => cpus)
    ? cpuSet(gpus.flatMap(({ cpus }) => cpus ?? []))
    : null;
  const allowed = request.allowedCpus ?? near ?? [];
  const cpus = intersect(near ?? [], allowed);
  if (near === null) remarks.push(`the CPUs near ${namesOf(gpus)} are unknown, so none are chosen`);
  else if (cpus.length === 0) {
    remarks.push(
      `this process may use CPUs ${formatCpuList(allowed)}, and none of them is ` +
        `local to ${namesOf(gpus)}; it stays on those`,
    );
  }
  if (environment.OMPI_MCA_orte_bound_at_launch) {
    remarks.push("mpirun has already bound this rank; give it --bind-to none");
  }
  // Ranks of one host that give NCCL different NICs run slowly or hang. It finds the nearest itself.
  const nicLists = Object.entries(nicVariables(usableNics(topology), nics))
    .filter(([name]) => !environment[name]);
  const needsBusOrder = request.keepGpusVisible && request.gpus.length === 0 &&
    first.gpu.cudaOrdinal === null && isCudaOrderUnknown(machine, environment);
  return {
    gpus,
    nics,
    cpus: cpus.length > 0 ? cpus : null,
    memoryNode: another === undefined ? memoryNode : null,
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
  const home = numaNodes.find(({ id }) => id === numaNode);
  if (home?.memoryBytes !== 0) return home?.id ?? null;
  const stocked = cpuNodes(numaNodes).filter(({ memoryBytes }) => memoryBytes);
  return minBy(stocked, (node) => [home.distances?.[numaNodes.indexOf(node)] ?? 0])?.id ?? null;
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
