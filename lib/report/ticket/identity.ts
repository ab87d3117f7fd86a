/** What a vendor asks about the machine and about each part, and why some of it is unknown. */
import type { AffectedPart } from "../../analysis/affected_parts.ts";
import { isRedacted } from "../../analysis/compare/capture_identity.ts";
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
  /** Why the value is unknown, and how to get it. An unknown detail without this is left out. */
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

function reasonForGap({ machine, gaps }: Context, subject: string, field: string): string {
  const gap = gaps.find((it) => it.subject === subject && it.field === field && !it.conflict);
  if (gap?.cause === "needs-root") return `${gap.reason}; ${RUN_AS_ROOT}`;
  if (gap?.cause === "unsupported") return `${gap.reason}; look for it on the label`;
  if (!isCaptured(machine)) return `the input does not give it; ${RUN_AS_ROOT}`;
  return gap?.reason ?? "the machine does not report it";
}

/** The numbers in a redacted snapshot are made up, and must not reach a vendor as serials. */
const unlessRedacted = (machine: Machine, value: string | null | undefined) =>
  isRedacted(machine) ? null : firmwareText.parse(value ?? "");

const orEarlier = (current: string | null, baseline: string | null) =>
  current ?? (baseline && `${baseline} (from the baseline)`);

function captureTime({ clock, statedTime }: Machine): string | null {
  return clock.takenAt === null ? statedTime : formatUtc(clock.takenAt);
}

export function machineDetails(context: Context): Detail[] {
  const { machine, earlier } = context;
  const { host, clock: { uptimeSeconds } } = machine;
  const why = (field: string) => reasonForGap(context, "host", field);
  const serialOf = (key: "serial" | "chassisSerial" | "boardSerial") =>
    orEarlier(
      unlessRedacted(machine, host[key]),
      earlier ? unlessRedacted(earlier, earlier.host[key]) : null,
    );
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
      value: unlessRedacted(machine, gpus.find(({ gpu }) => gpu.chassisSerial)?.gpu.chassisSerial),
    },
    { label: "Virtual machine", value: host.virtualized ? "yes; this is not the host" : null },
    {
      label: "GPUs",
      value: models.map(([model, { length }]) => `${length} x ${model}`).join(", ") || null,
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

function identifiersOf(machine: Machine, device: Device) {
  const { gpu, nic } = device;
  const { slot, serial, module_id } = partOf(machine, device.name);
  return {
    model: device.model,
    slot,
    module: module_id?.toString() ?? null,
    serial: unlessRedacted(machine, serial),
    partNumber: firmwareText.parse(gpu?.partNumber ?? nic?.partNumber ?? ""),
    firmware: gpu?.vbios ?? nic?.firmware ?? null,
    psid: nic?.boardId ?? null,
    uuid: unlessRedacted(machine, gpu?.uuid),
    guid: unlessRedacted(machine, nic?.guid),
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
  const current = device && identifiersOf(machine, device);
  const baseline = earlier && part.earlier && identifiersOf(earlier, part.earlier);
  const identifier = (key: keyof NonNullable<typeof current>) =>
    orEarlier(current?.[key] ?? null, baseline?.[key] ?? null);
  const serialInLog = busId === null ? null : machine.kernelLog?.gpuSerials?.get(busId);
  const prefix = device?.gpu ? "gpu." : "nic.";
  const why = (field: string) => {
    if (device && !device.gpu && !device.nic?.rdma) return "topo does not read it for such a part";
    const isGone = device ? isLost(device) : machine.isWholeBus;
    if (!isGone) return reasonForGap(context, name, prefix + field);
    const reason = device ? "the GPU does not answer" : "no GPU or NIC answers at this bus id";
    return `${reason}; ${earlier ? "the baseline does not give it either" : ASK_BASELINE}`;
  };
  return [
    { label: "Model", value: identifier("model") },
    {
      label: "State",
      value: !device && machine.isWholeBus && baseline ? "no longer on the bus" : null,
    },
    {
      label: "Slot",
      value: identifier("slot"),
      whyUnknown: isCaptured(machine)
        ? "the firmware names none; the bus id locates the part"
        : `the input does not give it; ${RUN_AS_ROOT}`,
    },
    { label: "Baseboard module", value: identifier("module") },
    { label: "Bus id", value: address, whyUnknown: reasonForGap(context, name, "bus_id") },
    {
      label: "Serial",
      value: (device ? null : unlessRedacted(machine, serialInLog)) ?? identifier("serial"),
      whyUnknown: isRedacted(machine) ? REDACTED : why("serial"),
    },
    { label: "Part number", value: identifier("partNumber"), whyUnknown: why("part_number") },
    {
      label: "Firmware",
      value: identifier("firmware"),
      whyUnknown: why(device?.gpu ? "vbios" : "firmware"),
    },
    { label: "PSID", value: identifier("psid") },
    { label: "UUID", value: identifier("uuid") },
    { label: "GUID", value: identifier("guid") },
    { label: "PCI ids", value: identifier("ids") },
    { label: "Driver", value: device?.driver ?? null },
  ];
}
