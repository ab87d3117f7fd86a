/** What a vendor asks about the machine and about each part, and why some of it is unknown. */
import type { AffectedPart } from "../../analysis/affected_parts.ts";
import { isRedacted } from "../../analysis/compare/summary.ts";
import { partOf } from "../../analysis/finding.ts";
import { formatBusId, hex } from "../../base/bus_id.ts";
import { formatAge } from "../../base/units.ts";
import { firmwareText } from "../../facts/value_types.ts";
import { computeGpus, isCaptured, isLost, mayBeNvidia } from "../../model/devices.ts";
import type { Device, Gap, Machine, PciFunction } from "../../model/machine.ts";
import { formatUtc } from "./evidence.ts";

export interface Detail {
  readonly label: string;
  readonly value: string | null;
  /** For one that is unknown: why, and how to get it. Without this, it is not worth a mention. */
  readonly whyUnknown?: string;
}

export interface Context {
  readonly machine: Machine;
  readonly gaps: readonly Gap[];
  /** The snapshot that `--baseline` names. */
  readonly earlier?: Machine;
}

const RUN_AS_ROOT = "run `sudo topo check --format ticket` on the node";
const REDACTED = "the snapshot is redacted; use one that was taken without `--redact`";
const ASK_BASELINE = "give a snapshot from before the fault with `--baseline FILE`";

function explain({ machine, gaps }: Context, subject: string, field: string): string {
  const gap = gaps.find((it) => it.subject === subject && it.field === field && !it.conflict);
  if (gap?.cause === "needs-root") return `${gap.reason}; ${RUN_AS_ROOT}`;
  if (gap?.cause === "unsupported") return `${gap.reason}; look for it on the label`;
  if (!isCaptured(machine)) return `the input does not give it; ${RUN_AS_ROOT}`;
  return gap?.reason ?? "the machine does not report it";
}

/** The numbers in a redacted snapshot are made up, and must not reach a vendor as serials. */
const identity = (machine: Machine, value: string | null | undefined) =>
  isRedacted(machine) ? null : firmwareText.parse(value ?? "");

const orEarlier = (now: string | null, then: string | null) =>
  now ?? (then && `${then} (from the baseline)`);

function captureTime({ clock, statedTime }: Machine): string | null {
  return clock.takenAt === null ? statedTime : formatUtc(clock.takenAt);
}

export function machineDetails(context: Context): Detail[] {
  const { machine, earlier } = context;
  const { host, clock: { uptimeSeconds } } = machine;
  const why = (field: string) => explain(context, "host", field);
  const serialOf = (key: "serial" | "chassisSerial" | "boardSerial") =>
    orEarlier(identity(machine, host[key]), earlier ? identity(earlier, earlier.host[key]) : null);
  const [serial, chassis] = [serialOf("serial"), serialOf("chassisSerial")];
  const gpus = computeGpus(machine);
  const module = host.openKernelModule ? " (open kernel module)" : "";
  const models = [
    ...Map.groupBy(machine.listsAllGpus ? gpus : [], ({ model }) => model ?? "unknown model"),
  ];
  return [
    { label: "Vendor", value: host.vendor, whyUnknown: why("vendor") },
    { label: "Product", value: host.product, whyUnknown: why("product") },
    { label: "Serial", value: serial, whyUnknown: isRedacted(machine) ? REDACTED : why("serial") },
    { label: "Chassis serial", value: chassis === serial ? null : chassis },
    { label: "Mainboard serial", value: serialOf("boardSerial") },
    {
      label: "NVLink rack serial",
      value: identity(machine, gpus.find(({ gpu }) => gpu.chassisSerial)?.gpu.chassisSerial),
    },
    { label: "Virtual machine", value: host.virtualized ? "yes; this is not the host" : null },
    {
      label: "GPUs",
      value: models.map(([it, all]) => `${all.length} x ${it}`).join(", ") || null,
    },
    { label: "BIOS", value: host.bios, whyUnknown: why("bios") },
    { label: "Kernel", value: host.kernel, whyUnknown: why("kernel") },
    {
      label: "NVIDIA driver",
      value: host.driverVersion && host.driverVersion + module,
      whyUnknown: gpus.some(mayBeNvidia) ? why("driver_version") : undefined,
    },
    { label: "CUDA", value: host.cudaVersion },
    { label: "Capture time", value: captureTime(machine), whyUnknown: "the input has no date" },
    { label: "Uptime", value: uptimeSeconds === null ? null : formatAge(uptimeSeconds) },
    { label: "Baseline time", value: earlier ? captureTime(earlier) : null },
  ];
}

