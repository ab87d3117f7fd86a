/** Reads the PCI functions: each one's class, then details only for those that matter. */
import { type BusId, formatBusId, isKernelBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { memoize } from "../base/lists.ts";
import { type DeviceKind, isUncore, kindOf, VENDOR } from "../base/pci_ids.ts";
import { parseHex } from "../base/units.ts";
import { acsControl, expressCapability, readsAllOnes } from "../snapshot/config_space.ts";
import { PCI_DEVICES, PCI_SLOTS, UNREAD } from "../snapshot/snapshot.ts";
import { placeOf } from "../snapshot/sysfs_path.ts";
import type { RecordedFolder, Recorder } from "./recorder.ts";

export interface FoundDevice {
  readonly folder: RecordedFolder;
  readonly kind: DeviceKind;
  readonly vendor: number | null;
  readonly awake: boolean;
}

/** The six BARs are the first six lines of `resource`. */
const BARS_LENGTH = 6 * 57;

/** Vital product data comes over a slow serial interface; the fields that matter are early. */
const VPD_LENGTH = 1024;

/** No real function has more interfaces or ports than this. */
const MAX_CHILDREN = 32;

export function capturePci(recorder: Recorder): FoundDevice[] {
  const listing = recorder.folder(PCI_DEVICES);
  const names = listing.list();
  enforce("PCI functions", names.length);
  const visible = new Set(names);
  const devices: FoundDevice[] = [];
  /** Each with whether a device below it is awake, in which case so is the bridge. */
  const bridges = new Map<BusId, boolean>();
  const unread: string[] = [];
  let uncore = "";

  for (const name of names) {
    if (name.slice(0, -1) === uncore) {
      unread.push(name);
      continue;
    }
    if (!isKernelBusId(name)) continue;
    const folder = recorder.folder(`${PCI_DEVICES}/${name}`);
    const classCode = parseHex(folder.text("class"));
    if (classCode === null) continue;
    const id = memoize((which: string) => parseHex(folder.text(which)));
    if (isUncore(classCode >>> 8, () => id("vendor"))) uncore = name.slice(0, -1);
    const kind = kindOf(classCode >>> 8, id);
    if (kind === null) continue;
    if (visible.has(folder.link("physfn")?.split("/").at(-1) ?? "")) continue;

    enforce("listed devices", devices.length + 1);
    id("device");
    const device = captureDevice(folder, kind, id("vendor"));
    devices.push(device);
    for (const bridge of placeOf(folder.link("."))?.bridges ?? []) {
      bridges.set(bridge, bridges.get(bridge) || device.awake);
    }
  }
  listing.keep(UNREAD, { list: unread });
  bridges.forEach((isBusy, id) => {
    const folder = recorder.folder(`${PCI_DEVICES}/${formatBusId(id)}`);
    captureBridge(folder, isBusy || isAwake(folder));
  });
  captureSwitchManagement(devices);

  const slots = recorder.folder(PCI_SLOTS);
  for (const slot of slots.list()) slots.text(`${slot}/address`);
  return devices;
}

function captureDevice(folder: RecordedFolder, kind: DeviceKind, vendor: number | null) {
  folder.link("driver");
  folder.text("numa_node");
  if (folder.text("local_cpulist") === null) folder.text("local_cpus");
  const awake = isAwake(folder);
  captureLink(folder, awake, kind === "gpu" ? readsAllOnes : null);

  if (kind === "gpu" || kind === "accelerator") {
    folder.texts("subsystem_vendor", "subsystem_device");
    folder.text("resource", BARS_LENGTH);
    if (folder.link("iommu_group") !== null) folder.text("iommu_group/type");
    if (kind === "accelerator") folder.list("accel");
  } else if (kind === "nvme") {
    for (const name of folder.list("nvme").slice(0, 1)) folder.text(`nvme/${name}/model`);
  } else if (kind === "nic") {
    captureNic(folder, vendor, awake);
  }
  return { folder, kind, vendor, awake };
}

function captureBridge(folder: RecordedFolder, awake: boolean): void {
  let isDownstream = false;
  captureLink(folder, awake, (read) => {
    const express = expressCapability(read);
    isDownstream = express?.port === "downstream";
    if (express && express.port !== "upstream") acsControl(read);
  });
  folder.text("device");
  // A switch's subsystem ids tell the levels of one Broadcom chip from two chips.
  if (parseHex(folder.text("vendor")) === VENDOR.broadcom && !isDownstream) {
    folder.texts("subsystem_vendor", "subsystem_device");
  }
}

type Walk = Parameters<RecordedFolder["bytes"]>[1];

function isAwake(folder: RecordedFolder): boolean {
  return !folder.text("power/runtime_status")?.startsWith("suspend");
}

/** Of a function that is not awake, nothing is read that would wake it. */
function captureLink(folder: RecordedFolder, awake: boolean, walk: Walk | null): void {
  if (folder.text("aer_dev_correctable") !== null) {
    folder.texts("aer_dev_nonfatal", "aer_dev_fatal");
  }
  const hasLinkFiles = folder.text("max_link_speed") !== null;
  if (!awake) return;
  folder.text("max_link_width");
  captureCurrentLink(folder);
  if (walk || !hasLinkFiles) {
    folder.bytes("config", (read) => {
      walk?.(read);
      // Kernels before 4.13 have no link files.
      if (!hasLinkFiles) expressCapability(read);
    });
  }
}

export function captureCurrentLink(folder: RecordedFolder): void {
  folder.texts("current_link_speed", "current_link_width");
}

function captureNic(folder: RecordedFolder, vendor: number | null, awake: boolean): void {
  const few = (name: string, wanted?: RegExp) => folder.list(name, wanted).slice(0, MAX_CHILDREN);
  const virtio = vendor === VENDOR.virtio ? few("./", /^virtio\d+$/) : [];
  for (const net of ["net", ...virtio.map((name) => `${name}/net`)]) {
    for (const name of few(net)) {
      if (awake) folder.text(`${net}/${name}/speed`);
      folder.link(`${net}/${name}/master`);
    }
  }
  for (const name of few("infiniband")) {
    folder.text(`infiniband/${name}/fw_ver`);
    for (const port of few(`infiniband/${name}/ports`)) {
      const path = `infiniband/${name}/ports/${port}`;
      folder.texts(`${path}/state`, `${path}/rate`, `${path}/link_layer`);
    }
  }
}

/** An HGX B200 manages its NVSwitches through ConnectX functions, which only their VPD gives away. */
function captureSwitchManagement(devices: readonly FoundDevice[]): void {
  const hasGpu = devices.some(({ kind, vendor }) => kind === "gpu" && vendor === VENDOR.nvidia);
  if (!hasGpu || devices.some(({ kind }) => kind === "nvswitch")) return;
  for (const { folder, kind, vendor, awake } of devices) {
    if (kind === "nic" && vendor === VENDOR.mellanox && awake) folder.text("vpd", VPD_LENGTH);
  }
}
