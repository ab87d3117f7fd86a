/** Builds a Device or a Bridge from a function's merged facts, and fills gaps from the catalog. */
import type { BusId } from "../base/bus_id.ts";
import { intersect } from "../base/cpu_set.ts";
import { enforce } from "../base/limits.ts";
import { present, sortBy, sum } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { compareNames } from "../base/words.ts";
import { isThunderboltBridge } from "../catalog/bridges.ts";
import { findCapability } from "../catalog/capabilities.ts";
import { findGpuProduct, type GpuProduct } from "../catalog/gpus.ts";
import { canDoRdma, findNicProduct } from "../catalog/nics.ts";
import { CAPABILITIES_WITHOUT_NVLINK } from "../catalog/nvlink.ts";
import { nameByIds } from "../catalog/vendors.ts";
import { valuesOf } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import {
  type FunctionFacts,
  hasOnlyTruncatedName,
  nvlinkWith,
  type Ref,
} from "../model/source_facts.ts";
import type { Bridge, Device, Gpu, Nic, NumaNode, Nvlink, PciFunction } from "../model/machine.ts";
import type { Listed } from "./naming.ts";

export interface MergeContext {
  readonly bridges: BridgeBuilder;
  readonly nameOf: (ref: Ref) => string | null;
  readonly cpuNodes: readonly NumaNode[];
  readonly allNumaNodes: boolean;
  readonly listsNoNvlink: boolean;
  /** The names of the NVSwitches. */
  readonly nvswitches: ReadonlySet<string>;
}

/** Builds each bridge once, on the way up from the devices, so that unused ones never appear. */
export class BridgeBuilder {
  readonly #built = new Map<BusId, Bridge>();
  readonly #depths = new Map<Bridge | null, number>();
  readonly #factsOf: (id: BusId) => FunctionFacts | undefined;

  constructor(factsOf: (id: BusId) => FunctionFacts | undefined) {
    this.#factsOf = factsOf;
  }

