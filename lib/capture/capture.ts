/** Takes a snapshot: the files, while the vendor libraries answer in another process. */
import { VERSION } from "../base/version.ts";
import { FABRIC_COMPLETED } from "../snapshot/nvml_codes.ts";
import { type Probe, SKIPPED, type Snapshot, SNAPSHOT_VERSION } from "../snapshot/snapshot.ts";
import { captureCurrentLink, capturePci } from "./pci.ts";
import { Recorder } from "./recorder.ts";
import * as system from "./system.ts";
import type { Tree } from "./tree.ts";

export interface Probes {
  readonly nvml: Probe;
  readonly cudart: Probe;
}

/** Captures a machine whose driver is, or may be, running. */
export async function captureRunning(tree: Tree, pending: Promise<Probes>): Promise<Snapshot> {
  const recorder = new Recorder(tree);
  const devices = captureFiles(recorder);
  const probes = await pending;
  const { outcome, calls } = probes.nvml;

  // NVML can wake a GPU. Its link is read again, so that it belongs with the power state seen.
  if (outcome === "finished") {
    for (const { folder, kind, awake } of devices) {
      if (kind === "gpu" && awake) captureCurrentLink(folder);
    }
  }
  const mayBeStuck = outcome === "timeout" || outcome === "crashed" || outcome === "skipped";
  if (!mayBeStuck && !knowsEveryGpu(probes.nvml)) system.captureNvidiaFiles(recorder);

  const states = calls.filter(([name, , status]) => name.includes("Fabric") && status === 0)
    .map(([, , , [state]]) => state);
  const inDoubt = states.some((state) => state !== 0 && state !== FABRIC_COMPLETED) ||
    (!states.includes(FABRIC_COMPLETED) && devices.some(({ kind }) => kind === "nvswitch"));
  if (inDoubt) system.captureFabricManager(recorder);
  return snapshotOf(recorder, probes);
}

/** Captures a copy of another machine's files. */
export function captureDump(tree: Tree): Snapshot {
  const recorder = new Recorder(tree);
  captureFiles(recorder);
  system.captureNvidiaFiles(recorder);
  return snapshotOf(recorder, { nvml: SKIPPED, cudart: SKIPPED });
}

function knowsEveryGpu({ calls }: Probe): boolean {
  const handles = calls.filter(([name]) => name === "nvmlDeviceGetHandleByIndex_v2");
  return handles.length > 0 && handles.every(([, , status]) => status === 0);
}

function captureFiles(recorder: Recorder) {
  system.captureHost(recorder);
  system.captureNuma(recorder);
  system.captureCpus(recorder);
  system.captureKfd(recorder);
  return capturePci(recorder);
}

function snapshotOf({ files }: Recorder, probes: Probes): Snapshot {
  return {
    schema_version: 1,
    snapshot_version: SNAPSHOT_VERSION,
    topo_version: VERSION,
    files,
    ...probes,
  };
}
