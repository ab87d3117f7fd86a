/** `topo --json`. */
import { formatBusId, hex } from "../../base/bus_id.ts";
import { type CpuSet, formatCpuList } from "../../base/cpu_set.ts";
import { memoize } from "../../base/lists.ts";
import { round } from "../../base/units.ts";
import { nextCommand } from "../../analysis/next_command.ts";
import { gapsOf } from "../../analysis/gaps.ts";
import { nvlinkGbytesPerSec, rateOf } from "../../analysis/gpu_links.ts";
import { isKnownPhysicalLink, type Link, stateOf } from "../../analysis/links.ts";
import type { Route } from "../../analysis/route.ts";
import { ownLink, reportedPairs, roleOf, type Topology } from "../../analysis/topology.ts";
import { ucxDistance } from "../../analysis/ucx.ts";
import { pcieGbytesPerSec } from "../../catalog/pcie.ts";
import { defaultSuffix } from "../../catalog/cuda_targets.ts";
import { factsToJson } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import { NIC_FACTS } from "../../facts/nic.ts";
import { isGpu, isNic } from "../../model/devices.ts";
import type { Occurrences } from "../../model/kernel_log.ts";
import type * as Model from "../../model/machine.ts";
import type * as Json from "../../schema/report.ts";
import { SCHEMA_VERSION } from "../../schema/version.ts";

/** A rate as the JSON has it: to two decimals, and `null` when unknown or unlimited. */
export function rate(value: number | null | undefined): number | null {
  return typeof value === "number" && Number.isFinite(value) ? round(value) : null;
}

export const cpuListOf = (cpus: CpuSet | null): string | null => cpus && formatCpuList(cpus);

export function busIdOf({ busId }: Model.PciFunction): string | null {
  return busId === null ? null : formatBusId(busId);
}

export function reportJson(topology: Topology): Json.Report {
  const { machine } = topology;
  const cpuList = memoize(cpuListOf);
  return {
    schema_version: SCHEMA_VERSION,
    host: factsToJson(HOST_FACTS, machine.host),
    sources: machine.sources.map(({ name, status, cause, detail, fix }) => (
      { name, status, cause, detail, fix }
    )),
    next_command: nextCommand(machine),
    numa_nodes: machine.numaNodes.map(numaNodeJson),
    sockets: machine.sockets.map(({ id, cpus, cores }) => ({
      id,
      cpus: formatCpuList(cpus),
      cores,
    })),
    devices: machine.devices.map((device) => deviceJson(topology, device, cpuList(device.cpus))),
    bridges: machine.bridges.map(bridgeJson),
    whole_bus: machine.isWholeBus,
    all_gpus_listed: machine.listsAllGpus,
    kernel_log: machine.kernelLog && {
      starts_at: machine.kernelLog.startsAt,
      events: machine.kernelLog.events.map((event) => ({
        kind: event.kind,
        code: event.code,
        severity: event.severity,
        recovery_code: event.recoveryCode,
        inferred: event.isInferred,
        ...occurrencesJson(event),
      })),
    },
    messages: machine.messages.map((message) => ({
      id: message.id,
      values: message.values,
      device_kind: message.deviceKind,
      ...occurrencesJson(message),
    })),
    paths: reportedPairs(machine).map(([a, b]) => pathJson(topology.route(a, b))),
    gaps: gapsOf(topology).map(({ subject, field, reason, conflict, cause }) => (
      { subject, field, reason, conflict, cause }
    )),
    unread: machine.unread.map(({ topics, reason }) => ({ topics: [...topics], reason })),
  };
}

function occurrencesJson({ busId, count, time, before, occasions }: Occurrences) {
  return {
    bus_id: busId === null ? null : formatBusId(busId),
    count,
    time,
    before,
    occasions: [...occasions],
  };
}

function numaKindOf({ cpus, memoryBytes }: Model.NumaNode) {
  if (cpus === null || memoryBytes === null) return null;
  if (cpus.length > 0) return memoryBytes > 0 ? "cpu" : "cpu-without-memory";
  return memoryBytes > 0 ? "memory-only" : "empty";
}

function numaNodeJson(node: Model.NumaNode): Json.Report["numa_nodes"][number] {
  const { id, cpus, memoryBytes, distances } = node;
  return {
    id,
    kind: numaKindOf(node),
    cpus: cpuListOf(cpus),
    memory_bytes: memoryBytes,
    distances: distances && [...distances],
  };
}

export function pathJson(route: Route): Json.PathJson {
  const ucx = ucxDistance(route.a, route.b);
  return {
    a: route.a.name,
    b: route.b.name,
    class: route.label,
    pcie_class: route.pcieClass,
    gbytes_per_s: rate(route.gbytesPerSec),
    ucx: ucx && { latency_ns: ucx.latencyNs, mbytes_per_s: rate(ucx.mbytesPerSec) },
  };
}

