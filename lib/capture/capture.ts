/** Takes a snapshot: the files, while the vendor libraries answer in another process. */
import { VERSION } from "../base/version.ts";
import { FABRIC_COMPLETED } from "../snapshot/nvml_codes.ts";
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

/** Gives `null` when the time ran out. */
export type FileReader = (request: FileRequest) => FilesRead | Promise<FilesRead | null>;

const TIMED_OUT: FilesRead = {
  files: { [PCI_DEVICES]: { ".": { error: "timed out" } } },
  devices: [],
};

/** Captures a machine whose driver is, or may be, running. */
export async function captureRunning(
  read: FileReader,
  pending: Promise<Probes>,
  depth: Depth = "all",
): Promise<Snapshot> {
  const first = await read({ round: "first", depth }) ?? TIMED_OUT;
  const probes = await pending;
  const { outcome, calls } = probes.nvml;

  // NVML can wake a GPU. Its link is read again, so that it belongs with the power state seen.
  const awakeGpus = first.devices.filter(({ kind, awake }) => kind === "gpu" && awake);
  const links = outcome === "finished" ? awakeGpus.map(({ path }) => path) : [];

  const mayBeStuck = outcome === "timeout" || outcome === "crashed" || outcome === "skipped";
  const nvidiaFiles = !mayBeStuck && !knowsEveryGpu(probes.nvml);

  const states = calls.filter(([name, , status]) => name.includes("Fabric") && status === 0)
    .map(([, , , [state]]) => state);
  const fabricManager = states.some((state) => state !== 0 && state !== FABRIC_COMPLETED) ||
    (!states.includes(FABRIC_COMPLETED) && first.devices.some(({ kind }) => kind === "nvswitch"));

  const second = await read({
    round: "second",
    links,
    nvidiaFiles,
    fabricManager: fabricManager && includesHealth(depth),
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

function knowsEveryGpu({ calls }: Probe): boolean {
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
