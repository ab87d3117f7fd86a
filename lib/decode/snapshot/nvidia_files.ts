/** What NVIDIA's kernel module says in `/proc`. It still answers when NVML does not match it. */
import { parseBusId } from "../../base/bus_id.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts, FunctionFacts } from "../../model/facts.ts";
import { Folder } from "../../snapshot/folder.ts";
import { NVIDIA_GPUS, type Snapshot, TOP } from "../../snapshot/snapshot.ts";
import { fieldsOf } from "./system.ts";

export function decodeNvidiaFiles(snapshot: Snapshot): Facts {
  const gpus = new Folder(snapshot, NVIDIA_GPUS);
  const functions = gpus.list().flatMap((name): FunctionFacts[] => {
    const busId = parseBusId(name);
    if (busId === null) return [];
    const field = fieldsOf(gpus.text(`${name}/information`));
    // Until the GPU is initialised, these are "Unknown" or runs of question marks.
    const known = (key: string) => /\?|^Unknown$/.test(field(key) ?? "") ? null : field(key);
    return [{
      busId,
      kind: "gpu",
      vendorId: VENDOR.nvidia,
      model: known("Model"),
      gpu: {
        uuid: known("GPU UUID"),
        vbios: known("Video BIOS")?.toUpperCase(),
        minor: parseCount(field("Device Minor")),
        memoryNode: parseCount(fieldsOf(gpus.text(`${name}/numa_status`))("Node")),
      },
    }];
  });
  const banner = new Folder(snapshot, TOP).text("proc/driver/nvidia/version") ?? "";
  const driverVersion = /\s(\d{3}\.\d+(?:\.\d+)?)\s/.exec(banner)?.[1];
  const openKernelModule = driverVersion ? banner.includes("Open Kernel Module") : null;
  return { sources: [], host: { driverVersion, openKernelModule }, functions };
}
