/**
 * A node's profile: what two identical nodes should have in common. It leaves out names, UUIDs,
 * counters and idle states. It holds no reference to the `Machine`, so that a fleet fits in memory.
 */
import { formatBusId } from "../../base/bus_id.ts";
import { memoize, present, sum, unique } from "../../base/lists.ts";

import { findNicProduct } from "../../catalog/nics.ts";
import { nameByIds } from "../../catalog/vendors.ts";
import { type FactTable, rowsOf, type Values } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { NIC_FACTS } from "../../facts/nic.ts";
import { bytes } from "../../facts/value_types.ts";
import { computeGpus, cpuNodes, isLost, isNic, sourceFor } from "../../model/devices.ts";
import type { Device, GpuDevice, Machine, NicDevice } from "../../model/machine.ts";
import type { Finding } from "../finding.ts";
import { type Link, lowerEndOf } from "../links.ts";
import { gbitsPerSecOf, isUp } from "../nic_state.ts";
import { ownLink, physicalLinksAbove, type Topology } from "../topology.ts";

export type ChangeKind = "shape" | "link" | "version";

export interface Trait {
  readonly kind: ChangeKind;
  readonly field: string;
  /** `null` is unknown, and never counts as a difference. */
  readonly value: string | null;
  /** The share by which the number that starts `value` may differ. */
  readonly tolerance?: number;
  /** The value counts links to other GPUs, so it drops when one of those GPUs is missing. */
  readonly countsPeerLinks?: boolean;
}

/** What tells one product from another. */
export interface Hardware {
  /** The firmware's name for the machine. */
  readonly server: string | null;
  readonly cpu: string | null;
  /** The model of each GPU whose model is known, lost ones included. */
  readonly gpus: readonly string[];
}

/** The host, a device, or a switch. */
export interface Component {
  readonly name: string;
  readonly kind: string;
  readonly busId: string | null;
  readonly model: string | null;
  /** For a switch: the names of the devices behind it. */
  readonly behind?: readonly string[];
  readonly isLost?: boolean;
  /** Its NVLinks or xGMI links lead straight to other GPUs, without a switch. */
  readonly isMeshed?: boolean;
  /** For the host: the only kinds of device that its input lists in full. Absent if it lists all. */
  readonly listedKinds?: readonly string[];
  /** For the host. */
  readonly hardware?: Hardware;
  readonly traits: readonly Trait[];
}

/** The host is first. */
export type Profile = readonly Component[];

/** The nodes whose profiles are identical. */
export interface Variant {
  readonly signature: string;
  readonly profile: Profile;
  readonly hosts: readonly string[];
}

const trait = (
  kind: ChangeKind,
  field: string,
  value: string | number | null | undefined,
): Trait => (
  { kind, field, value: value?.toString() ?? null }
);

const comparedRows = memoize((table: FactTable) =>
  rowsOf(table).flatMap(({ key, json, title = json, role, type }) =>
    role === "shape" || role === "link" || role === "version" ? [{ key, title, role, type }] : []
  )
);

function factTraits<Table extends FactTable>(table: Table, values: Values<Table>): Trait[] {
  return comparedRows(table).map(({ key, title, role, type }) => {
    const value = values[key] ?? null;
    const text = value === null ? null : type.format?.(value) ?? String(value);
    return { kind: role, field: title, value: text, tolerance: type.tolerance };
  });
}

export function profileOf(topology: Topology): Profile {
  const { machine } = topology;
  // A hypervisor makes up new bus ids for each guest.
  const busIdOf = ({ busId }: Link["lower"]) =>
    busId === null || machine.host.virtualized ? null : formatBusId(busId);
  const uplinks = physicalLinksAbove(
    topology,
    machine.devices.filter(({ kind }) => kind !== "nvswitch"),
  )
    .filter(({ link }) => !link.device);
  return [
    {
      name: "host",
      kind: "host",
      busId: null,
      model: null,
      listedKinds: listedKindsOf(machine),
      hardware: {
        server: machine.host.product,
        cpu: machine.host.cpuModel,
        gpus: present(computeGpus(machine).map(modelOf)),
      },
      traits: hostTraits(machine),
    },
    ...machine.devices.map((device) => ({
      name: device.name,
      kind: device.kind,
      busId: busIdOf(device),
      model: modelOf(device),
      isLost: isLost(device),
      isMeshed: Boolean(device.gpu?.nvlink?.direct.length || device.gpu?.xgmi?.length),
      traits: deviceTraits(topology, device),
    })),
    ...[...Map.groupBy(uplinks, ({ link }) => link)].map(([link, below]) => ({
      name: lowerEndOf(link),
      kind: "switch",
      busId: busIdOf(link.lower),
      model: null,
      behind: below.map(({ device }) => device.name),
      traits: linkTraits(link),
    })),
  ];
}