export function linkJson(link: Link): Json.LinkJson | null {
  if (!isKnownPhysicalLink(link)) return null;
  return {
    generation: link.generation,
    width: link.width,
    gbytes_per_s: rate(link.gbytesPerSec),
    max_generation: link.maxGeneration,
    max_width: link.maxWidth,
    max_gbytes_per_s: rate(link.maxGbytesPerSec),
    state: stateOf(link),
  };
}

function deviceJson(
  topology: Topology,
  device: Model.Device,
  cpus: string | null,
): Json.DeviceJson {
  return {
    name: device.name,
    kind: device.kind,
    bus_id: busIdOf(device),
    model: device.model,
    driver: device.driver,
    numa_node: device.numaNode,
    cpus,
    link: linkJson(ownLink(topology, device)),
    gpu: isGpu(device) ? gpuJson(topology, device) : undefined,
    nic: isNic(device) ? nicJson(topology, device) : undefined,
    numa_source: device.numaSource,
    unbound: device.unbound,
    iommu: device.iommu,
    virtual_functions: device.virtualFunctions,
    sysfs_path: device.sysfsPath,
    pci: pciJson(device),
  };
}

function bridgeJson(bridge: Model.Bridge): Json.Report["bridges"][number] {
  const { generation, width, gbytesPerSec } = bridge.link;
  return {
    bus_id: formatBusId(bridge.busId),
    port: bridge.port,
    link: {
      generation,
      width,
      gbytes_per_s: rate(pcieGbytesPerSec(generation, width) ?? gbytesPerSec),
    },
    acs_redirects: bridge.acsRedirects,
    fatal_errors_below: bridge.fatalErrorsBelow,
    thunderbolt: bridge.thunderbolt,
    pci: pciJson(bridge),
  };
}

function pciJson(pci: Model.PciFunction): Json.PciJson {
  const id = (value: number | null) => value === null ? null : hex(value, 4);
  return {
    class: id(pci.classCode),
    vendor_id: id(pci.vendorId),
    device_id: id(pci.deviceId),
    subsystem_vendor_id: id(pci.subVendorId),
    subsystem_device_id: id(pci.subDeviceId),
    root: pci.root,
    parent: pci.parent && busIdOf(pci.parent),
    slot: pci.slot,
    max_generation: pci.link.maxGeneration,
    max_width: pci.link.maxWidth,
    suspended: pci.suspended,
    aer: pci.aer,
  };
}

export function archOf({ capability, gfx }: Model.Gpu): string | null {
  return capability === null ? gfx : `sm_${capability}${defaultSuffix(capability)}`;
}

function gpuJson({ pairing }: Topology, device: Model.GpuDevice): Json.GpuJson {
  const { gpu } = device;
  return {
    ...factsToJson(GPU_FACTS, gpu),
    arch: archOf(gpu),
    nic: pairing.nicOf.get(device)?.name ?? null,
    nvlink: nvlinkJson(gpu),
    nvlink_domain: gpu.nvlinkDomain,
    c2c: gpu.c2c,
    xgmi: gpu.xgmi?.map((link) => ({ name: link.peer, gbytes_per_s: link.gbytesPerSec })) ?? null,
    peer_access: gpu.peerAccess && [...gpu.peerAccess],
  };
}

function nvlinkJson(gpu: Model.Gpu): Json.GpuJson["nvlink"] {
  const { nvlink } = gpu;
  if (nvlink === null || nvlink.total === 0) return null;
  return {
    active: nvlink.active,
    total: nvlink.total,
    generation: rateOf(gpu)?.generation ?? null,
    gbytes_per_s: rate(nvlinkGbytesPerSec(gpu, nvlink.active)),
    inactive_links: [...nvlink.inactive],
    reported_link_gbytes_per_s: nvlink.reportedGbytesPerSec,
    peers: nvlink.direct.map(({ peer, links }) => ({ name: peer, links })),
    switch_links: nvlink.toSwitch,
    other_links: nvlink.toOther,
    errors: nvlink.errors,
  };
}

function nicJson(topology: Topology, device: Model.NicDevice): Json.NicJson {
  const { rdma, ports, interfaces } = device.nic;
  return {
    role: roleOf(topology, device),
    rdma,
    ...factsToJson(NIC_FACTS, device.nic),
    ports: ports.map((port) => ({
      device: port.device,
      port: port.port,
      state: port.state,
      link_layer: port.linkLayer,
      gbits_per_s: port.gbitsPerSec,
      physical_state: port.physicalState ?? null,
      errors: port.errors ?? null,
      routable_gid: port.hasRoutableGid ?? null,
    })),
    interfaces: interfaces.map(({ name, mbitsPerSec, mtu = null, master }) => (
      { name, mbits_per_s: mbitsPerSec, mtu, master }
    )),
  };
}
