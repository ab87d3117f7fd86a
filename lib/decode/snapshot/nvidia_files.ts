/** Decodes the files of NVIDIA's kernel module in `/proc`, which work even when NVML does not. */
import { type BusId, parseBusId } from "../../base/bus_id.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts, FunctionFacts } from "../../model/source_facts.ts";
import { folderIn } from "../../snapshot/folder.ts";
import { NVIDIA_GPUS, type Snapshot, TOP } from "../../snapshot/snapshot.ts";
import { fieldsOf } from "./system.ts";

export function decodeNvidiaFiles(snapshot: Snapshot): Facts {
  const gpus = folderIn(snapshot, NVIDIA_GPUS);
  const functions = gpus.list().flatMap((name): FunctionFacts[] => {
    const busId = parseBusId(name);
    if (busId === null) return [];
    const facts = decodeInformation(busId, gpus.text(`${name}/information`));
    const memoryNode = parseCount(fieldsOf(gpus.text(`${name}/numa_status`))("Node"));
    return [{ ...facts, gpu: { ...facts.gpu, memoryNode } }];
  });
  const banner = folderIn(snapshot, TOP).text("proc/driver/nvidia/version") ?? "";
  return { sources: [], host: decodeBanner(banner), functions };
}

export function decodeInformation(busId: BusId, text: string | null): FunctionFacts {
  const field = fieldsOf(text);
  // Until the GPU is initialised, these are "Unknown" or runs of question marks.
  const known = (key: string) => /\?|^Unknown$/.test(field(key) ?? "") ? null : field(key);
  return {
    busId,
    kind: "gpu",
    vendorId: VENDOR.nvidia,
    model: known("Model"),
    gpu: {
      uuid: known("GPU UUID"),
      vbios: known("Video BIOS")?.toUpperCase(),
      minor: parseCount(field("Device Minor")),
    },
  };
}

export function decodeBanner(banner: string): Facts["host"] {
  const driverVersion = /\s(\d{3}\.\d+(?:\.\d+)?)\s/.exec(banner)?.[1];
  return {
    driverVersion,
    openKernelModule: driverVersion ? banner.includes("Open Kernel Module") : null,
  };
}