/**
 * The kinds of device that a partial input lists in full. A tool that gives port states lists every
 * RDMA NIC, and GPUs numbered from 0 without a hole are taken to be all of them.
 */
function listedKindsOf(machine: Machine): string[] | undefined {
  if (machine.listsAllGpus) return undefined;
  const gpus = computeGpus(machine);
  const isNumberedFromZero = gpus.length > 0 && gpus.every(({ gpu }, at) => gpu.index === at);
  const hasPorts = machine.devices.some(({ nic }) => nic?.ports.length);
  return present([isNumberedFromZero && "gpu", hasPorts && "nic"]);
}

/** Names the model by its PCI ids, so that the name is the same with and without a driver. */
function modelOf(device: Device): string | null {
  const product = device.nic ? findNicProduct(device) : device.gpu?.product;
  return product?.name ?? nameByIds(device.vendorId, device.deviceId);
}

function hostTraits(machine: Machine): Trait[] {
  const { host, numaNodes } = machine;
  const nodes = cpuNodes(numaNodes);
  const areNodesKnown = nodes.length > 0 && nodes.every(({ memoryBytes }) => memoryBytes !== null);
  const nvml = sourceFor(machine, "nvml-state")?.status.replace("partial", "ok");
  const iommuModes = unique(present(computeGpus(machine).map(({ iommu }) => iommu)));
  const memory = areNodesKnown && sum(nodes.map(({ memoryBytes }) => memoryBytes ?? 0));
  return [
    ...factTraits(HOST_FACTS, host),
    trait("shape", "CPUs", areNodesKnown ? sum(nodes.map(({ cpus }) => cpus?.length ?? 0)) : null),
    trait("shape", "NUMA nodes", areNodesKnown ? nodes.length : null),
    {
      ...trait("shape", "memory", memory ? bytes.format?.(memory) : null),
      tolerance: bytes.tolerance,
    },
    trait("version", "NVML", nvml === "skipped" ? null : nvml),
    trait("version", "IOMMU", iommuModes.sort().join() || null),
  ];
}

function deviceTraits(topology: Topology, device: Device): Trait[] {
  const { gpu, root } = device;
  const depth = root === null ? null : topology.pathToRoot(device).links.length - 1;
  return [
    trait("shape", "NUMA node", device.numaNode),
    trait("shape", "switches above", depth),
    ...isLost(device) ? [] : [
      ...linkTraits(ownLink(topology, device)),
      ...gpu ? gpuTraits({ ...device, gpu }) : [],
      ...isNic(device) ? nicTraits(device) : [],
    ],
  ];
}

function linkTraits(link: Link): Trait[] {
  if (link.nature !== "wire") return [];
  const generation = link.isIdle ? link.maxGeneration : link.generation;
  const width = link.isIdle && link.width === null ? link.maxWidth : link.width;
  return [
    trait("link", "width", width && `x${width}`),
    trait("link", "speed", generation && `Gen${generation}`),
  ];
}

/** The limit in force moves a little where a GPU shares its power budget with a CPU. */
const POWER_TOLERANCE = 0.05;

function gpuTraits({ gpu }: GpuDevice): Trait[] {
  const watts = gpu.powerLimitWatts;
  return [
    { ...trait("link", "NVLinks", gpu.nvlink?.active), countsPeerLinks: true },
    { ...trait("link", "xGMI links", gpu.xgmi?.length), countsPeerLinks: true },
    { ...trait("shape", "power limit", watts ? `${watts} W` : null), tolerance: POWER_TOLERANCE },
    ...factTraits(GPU_FACTS, gpu),
  ];
}

function nicTraits(device: NicDevice): Trait[] {
  const up = isUp(device);
  const gbits = gbitsPerSecOf(device);
  const state = up ? "up" : "down";
  return [
    trait("link", "port", up === null ? null : state),
    trait("link", "port rate", up && gbits ? `${gbits} Gb/s` : null),
    ...factTraits(NIC_FACTS, device.nic),
  ];
}

/**
 * Makes a link's traits unknown when the policy has silenced its fault, so that it is no
 * difference.
 */
export function withoutSilencedLinks(profile: Profile, findings: readonly Finding[]): Profile {
  const silenced = findings.filter((it) => it.silenced).flatMap(({ affects }) => affects);
  if (silenced.length === 0) return profile;
  const withoutLinkValue = (it: Trait) => it.kind === "link" ? { ...it, value: null } : it;
  return profile.map((component) => {
    const { behind, name, traits } = component;
    const isSilenced = (behind ?? [name]).some((it) => silenced.includes(it));
    return isSilenced ? { ...component, traits: traits.map(withoutLinkValue) } : component;
  });
}
