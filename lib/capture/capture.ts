/** Takes a snapshot. The files are read while another process queries the vendor libraries. */
import { VERSION } from "../base/version.ts";
import { FABRIC_COMPLETED, FABRIC_UNSUPPORTED } from "../snapshot/nvml_codes.ts";
import {
  PCI_DEVICES,
  type Probe,
  SKIPPED,
  type Snapshot,
  SNAPSHOT_VERSION,
} from "../snapshot/snapshot.ts";
import { type Depth, includesHealth } from "./depth.ts";
import { type FileRequest, type FilesRead, readFiles } from "./files.ts";
import type { Tree } from "./tree.ts";

export interface Probes {
  readonly nvml: Probe;
  readonly cudart: Probe;
}

/** Returns `null` when the time limit is reached. */
export type FileReader = (request: FileRequest) => FilesRead | Promise<FilesRead | null>;

const TIMED_OUT: FilesRead = {
  files: { [PCI_DEVICES]: { ".": { error: "timed out" } } },
  devices: [],
};

/** Captures a machine whose driver is, or may be, running. */
export async function captureRunning(
  read: FileReader,
  pendingProbes: Promise<Probes>,
  depth: Depth = "all",
): Promise<Snapshot> {
  const first = await read({ round: "first", depth }) ?? TIMED_OUT;
  const probes = await pendingProbes;
  const { outcome } = probes.nvml;

  // NVML can wake a GPU. Its link is read again, to match the power state that NVML reported.
  const awakeGpus = first.devices.filter(({ kind, awake }) => kind === "gpu" && awake);
  const links = outcome === "finished" ? awakeGpus.map(({ path }) => path) : [];

  const mayBeStuck = outcome === "timeout" || outcome === "crashed" || outcome === "skipped";
  const nvidiaFiles = !mayBeStuck && !openedEveryGpu(probes.nvml);

  const fabricManager = includesHealth(depth) && isFabricInDoubt(probes.nvml, first.devices);

  const second = await read({
    round: "second",
    links,
    nvidiaFiles,
    fabricManager,
  });
  return snapshotOf(first, second, probes);
}

/** Captures a copy of another machine's files. */
export function captureDump(tree: Tree): Snapshot {
  return snapshotOf(
    readFiles(tree, { round: "first", depth: "all" }),
    readFiles(tree, { round: "second", links: [], nvidiaFiles: true, fabricManager: false }),
    { nvml: SKIPPED, cudart: SKIPPED },
  );
}

/**
 * Whether a GPU's registration with the fabric is unfinished, or there are NVSwitches and no GPU
 * reports a finished one.
 */
function isFabricInDoubt({ calls }: Probe, devices: FilesRead["devices"]): boolean {
  const states = calls.filter(([name, , status]) => name.includes("Fabric") && status === 0)
    .map(([, , , [state]]) => state);
  if (states.some((state) => state !== FABRIC_UNSUPPORTED && state !== FABRIC_COMPLETED)) {
    return true;
  }
  return !states.includes(FABRIC_COMPLETED) && devices.some(({ kind }) => kind === "nvswitch");
}

function openedEveryGpu({ calls }: Probe): boolean {
  const handles = calls.filter(([name]) => name === "nvmlDeviceGetHandleByIndex_v2");
  return handles.length > 0 && handles.every(([, , status]) => status === 0);
}

function snapshotOf(first: FilesRead, second: FilesRead | null, probes: Probes): Snapshot {
  const files = { ...first.files };
  for (const [path, entries] of Object.entries(second?.files ?? {})) {
    files[path] = { ...files[path], ...entries };
  }
  return {
    schema_version: 1,
    snapshot_version: SNAPSHOT_VERSION,
    topo_version: VERSION,
    files,
    ...probes,
  };
}
