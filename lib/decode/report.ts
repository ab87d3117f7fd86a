/**
 * Decodes a saved `topo --json`. Derived values, such as routes, are ignored and computed again.
 */
import type { InferOutput } from "valibot";
import { parseBusId } from "../base/bus_id.ts";
import { parseCpuList } from "../base/cpu_set.ts";
import { type GapCause, UNSUPPORTED_GAP } from "../base/evidence.ts";
import { enforce } from "../base/limits.ts";
import { parseHex } from "../base/units.ts";
import { factsFromJson } from "../facts/fact.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { HOST_FACTS } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import type { Nvlink } from "../model/machine.ts";
import { type Facts, type FunctionFacts, nvlinkWith, type Ref } from "../model/source_facts.ts";
import {
  type DeviceJson,
  type GpuJson,
  type NicJson,
  type PciJson,
  reportSchema,
} from "../schema/report.ts";
import { checkVersion, validate } from "../schema/validate.ts";
import { SCHEMA_VERSION } from "../schema/version.ts";

const cpusOf = (list: string | null) => list === null ? null : parseCpuList(list);

export function decodeReport(json: { schema_version: unknown }): Facts {
  checkVersion("report", json.schema_version, SCHEMA_VERSION);
  const report = validate("report", reportSchema, json);
  enforce("listed devices", report.devices.length);
  enforce("NUMA nodes", Math.max(report.numa_nodes.length, report.sockets.length));
  // Each kind can be listed twice: as current, and as history.
  enforce(
    "kinds of kernel event",
    ((report.kernel_log?.events.length ?? 0) + report.messages.length) / 2,
  );

  const devices = new Map(report.devices.map((device) => [device.name, device]));
  const refOf = (name: string): Ref => parseBusId(devices.get(name)?.bus_id ?? "") ?? name;
  const hasPlaceInTree = (name: string) =>
    devices.get(name)?.pci.root && devices.get(name)?.numa_node !== null;
  // `nvlink: null` is "none" unless a gap says that it is "unknown".
  const unknownNvlink = new Set(
    report.gaps.filter((gap) => gap.field === "gpu.nvlink").map((gap) => gap.subject),
  );
  return {
    sources: report.sources,
    coverage: coverageOf(report),
    kernelLog: {
      hasOnlyUserLines: !report.kernel_log,
      startsAt: report.kernel_log?.starts_at ?? null,
      events: report.kernel_log?.events.map(({ recovery_code, inferred, ...event }) => (
        { ...withBusId(event), recoveryCode: recovery_code, isInferred: inferred }
      )) ?? [],
      messages: report.messages.map(({ device_kind, ...message }) => ({
        ...withBusId(message),
        deviceKind: device_kind,
      })),
    },
    host: factsFromJson(HOST_FACTS, report.host),
    numaNodes: report.numa_nodes.map((node) => ({
      id: node.id,
      cpus: cpusOf(node.cpus),
      memoryBytes: node.memory_bytes,
      distances: node.distances,
    })),
    allNumaNodes: report.numa_nodes.length > 0 &&
      report.sources.some(({ name }) => /^(?:sysfs|hwloc|lscpu|numactl)$/.test(name)),
    sockets: report.sockets.map((socket) => ({ ...socket, cpus: cpusOf(socket.cpus) ?? [] })),
    functions: [
      ...report.bridges.map((bridge): FunctionFacts => ({
        ...decodePci(bridge.bus_id, bridge.pci, bridge.link),
        kind: null,
        port: bridge.port,
        acsRedirects: bridge.acs_redirects,
        fatalErrorsBelow: bridge.fatal_errors_below,
        thunderbolt: bridge.thunderbolt,
      })),
      ...report.devices.map((device) => ({
        ...decodeDevice(device),
        gpu: device.gpu ? decodeGpu(device.gpu, refOf, unknownNvlink.has(device.name)) : undefined,
      })),
    ],
    classes: report.paths.flatMap(({ a, b, pcie_class: pcieClass }) =>
      pcieClass && !(hasPlaceInTree(a) && hasPlaceInTree(b))
        ? [{ a: refOf(a), b: refOf(b), pcieClass }]
        : []
    ),
    gaps: report.gaps.map((gap) => ({
      ...gap,
      subject: refOf(gap.subject),
      cause: gap.cause ?? causeInOldReport(gap),
    })),
    unread: report.unread,
  };
}

function coverageOf(report: InferOutput<typeof reportSchema>): Facts["coverage"] {
  // Older reports have no `whole_bus`.
  const hasSysfs = report.sources.some(({ name, status }) => name === "sysfs" && status === "ok");
  if (report.whole_bus ?? hasSysfs) return "bus";
  return report.all_gpus_listed ? "gpus" : undefined;
}

