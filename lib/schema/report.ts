/**
 * The schema of `topo --json`. The report carries every fact of the model, so that `--from` can
 * read it back.
 */
import * as v from "valibot";
import { GAP_CAUSES, TOPICS } from "../base/evidence.ts";
import { GPU_FACTS } from "../facts/gpu.ts";
import { HOST_FACTS } from "../facts/host.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import {
  amount,
  count,
  described,
  factFields,
  maybe,
  names,
  schema_version,
  text,
} from "./common.ts";

const flag = v.optional(v.boolean(), false);
const list = <Item extends v.GenericSchema>(item: Item) => v.optional(v.array(item), () => []);
const busId = v.pipe(v.string(), v.regex(/^[\da-f]{4,8}:[\da-f]{2}:[01][\da-f]\.[0-7]$/));
const hexId = v.pipe(v.string(), v.regex(/^[\da-f]{4}$/));
const cpuList = v.pipe(v.string(), v.regex(/^[\d,-]*$/));
const uint16 = v.pipe(count, v.maxValue(0xffff));
const pcieClass = v.picklist(["PIX", "PXB", "PHB", "NODE", "SYS"]);

const host = v.object(factFields(HOST_FACTS));

const source = v.object({
  name: v.string(),
  status: v.picklist(["ok", "partial", "absent", "skipped", "error", "timeout", "crashed"]),
  cause: v.optional(v.picklist(["mismatch", "no-driver", "no-device", "denied", "fabric", "slow"])),
  detail: v.optional(v.string()),
  fix: v.optional(v.string()),
});

const numaNode = v.object({
  id: uint16,
  kind: maybe(v.picklist(["cpu", "cpu-without-memory", "memory-only", "empty"])),
  cpus: v.nullable(cpuList),
  memory_bytes: v.nullable(count),
  distances: described(
    v.nullable(v.array(count)),
    "The NUMA distance to each node, in ascending order of id.",
  ),
});

const currentLinkFields = {
  generation: v.nullable(uint16),
  width: v.nullable(uint16),
  gbytes_per_s: v.nullable(amount),
};

export const linkSchema = v.object({
  ...currentLinkFields,
  max_generation: v.nullable(uint16),
  max_width: v.nullable(uint16),
  max_gbytes_per_s: v.nullable(amount),
  state: maybe(v.picklist(["full", "idle", "degraded"])),
});

const pci = v.object({
  class: maybe(hexId),
  vendor_id: maybe(hexId),
  device_id: maybe(hexId),
  subsystem_vendor_id: maybe(hexId),
  subsystem_device_id: maybe(hexId),
  root: described(maybe(v.string()), "The root complex, such as pci0000:3a."),
  parent: described(maybe(busId), "The bus id of the bridge above, which is listed in `bridges`."),
  slot: maybe(v.string()),
  max_generation: described(
    maybe(uint16),
    "The highest PCIe generation that this end of the link supports.",
  ),
  max_width: maybe(uint16),
  suspended: flag,
  aer: maybe(v.object({ correctable: count, nonfatal: count, fatal: count })),
});

const nvlink = v.object({
  active: uint16,
  total: v.nullable(uint16),
  generation: v.nullable(uint16),
  gbytes_per_s: v.nullable(amount),
  inactive_links: list(uint16),
  reported_link_gbytes_per_s: described(maybe(amount), "One link's raw rate, as NVML gives it."),
  peers: list(v.object({ name: v.string(), links: uint16 })),
  switch_links: v.optional(uint16, 0),
  other_links: described(
    v.optional(uint16, 0),
    "The number of links to a CPU, or to a GPU that is not in this report.",
  ),
  errors: maybe(v.object({
    replay: maybe(amount),
    recovery: maybe(amount),
    crc: maybe(amount),
    packet: described(
      maybe(amount),
      "Packet errors that error correction could not repair, from NVLink 5 on.",
    ),
    failed_recovery: maybe(amount),
    bit_error_rate: described(
      maybe(amount),
      "The bit error rate of the worst link, after error correction.",
    ),
  })),
});

const gpu = v.object({
  ...factFields(GPU_FACTS),
  arch: text,
  nic: text,
  nvlink: v.nullable(nvlink),
  nvlink_domain: described(
    maybe(v.object({ cluster_uuid: v.string(), clique_id: count })),
    "GPUs with the same cluster_uuid and clique_id are connected by NVLink, even across hosts.",
  ),
  c2c: flag,
  xgmi: maybe(v.array(v.object({ name: v.string(), gbytes_per_s: v.nullable(amount) }))),
  peer_access: maybe(names),
});

const nic = v.object({
  role: v.picklist(["compute", "nvswitch-management", "other"]),
  rdma: v.boolean(),
  ...factFields(NIC_FACTS),
  ports: list(v.object({
    device: v.string(),
    port: count,
    state: maybe(v.picklist(["down", "init", "armed", "active"])),
    link_layer: maybe(v.string()),
    gbits_per_s: maybe(amount),
    physical_state: described(
      maybe(v.string()),
      "The state of the physical link. It is read only when the port is not active.",
    ),
    errors: described(
      maybe(v.record(v.string(), count)),
      "The port's error counters since boot, under the kernel's names for them.",
    ),
    routable_gid: described(
      maybe(v.boolean()),
      "Whether a RoCE port has a RoCE v2 GID that is not link-local.",
    ),
  })),
  interfaces: list(v.object({
    name: v.string(),
    mbits_per_s: maybe(count),
    mtu: described(maybe(count), "The MTU in bytes. It is read only for RoCE."),
    master: maybe(v.string()),
  })),
});

