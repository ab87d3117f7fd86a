/** Reads the details of the listed PCI functions, and of the bridges above them. */
import { type BusId, formatBusId } from "../base/bus_id.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { parseHex } from "../base/units.ts";
import { acsControl, expressCapability, readsAllOnes } from "../snapshot/config_space.ts";
import { PCI_DEVICES, PCI_SLOTS } from "../snapshot/snapshot.ts";
import { placeOf } from "../snapshot/sysfs_path.ts";
import { captureAmdGpu } from "./amd_gpu.ts";
import { type ClassifiedFunction, classify } from "./classify.ts";
import { captureNic } from "./nic.ts";
import type { RecordedFolder, Recorder } from "./recorder.ts";

export type FoundDevice = ClassifiedFunction & { readonly awake: boolean };

/** The six BARs are the first six lines of `resource`, of 57 bytes each. */
const BARS_LENGTH = 6 * 57;

export function capturePci(recorder: Recorder, withHealth: boolean): FoundDevice[] {
  const devices = classify(recorder).map((device) => captureDevice(device, withHealth));
  /** For each bridge, whether a device below it is awake. If so, the bridge is awake too. */
  const bridges = new Map<BusId, boolean>();
  for (const { folder, awake } of devices) {
    for (const id of placeOf(folder.link("."))?.bridges ?? []) {
      bridges.set(id, bridges.get(id) || awake);
    }
  }
  bridges.forEach((hasAwakeDevice, id) => {
    const folder = recorder.folder(`${PCI_DEVICES}/${formatBusId(id)}`);
    captureBridge(folder, hasAwakeDevice || isAwake(folder));
  });

  const slots = recorder.folder(PCI_SLOTS);
  for (const slot of slots.list()) slots.text(`${slot}/address`);
  return devices;
}

function captureDevice(device: ClassifiedFunction, withHealth: boolean): FoundDevice {
  const { folder, kind, vendor } = device;
  folder.link("driver");
  folder.text("numa_node");
  if (folder.text("local_cpulist") === null) folder.text("local_cpus");
  const awake = isAwake(folder);
  captureErrors(folder);
  // Kernels before 4.13 have no link files.
  const hasLinkFiles = folder.text("max_link_speed") !== null;
  if (awake) captureLinkFiles(folder);
  if (awake && !hasLinkFiles) folder.bytes("config", expressCapability);
  else if (awake && kind === "gpu") folder.bytes("config", readsAllOnes);

  if (kind === "gpu" || kind === "accelerator") {
    folder.texts("subsystem_vendor", "subsystem_device");
    folder.text("resource", BARS_LENGTH);
    if (folder.link("iommu_group") !== null) folder.text("iommu_group/type");
    if (kind === "accelerator") folder.list("accel");
    if (vendor === VENDOR.amd && awake && withHealth) captureAmdGpu(folder);
  } else if (kind === "nvme") {
    const [controller] = folder.list("nvme");
    if (controller !== undefined) folder.text(`nvme/${controller}/model`);
  } else if (kind === "nic") {
    captureNic(device, awake, withHealth);
  }
  return { folder, kind, vendor, awake };
}

function captureBridge(folder: RecordedFolder, awake: boolean): void {
  captureErrors(folder);
  folder.text("aer_rootport_total_err_fatal");
  // The kernel derives this from a register that is not read below.
  folder.text("max_link_speed");
  const express = !awake ? null : folder.bytes("config", (read) => {
    const capability = expressCapability(read);
    if (capability && capability.port !== "upstream") acsControl(read);
    return capability;
  });
  // Without root, and in dumps, config space cannot be read. These files have the same values.
  const vendor = express?.vendorId ?? parseHex(folder.text("vendor"));
  if (!express) folder.text("device");
  if (!express && awake) captureLinkFiles(folder);
  // The subsystem ids distinguish two levels of one Broadcom switch from two separate switches.
  if (vendor === VENDOR.broadcom && express?.port !== "downstream") {
    folder.texts("subsystem_vendor", "subsystem_device");
  }
}

/** Callers use this to avoid the reads that would wake a suspended function. */
function isAwake(folder: RecordedFolder): boolean {
  return !folder.text("power/runtime_status")?.startsWith("suspend");
}

function captureErrors(folder: RecordedFolder): void {
  if (folder.text("aer_dev_correctable") !== null) {
    folder.texts("aer_dev_nonfatal", "aer_dev_fatal");
  }
}

/** Each of these reads wakes the function. */
function captureLinkFiles(folder: RecordedFolder): void {
  folder.text("max_link_width");
  captureCurrentLink(folder);
}

export function captureCurrentLink(folder: RecordedFolder): void {
  folder.texts("current_link_speed", "current_link_width");
}