function withBusId<T extends { bus_id: string | null }>({ bus_id, ...rest }: T) {
  return { ...rest, busId: parseBusId(bus_id ?? ""), ageSeconds: null };
}

/** Up to release 0.2.0, a gap had no cause. */
function causeInOldReport(
  { field, reason }: { field: string; reason: string },
): GapCause | undefined {
  if (reason === UNSUPPORTED_GAP.reason) return "unsupported";
  if (field === "kernel_log" && !reason.startsWith("not given")) {
    return reason.startsWith("only root") ? "log-denied" : "no-log";
  }
  if (field === "kind") return "unclassified";
  return field === "count" ? "unlisted" : undefined;
}

function decodePci(
  busId: string | null,
  pci: PciJson,
  link: Partial<NonNullable<DeviceJson["link"]>> | null,
): FunctionFacts {
  return {
    busId: parseBusId(busId ?? ""),
    classCode: parseHex(pci.class),
    vendorId: parseHex(pci.vendor_id),
    deviceId: parseHex(pci.device_id),
    subVendorId: parseHex(pci.subsystem_vendor_id),
    subDeviceId: parseHex(pci.subsystem_device_id),
    root: pci.root,
    parent: parseBusId(pci.parent ?? ""),
    slot: pci.slot,
    suspended: pci.suspended,
    aer: pci.aer,
    link: {
      generation: link?.generation,
      width: link?.width,
      gbytesPerSec: link?.generation && link.width ? null : link?.gbytes_per_s || null,
      maxGeneration: pci.max_generation ?? (pci.parent ? null : link?.max_generation),
      maxWidth: pci.max_width ?? (pci.parent ? null : link?.max_width),
    },
  };
}

function decodeDevice(device: DeviceJson): FunctionFacts {
  return {
    ...decodePci(device.bus_id, device.pci, device.link),
    name: device.name,
    kind: device.kind,
    model: device.model,
    driver: device.driver,
    unbound: device.unbound,
    sysfsPath: device.sysfs_path,
    numaNode: device.numa_node,
    numaSource: device.numa_source,
    cpus: cpusOf(device.cpus),
    iommu: device.iommu,
    virtualFunctions: device.virtual_functions,
    nic: device.nic ? decodeNic(device.nic) : undefined,
  };
}

function decodeGpu(
  gpu: GpuJson,
  refOf: (name: string) => Ref,
  nvlinkUnknown: boolean,
): FunctionFacts["gpu"] {
  const withoutNvlink = nvlinkUnknown ? null : nvlinkWith({ total: 0 });
  return {
    ...factsFromJson(GPU_FACTS, gpu),
    gfx: gpu.arch?.startsWith("gfx") ? gpu.arch : null,
    nvlinkDomain: gpu.nvlink_domain,
    c2c: gpu.c2c,
    nvlink: gpu.nvlink ? decodeNvlink(gpu.nvlink, refOf) : withoutNvlink,
    xgmi: gpu.xgmi?.map((link) => ({
      peer: refOf(link.name),
      gbytesPerSec: link.gbytes_per_s || null,
    })),
    peerAccess: gpu.peer_access?.map(refOf),
  };
}

function decodeNvlink(
  nvlink: NonNullable<GpuJson["nvlink"]>,
  refOf: (name: string) => Ref,
): Nvlink<Ref> {
  return {
    active: nvlink.active,
    total: nvlink.total,
    inactive: nvlink.inactive_links,
    reportedGbytesPerSec: nvlink.reported_link_gbytes_per_s,
    direct: nvlink.peers.map(({ name, links }) => ({ peer: refOf(name), links })),
    toSwitch: nvlink.switch_links,
    toOther: nvlink.other_links,
    errors: nvlink.errors,
  };
}

function decodeNic(nic: NicJson): FunctionFacts["nic"] {
  return {
    rdma: nic.rdma,
    managesSwitch: nic.role === "nvswitch-management",
    ...factsFromJson(NIC_FACTS, nic),
    ports: nic.ports.map((port) => ({
      device: port.device,
      port: port.port,
      state: port.state,
      linkLayer: port.link_layer,
      gbitsPerSec: port.gbits_per_s,
      physicalState: port.physical_state,
      errors: port.errors,
      hasRoutableGid: port.routable_gid,
    })),
    interfaces: nic.interfaces.map(({ name, mbits_per_s, mtu, master }) => (
      { name, mbitsPerSec: mbits_per_s, mtu, master }
    )),
  };
}