  get all(): Bridge[] {
    return sortBy(this.#built.values(), (bridge) => [bridge.busId]);
  }

  above({ parent: busId }: FunctionFacts, levelsUp = 1): Bridge | null {
    if (typeof busId !== "number") return null;
    const known = this.#built.get(busId);
    if (known) return known;
    enforce("levels of nesting", levelsUp);
    const facts = this.#factsOf(busId) ?? { busId };
    const parent = this.above(facts, levelsUp + 1);
    // Without configuration space, the place in the chain tells the ports apart.
    const portBelowParent = parent?.port === "upstream" ? "downstream" : "upstream";
    const portByPosition = parent ? portBelowParent : "root";
    const bridge: Bridge = {
      ...pciFunction(facts, parent),
      busId,
      port: facts.port ?? portByPosition,
      acsRedirects: facts.acsRedirects ?? null,
      fatalErrorsBelow: facts.fatalErrorsBelow ?? null,
      thunderbolt: facts.thunderbolt || isThunderboltBridge(facts),
    };
    const depth = (this.#depths.get(parent) ?? 0) + 1;
    enforce("levels of nesting", depth);
    this.#depths.set(bridge, depth);
    this.#built.set(busId, bridge);
    return bridge;
  }
}

function pciFunction(facts: FunctionFacts, parent: Bridge | null): PciFunction {
  const { link = {} } = facts;
  return {
    busId: facts.busId ?? null,
    classCode: facts.classCode ?? null,
    vendorId: facts.vendorId ?? null,
    deviceId: facts.deviceId ?? null,
    subVendorId: facts.subVendorId ?? null,
    subDeviceId: facts.subDeviceId ?? null,
    root: facts.root ?? null,
    parent,
    link: {
      generation: link.generation ?? null,
      width: link.width ?? null,
      maxGeneration: link.maxGeneration ?? null,
      maxWidth: link.maxWidth ?? null,
      gbytesPerSec: link.gbytesPerSec ?? null,
    },
    slot: facts.slot ?? null,
    suspended: facts.suspended ?? false,
    aer: facts.aer ?? null,
  };
}

export function completeDevice(listed: Listed, context: MergeContext): Device {
  const { name, kind, facts, virtualFunctions } = listed;
  const withModel = facts.model || !facts.description
    ? facts
    : { ...facts, model: facts.description };
  const product = kind === "gpu" ? findGpuProduct(withModel) : null;
  const catalogName = (kind === "nic" ? findNicProduct(withModel) : product)?.name ??
    (kind === "nvswitch" ? "NVIDIA NVSwitch" : null);
  const vendorId = facts.vendorId ?? product?.vendorId ?? null;
  const isNvidia = kind === "gpu" && (vendorId ?? VENDOR.nvidia) === VENDOR.nvidia;
  const parent = context.bridges.above(facts);
  const { numaNode, numaSource, cpus } = locality(facts, context);
  return {
    ...pciFunction(facts, parent),
    // Some firmware gives a slot the address of its port, not that of the card in it.
    slot: facts.slot ?? (parent?.port === "upstream" ? null : parent?.slot) ?? null,
    numaNode,
    numaSource,
    cpus,
    vendorId,
    name,
    kind,
    model: facts.model ?? (hasOnlyTruncatedName(facts) ? null : catalogName) ?? facts.description ??
      nameByIds(vendorId, facts.deviceId),
    driver: facts.driver ?? null,
    unbound: !facts.driver && facts.unbound === true,
    sysfsPath: facts.sysfsPath ?? null,
    iommu: facts.iommu ?? null,
    virtualFunctions,
    gpu: kind === "gpu" || kind === "accelerator"
      ? completeGpu(withModel, product, isNvidia, context)
      : null,
    nic: kind === "nic" ? completeNic(withModel) : null,
  };
}

function locality(
  facts: FunctionFacts,
  { cpuNodes, allNumaNodes }: MergeContext,
): Pick<Device, "numaNode" | "numaSource" | "cpus"> {
  const cpus = facts.cpus?.length ? facts.cpus : null;
  if (typeof facts.numaNode === "number") {
    const nodeCpus = cpuNodes.find((node) => node.id === facts.numaNode)?.cpus ?? null;
    const numaSource = facts.numaSource ?? "input";
    return { numaNode: facts.numaNode, numaSource, cpus: cpus ?? nodeCpus };
  }
  const nearCpus = cpus ?? facts.truncatedCpus;
  const [node, another] = !allNumaNodes
    ? []
    : cpuNodes.filter((node) => !nearCpus || intersect(nearCpus, node.cpus ?? []).length > 0);
  // NCCL's XML shows which CPU a device is under, even where it gives no node number.
  const treeSource = facts.numaSource === "tree" ? "tree" : null;
  if (!node || another) return { numaNode: null, numaSource: treeSource, cpus };
  const numaSource = cpuNodes.length === 1 ? "only-node" : "input";
  return { numaNode: node.id, numaSource, cpus: cpus ?? node.cpus };
}

function completeGpu(
  facts: FunctionFacts,
  product: GpuProduct | null,
  isNvidia: boolean,
  context: MergeContext,
): Gpu {
  const { gpu = {} } = facts;
  const capability = gpu.capability ?? product?.capability ??
    (isNvidia ? findCapability(facts) : null);
  // An empty `nvidia-smi nvlink -s` may also have hung or been cut, so it is not believed for a GPU
  // whose board always has NVLinks.
  const listedNone = context.listsNoNvlink && gpu.state === "ok" &&
    product?.nvlink?.by !== "board" && !product?.c2c;
  const hasNoNvlink = !isNvidia || listedNone ||
    (product ? !product.nvlink : CAPABILITIES_WITHOUT_NVLINK.includes(capability ?? 0));
  const unreportedNvlink = hasNoNvlink ? nvlinkWith<string>({ total: 0 }) : null;
  return {
    ...valuesOf(GPU_FACTS, ({ key }) => gpu[key]),
    product,
    capability,
    gfx: gpu.gfx ?? product?.gfx ?? null,
    nvlinkDomain: gpu.nvlinkDomain ?? null,
    c2c: gpu.c2c === true || product?.c2c === true,
    nvlink: gpu.nvlink ? completeNvlink(gpu.nvlink, context) : unreportedNvlink,
    xgmi: gpu.xgmi ? withPeerNames(gpu.xgmi, context) : null,
    peerAccess: gpu.peerAccess ? present(gpu.peerAccess.map(context.nameOf)) : null,
  };
}

function completeNvlink(nvlink: Nvlink<Ref>, context: MergeContext): Nvlink {
  const total = (peers: Nvlink<Ref>["direct"]) => sum(peers.map(({ links }) => links));
  const toListed = withPeerNames(nvlink.direct, context);
  const direct = toListed.filter(({ peer }) => !context.nvswitches.has(peer));
  const toOther = nvlink.toOther + total(nvlink.direct) - total(toListed);
  // On a board with NVSwitches, every link of a GPU ends at one.
  const unplaced = Math.max(0, nvlink.active - total(direct) - nvlink.toSwitch - toOther);
  const toSwitch = nvlink.toSwitch + (context.nvswitches.size > 0 ? unplaced : 0);
  return { ...nvlink, direct, toSwitch, toOther };
}

/** Leaves out the links whose peer is not a listed device. */
function withPeerNames<T extends { readonly peer: Ref }>(
  links: readonly T[],
  { nameOf }: MergeContext,
): (T & { readonly peer: string })[] {
  return links.flatMap((link) => {
    const peer = nameOf(link.peer);
    return peer === null ? [] : [{ ...link, peer }];
  }).sort((a, b) => compareNames(a.peer, b.peer));
}

function completeNic(facts: FunctionFacts): Nic {
  const { nic = {} } = facts;
  const ports = nic.ports ?? [];
  return {
    ...valuesOf(NIC_FACTS, ({ key }) => nic[key]),
    rdma: ports.length > 0 || (nic.rdma ?? canDoRdma(facts)),
    managesSwitch: nic.managesSwitch ?? false,
    ports,
    interfaces: nic.interfaces ?? [],
  };
}
