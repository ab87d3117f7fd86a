/** The host's settings that RDMA between GPUs depends on. */
import { commonest, present } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { counted } from "../../base/words.ts";
import { mayBeNvidia } from "../../model/devices.ts";
import type { NicDevice } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { railNics, usableNics } from "../usable_nics.ts";
import { drivenGpus } from "./driver.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

/**
 * The oldest kernel (major × 100 + minor) and GPU that can use DMA-BUF, which also needs NVIDIA's open
 * kernel module. Source: NVIDIA's GPU Operator guide.
 */
const DMA_BUF = { kernel: 512, capability: 75 };

/** EFA and Slingshot reach a GPU's memory through their own drivers. */
const VENDORS_WITH_OWN_GPU_SUPPORT: readonly (number | null)[] = [VENDOR.amazon, VENDOR.cray];

export function checkGpuDirect(topology: Topology): Observation[] {
  const { machine } = topology;
  const gpus = drivenGpus(machine).filter((gpu) =>
    mayBeNvidia(gpu) && !gpu.model?.includes("GeForce")
  );
  const nics = usableNics(topology).filter(({ vendorId }) =>
    !VENDORS_WITH_OWN_GPU_SUPPORT.includes(vendorId)
  );
  if (gpus.length === 0 || nics.length === 0) return [];

  const { peerMemory, openKernelModule, kernel } = machine.host;
  const [, major, minor] = /^(\d+)\.(\d+)/.exec(kernel ?? "") ?? [];
  // Each is `null` when the input does not show it.
  const dmaBufConditions = [
    openKernelModule,
    major === undefined ? null : Number(major) * 100 + Number(minor) >= DMA_BUF.kernel,
    gpus.every(({ gpu }) => (gpu.capability ?? Infinity) >= DMA_BUF.capability),
  ];
  if (peerMemory) return [observe("pass", [], "GPUDirect RDMA can use nvidia-peermem")];
  if (dmaBufConditions.every(Boolean)) {
    return [observe("pass", [], "GPUDirect RDMA can use DMA-BUF")];
  }
  if (peerMemory === null || !dmaBufConditions.includes(false)) {
    return [observe("unknown", [], "the kernel's modules are unknown", howToSupply(machine))];
  }
  return [observe(
    "warn",
    [],
    "there is no way to do GPUDirect RDMA, so traffic between nodes goes through host memory",
    "run `modprobe nvidia-peermem`, or use NVIDIA's open kernel module on Linux 5.12 or later",
  )];
}

export function checkRoce(topology: Topology): Observation[] {
  const portOf = ({ nic }: NicDevice) =>
    nic.ports.find(({ state, linkLayer }) => state === "active" && linkLayer === "Ethernet");
  const nics = railNics(topology).filter(portOf);
  if (nics.length === 0) return [];
  const hasGid = (nic: NicDevice) => {
    const hasRoutableGid = portOf(nic)?.hasRoutableGid ?? null;
    // A container sees only the addresses of its own network, so the host may still have one.
    return !hasRoutableGid && topology.machine.host.container ? null : hasRoutableGid;
  };
  const mtuOf = ({ nic }: NicDevice) => nic.interfaces[0]?.mtu ?? null;
  const usualMtu = commonest(present(nics.map(mtuOf)));
  return withPassIfClean([
    ...observeAll(
      "warn",
      nics.filter((nic) => hasGid(nic) === false),
      (names) => `${names}: no RoCE v2 GID but a link-local one, so NCCL cannot route through it`,
      "give the interface an IP address",
    ),
    ...[...Map.groupBy(nics, mtuOf)].flatMap(([mtu, group]) =>
      observeAll(
        "warn",
        mtu === null || mtu === usualMtu ? [] : group,
        (names) => `the MTU of ${names} is ${mtu}; its siblings have ${usualMtu}`,
        "set one MTU on every RoCE interface and switch port",
      )
    ),
    ...observeAll(
      "unknown",
      nics.filter((nic) => hasGid(nic) === null),
      (names) => `the GIDs of ${names} are unknown`,
      howToSupply(topology.machine) ?? "check again outside any container",
    ),
  ], `${counted(nics.length, "RoCE port")} with an address`);
}