const pciIds = ({ vendorId, deviceId }: PciFunction) =>
  vendorId === null || deviceId === null ? null : `${hex(vendorId, 4)}:${hex(deviceId, 4)}`;

function marksOf(machine: Machine, device: Device) {
  const { gpu, nic } = device;
  const { slot, serial, module_id } = partOf(machine, device.name);
  return {
    model: device.model,
    slot,
    module: module_id?.toString() ?? null,
    serial: identity(machine, serial),
    partNumber: firmwareText.parse(gpu?.partNumber ?? nic?.partNumber ?? ""),
    firmware: gpu?.vbios ?? nic?.firmware ?? null,
    psid: nic?.boardId ?? null,
    uuid: identity(machine, gpu?.uuid),
    guid: identity(machine, nic?.guid),
    ids: pciIds(device),
  };
}

export function partDetails(context: Context, part: AffectedPart): Detail[] {
  const { machine, earlier } = context;
  const { name, busId, device, bridge } = part;
  const address = busId === null ? null : formatBusId(busId);
  if (bridge) {
    return [
      {
        label: "Model",
        value: `PCIe ${bridge.port === "switch" ? "switch" : `${bridge.port} port`}`,
      },
      { label: "Slot", value: bridge.slot },
      { label: "Bus id", value: address },
      { label: "PCI ids", value: pciIds(bridge) },
    ];
  }
  const now = device && marksOf(machine, device);
  const then = earlier && part.earlier && marksOf(earlier, part.earlier);
  const mark = (key: keyof NonNullable<typeof now>) =>
    orEarlier(now?.[key] ?? null, then?.[key] ?? null);
  const logged = busId === null ? null : machine.kernelLog?.gpuSerials?.get(busId);
  const prefix = device?.gpu ? "gpu." : "nic.";
  const why = (field: string) => {
    if (device && !device.gpu && !device.nic?.rdma) return "topo does not read it for such a part";
    if (device ? !isLost(device) : !machine.isWholeBus) {
      return explain(context, name, prefix + field);
    }
    const reason = device ? "the GPU does not answer" : "no GPU or NIC answers at this bus id";
    return `${reason}; ${earlier ? "the baseline does not give it either" : ASK_BASELINE}`;
  };
  return [
    { label: "Model", value: mark("model") },
    {
      label: "State",
      value: !device && machine.isWholeBus && then ? "no longer on the bus" : null,
    },
    {
      label: "Slot",
      value: mark("slot"),
      whyUnknown: isCaptured(machine)
        ? "the firmware names none; the bus id locates the part"
        : `the input does not give it; ${RUN_AS_ROOT}`,
    },
    { label: "Baseboard module", value: mark("module") },
    { label: "Bus id", value: address, whyUnknown: explain(context, name, "bus_id") },
    {
      label: "Serial",
      value: (device ? null : identity(machine, logged)) ?? mark("serial"),
      whyUnknown: isRedacted(machine) ? REDACTED : why("serial"),
    },
    { label: "Part number", value: mark("partNumber"), whyUnknown: why("part_number") },
    {
      label: "Firmware",
      value: mark("firmware"),
      whyUnknown: why(device?.gpu ? "vbios" : "firmware"),
    },
    { label: "PSID", value: mark("psid") },
    { label: "UUID", value: mark("uuid") },
    { label: "GUID", value: mark("guid") },
    { label: "PCI ids", value: mark("ids") },
    { label: "Driver", value: device?.driver ?? null },
  ];
}
