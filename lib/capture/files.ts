/** Reads a machine's files in two rounds: while the driver is being queried, and afterwards. */
import type { DeviceKind } from "../base/pci_ids.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { type Depth, includesHealth } from "./depth.ts";
import { captureFabricLog } from "./read_fabric_log.ts";
import { captureKernelLog } from "./read_kmsg.ts";
import { captureCurrentLink, capturePci } from "./pci.ts";
import { Recorder } from "./recorder.ts";
import * as system from "./system.ts";
import type { Tree } from "./tree.ts";
import { captureVpd } from "./vpd.ts";

export type FileRequest = FirstRound | SecondRound;

interface FirstRound {
  readonly round: "first";
  readonly depth: Depth;
}

/** The reads that depend on what NVML answered. */
interface SecondRound {
  readonly round: "second";
  /** The folders of the GPUs whose current link is to be read again. */
  readonly links: readonly string[];
  /** Whether to read the driver's files in `/proc/driver/nvidia/gpus`. */
  readonly nvidiaFiles: boolean;
  /** Whether to look for a Fabric Manager process. */
  readonly fabricManager: boolean;
}

export interface FilesRead {
  readonly files: Snapshot["files"];
  /** The listed devices, after the first round. */
  readonly devices: readonly { path: string; kind: DeviceKind; awake: boolean }[];
}

export function readFiles(tree: Tree, request: FileRequest): FilesRead {
  const recorder = new Recorder(tree);
  if (request.round === "second") {
    for (const path of request.links) captureCurrentLink(recorder.folder(path));
    if (request.nvidiaFiles) system.captureNvidiaFiles(recorder);
    if (request.fabricManager) system.captureFabricManager(recorder);
    return { files: recorder.files, devices: [] };
  }
  system.captureHost(recorder);
  system.captureNuma(recorder);
  system.captureCpus(recorder);
  system.captureKfd(recorder);
  const withHealth = includesHealth(request.depth);
  if (withHealth) {
    captureKernelLog(recorder);
    captureFabricLog(recorder);
  }
  const devices = capturePci(recorder, withHealth);
  captureVpd(devices, request.depth === "all");
  return {
    files: recorder.files,
    devices: devices.map(({ folder: { path }, kind, awake }) => ({ path, kind, awake })),
  };
}