const device = v.object({
  name: v.pipe(v.string(), v.minLength(1)),
  kind: v.picklist(["gpu", "accelerator", "nic", "nvme", "nvswitch"]),
  bus_id: v.nullable(busId),
  model: text,
  driver: text,
  numa_node: v.nullable(count),
  cpus: v.nullable(cpuList),
  link: v.nullable(linkSchema),
  gpu: v.nullish(gpu),
  nic: v.nullish(nic),
  numa_source: maybe(v.picklist(["sysfs", "nvml", "only-node", "input", "tree"])),
  unbound: described(flag, "True when the input shows that no driver is bound to this device."),
  iommu: maybe(v.picklist(["off", "passthrough", "translated", "other"])),
  virtual_functions: v.optional(uint16, 0),
  sysfs_path: maybe(v.string()),
  pci: v.optional(pci, {}),
});

const bridge = v.object({
  bus_id: busId,
  port: v.picklist(["root", "upstream", "downstream", "switch"]),
  link: v.object(currentLinkFields),
  acs_redirects: maybe(v.boolean()),
  fatal_errors_below: described(
    maybe(count),
    "For a root port, the number of fatal PCIe errors of all the devices below it.",
  ),
  thunderbolt: flag,
  pci,
});

export const pathSchema = v.object({
  a: v.string(),
  b: v.string(),
  class: v.nullable(v.union([pcieClass, v.pipe(v.string(), v.regex(/^(NV\d+|XGMI)$/))])),
  pcie_class: v.nullable(pcieClass),
  gbytes_per_s: v.nullable(amount),
  ucx: v.nullable(v.object({ latency_ns: amount, mbytes_per_s: v.nullable(amount) })),
});

const occurrences = {
  bus_id: described(
    v.nullable(busId),
    "The device that the log lines are about, or null when they name none.",
  ),
  count,
  time: described(text, "The time of the last occurrence, as the log gives it."),
  before: described(
    v.nullable(v.picklist(["reboot", "driver-reload", "gpu-reset", "recovery"])),
    "What has happened since the last occurrence, which makes this a past event. " +
      "null for a current event.",
  ),
  occasions: described(
    list(v.string()),
    "For a past event, the time of its last occurrence before each restart.",
  ),
};

const message = v.object({
  id: described(
    v.string(),
    "topo's name for the message, or `unknown` for an error that topo does not recognise.",
  ),
  values: described(
    v.record(v.string(), v.string()),
    "The variable parts of the message, taken from its last occurrence.",
  ),
  device_kind: v.nullable(v.picklist(["gpu", "accelerator", "nic", "nvme", "nvswitch"])),
  ...occurrences,
});

const kernelLog = v.object({
  starts_at: described(
    text,
    "The time of the log's first line, if the log starts after the driver was loaded.",
  ),
  events: v.array(v.object({
    kind: v.picklist(["xid", "sxid", "init-failed", "aer"]),
    code: described(
      v.nullable(count),
      "The Xid or SXid. For `init-failed`: RmInitAdapter's step times 65536, plus its status.",
    ),
    severity: v.nullable(v.picklist(["fatal", "non-fatal", "correctable"])),
    recovery_code: v.optional(
      described(count, "For Xid 154: NVML's number of the recovery action."),
    ),
    inferred: described(
      v.optional(v.literal(true)),
      "True when other lines show that the event happened, but no line has its Xid.",
    ),
    ...occurrences,
  })),
});

export const reportSchema = v.object({
  schema_version,
  host,
  sources: v.array(source),
  next_command: described(
    maybe(v.string()),
    "The command whose output, given with --from, would add the most to this report.",
  ),
  numa_nodes: v.array(numaNode),
  sockets: list(v.object({ id: count, cpus: cpuList, cores: v.nullable(uint16) })),
  devices: v.array(device),
  bridges: list(bridge),
  whole_bus: described(maybe(v.boolean()), "Whether one of the sources lists every PCI function."),
  all_gpus_listed: described(maybe(v.boolean()), "Whether one of the sources lists every GPU."),
  kernel_log: maybe(kernelLog),
  messages: described(
    list(message),
    "What the drivers, the kernel and Fabric Manager have logged.",
  ),
  paths: v.array(pathSchema),
  gaps: described(
    v.array(v.object({
      subject: v.string(),
      field: v.string(),
      reason: v.string(),
      conflict: described(
        v.optional(v.literal(true)),
        "True when two inputs disagree about the field.",
      ),
      cause: described(
        v.optional(v.picklist(GAP_CAUSES)),
        "The kind of reason. It is given only where a check depends on it.",
      ),
    })),
    "Why each unknown field is null, and where the inputs disagree.",
  ),
  unread: described(
    list(v.object({ topics: v.array(v.picklist(TOPICS)), reason: v.string() })),
    "Damaged sections of the input, and lines that look like evidence but were not understood.",
  ),
});

export type Report = v.InferOutput<typeof reportSchema>;
export type DeviceJson = Report["devices"][number];
export type PathJson = Report["paths"][number];
export type PciJson = DeviceJson["pci"];
export type GpuJson = v.InferOutput<typeof gpu>;
export type NicJson = v.InferOutput<typeof nic>;
export type LinkJson = v.InferOutput<typeof linkSchema>;
