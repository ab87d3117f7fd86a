/** Slurm's gres.conf. */
import { formatCpuList, intersect } from "../../base/cpu_set.ts";
import { InputError, NoAnswer, quote } from "../../base/errors.ts";
import { present, range, sortBy, sum } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import type { Topology } from "../../analysis/topology.ts";
import { computeGpus, cpuNodes, isLost, mayBeNvidia } from "../../model/devices.ts";
import type { GpuDevice, Machine, Socket } from "../../model/machine.ts";

export interface GresOptions {
  readonly nodeName?: string;
  /** What `Cores` covers: `socket` (the default), `numa` or `none`. */
  readonly cores?: string;
}

export function gresExport({ machine }: Topology, { nodeName, cores }: GresOptions = {}): string {
  if (nodeName !== undefined && !/^[\w.[\],-]+$/.test(nodeName)) {
    throw new InputError(`${quote(nodeName)} is not a Slurm node name or a list of them`);
  }
  const gpus = sortBy(computeGpus(machine), ({ busId }) => [busId ?? 0]);
  if (gpus.length === 0) throw new NoAnswer("this machine has no GPU to list");
  return gpus.map((device) => {
    if (isLost(device)) {
      throw new NoAnswer(`${device.name} is lost, so its minor number is unknown`);
    }
    const isAmd = device.vendorId === VENDOR.amd;
    const { file, linksTo } = isAmd ? amdDevice(device) : nvidiaDevice(device);
    const links = gpus.map((other) => other === device ? -1 : linksTo(other.name));
    const type = typeOf(device);
    return present([
      nodeName !== undefined && `NodeName=${nodeName}`,
      "Name=gpu",
      type && `Type=${type}`,
      `File=${file}`,
      isAmd && "Flags=amd_gpu_env",
      cores !== "none" && `Cores=${formatCpuList(coresOf(machine, device, cores === "numa"))}`,
      `Links=${links.join(",")}\n`,
    ]).join(" ");
  }).join("");
}

interface GresDevice {
  readonly file: string;
  linksTo(peer: string): number;
}

function nvidiaDevice(device: GpuDevice): GresDevice {
  const { name, gpu: { mig, minor, nvlink } } = device;
  if (!mayBeNvidia(device)) {
    throw new NoAnswer("the device files are known only for NVIDIA's and AMD's GPUs");
  }
  if (mig) throw new NoAnswer(`${name} is in MIG mode; use Slurm's AutoDetect=nvml`);
  if (minor === null) {
    throw new NoAnswer(`the minor number of ${name} is unknown; it needs the driver`);
  }
  if (nvlink === null) throw new NoAnswer(`the NVLinks of ${name} are unknown; they need NVML`);
  return {
    file: `/dev/nvidia${minor}`,
    // Like Slurm's own detection, this counts only the links that go straight to the other GPU.
    linksTo: (other) => nvlink.direct.find(({ peer }) => peer === other)?.links ?? 0,
  };
}

function amdDevice({ name, gpu: { renderMinor, xgmi } }: GpuDevice): GresDevice {
  if (renderMinor === null || xgmi === null) {
    throw new NoAnswer(
      `the render node of ${name} is unknown; it needs the amdgpu driver, and a GPU that is ` +
        "split into partitions needs Slurm's AutoDetect=rsmi",
    );
  }
  return {
    file: `/dev/dri/renderD${renderMinor}`,
    linksTo: (other) => Number(xgmi.some(({ peer }) => peer === other)),
  };
}

/**
 * The model's first word with a digit, such as `h100`. Slurm's AutoDetect accepts any substring.
 */
function typeOf({ model }: GpuDevice): string | null {
  const words = model?.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return (words.find((word) => /\d/.test(word)) ?? words.join("_")).slice(0, 40) || null;
}

/** Whether sockets have several NUMA nodes. The right `Cores` then depends on Slurm's settings. */
export const hasSplitSockets = ({ sockets, numaNodes }: Machine): boolean =>
  sockets.length > 0 && cpuNodes(numaNodes).length > sockets.length;

/** Slurm counts cores socket by socket, without hyperthreads, and wants whole sockets. */
function coresOf(machine: Machine, { name, cpus }: GpuDevice, byNuma: boolean): number[] {
  const sockets = byNuma ? nodesAsSockets(machine) : machine.sockets;
  const counts = sockets.map(({ cores }) => cores ?? 0);
  if (counts.length === 0 || counts.includes(0)) {
    throw new NoAnswer("the sockets' cores are unknown");
  }
  const near = sockets.flatMap((socket, at) =>
    intersect(socket.cpus, cpus ?? []).length > 0
      ? range(counts[at] ?? 0, sum(counts.slice(0, at)))
      : []
  );
  if (near.length === 0) throw new NoAnswer(`the CPUs near ${name} are unknown`);
  return near;
}

/** Each socket's NUMA nodes, which Slurm treats as sockets under `numa_node_as_socket`. */
function nodesAsSockets({ sockets, numaNodes }: Machine): Socket[] {
  const nodes = sortBy(cpuNodes(numaNodes), ({ cpus }) => [cpus?.[0] ?? 0]);
  return sockets.flatMap((socket) =>
    nodes.map(({ id, cpus }) => ({ id, cpus: intersect(cpus ?? [], socket.cpus) }))
      .filter(({ cpus }) => cpus.length > 0)
      .map(({ id, cpus }) => {
        const cores = (socket.cores ?? 0) * cpus.length / socket.cpus.length;
        return { id, cpus, cores: Number.isInteger(cores) ? cores : null };
      })
  );
}
