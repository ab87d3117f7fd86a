/**
 * Finds the installed copies of a vendor library. On a machine without any, this avoids starting
 * the probe process.
 */
import { libcFiles } from "../disk.ts";
import { variable } from "../environment.ts";

const FOLDERS = [
  "/usr/lib/x86_64-linux-gnu",
  "/usr/lib/aarch64-linux-gnu",
  "/usr/lib64",
  "/usr/lib",
  "/lib64",
  "/usr/lib/wsl/lib",
  "/usr/local/nvidia/lib64",
  "/run/opengl-driver/lib",
  // Google Kubernetes Engine, on the host and in a pod.
  "/home/kubernetes/bin/nvidia/lib64",
  "/opt/nvidia/lib64",
  // The GPU Operator's driver container.
  "/run/nvidia/driver/usr/lib/x86_64-linux-gnu",
  "/run/nvidia/driver/usr/lib/aarch64-linux-gnu",
  "/run/nvidia/driver/usr/lib64",
  "/usr/local/cuda/lib64",
];

export const NVML_NAMES = ["libnvidia-ml.so.1"];
export const CUDART_NAMES = ["libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"];
export const CUDA_DRIVER_NAMES = ["libcuda.so.1"];

export function onLibraryPath(names: readonly string[]): string[] {
  return inFolders(variable("LD_LIBRARY_PATH")?.split(":").filter(Boolean) ?? [], names);
}

/**
 * The candidates to load, best first: the bare name, which lets the dynamic loader choose as it
 * would for a job, and then the path of each copy.
 */
export function findLibrary(names: readonly string[]): string[] {
  const toolkit = variable("CUDA_HOME") ?? variable("CUDA_PATH");
  const folders = toolkit ? [`${toolkit}/lib64`, `${toolkit}/lib`, ...FOLDERS] : FOLDERS;
  const onLoaderPath = [...onLibraryPath(names), ...inLoaderCache(names)];
  const loadable = names.filter((name) => onLoaderPath.some((path) => path.endsWith(`/${name}`)));
  const copies = Map.groupBy(
    [...onLoaderPath, ...inFolders(folders, names)],
    (path) => Deno.realPathSync(path),
  );
  return [...loadable, ...copies.keys()];
}

function inFolders(folders: readonly string[], names: readonly string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => `${folder}/${name}`)).filter(isUsable);
}

let loaderCache: string | undefined;

/** `ld.so.cache` ends in a table of NUL-terminated paths, which is searched without parsing. */
function inLoaderCache(names: readonly string[]): string[] {
  const cache = loaderCache ??= readLoaderCache();
  return names.flatMap((name) => {
    const paths: string[] = [];
    for (let at = 0; (at = cache.indexOf(`/${name}\0`, at + 1)) >= 0;) {
      paths.push(cache.slice(cache.lastIndexOf("\0", at) + 1, at + 1) + name);
    }
    return paths;
  }).filter(isUsable);
}

function readLoaderCache(): string {
  try {
    return Deno.readTextFileSync("/etc/ld.so.cache");
  } catch {
    return "";
  }
}

function isUsable(path: string): boolean {
  return !/(^|\/)stubs\//.test(path) && libcFiles().exists(path);
}
