/** Decodes libcudart's answers: CUDA ordinals, compute capabilities and peer access. */
import { parseBusId } from "../../base/bus_id.ts";
import { present, range } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCapability } from "../../catalog/cuda_targets.ts";
import { cudaVersion } from "../../facts/host.ts";
import type { Facts, FunctionFacts } from "../../model/source_facts.ts";
import type { Source, SourceCause } from "../../model/machine.ts";
import { Answers } from "../../snapshot/answers.ts";
import { CUDA, CUDA_ATTRIBUTE, describeCudaStatus } from "../../snapshot/cuda_codes.ts";
import type { Probe } from "../../snapshot/snapshot.ts";
import { sourceIfUnfinished } from "./probe_source.ts";

const MAX_DEVICES = 128;

const CAUSES: Readonly<Record<number, readonly [SourceCause, fix: string]>> = {
  [CUDA.stubLibrary]: ["no-driver", "take the toolkit's stubs off LD_LIBRARY_PATH"],
  [CUDA.insufficientDriver]: ["no-driver", "install a driver, or give an older --cudart-lib"],
  [CUDA.noDevice]: ["no-device", "check CUDA_VISIBLE_DEVICES"],
  [CUDA.systemNotReady]: ["fabric", "start nvidia-fabricmanager"],
  [CUDA.driverMismatch]: ["mismatch", "reboot, or reload the nvidia modules"],
};

export function decodeCudart(probe: Probe): Facts {
  const cuda = new Answers(probe);
  const ordinals = range(Math.min(cuda.number("cudaGetDeviceCount") ?? 0, MAX_DEVICES));
  const busIds = ordinals.map((it) => parseBusId(cuda.text("cudaDeviceGetPCIBusId", it) ?? ""));
  const functions = busIds.flatMap((busId, ordinal): FunctionFacts[] => {
    if (busId === null) return [];
    const attribute = (id: number) => cuda.number("cudaDeviceGetAttribute", ordinal, id);
    const canAccess = (peer: number) => cuda.number("cudaDeviceCanAccessPeer", ordinal, peer);
    const peers = ordinals.filter((peer) => peer !== ordinal);
    const { capabilityMajor, capabilityMinor } = CUDA_ATTRIBUTE;
    return [{
      busId,
      kind: "gpu",
      vendorId: VENDOR.nvidia,
      gpu: {
        state: "ok",
        cudaOrdinal: ordinal,
        capability:
          parseCapability(`${attribute(capabilityMajor)}.${attribute(capabilityMinor)}`) || null,
        peerAccess: peers.some((peer) => canAccess(peer) === null)
          ? null
          : present(peers.filter(canAccess).map((peer) => busIds[peer])),
      },
    }];
  });
  return {
    sources: [
      sourceIfUnfinished("cudart", probe) ?? sourceForStatus(cuda.status("cudaGetDeviceCount")),
    ],
    host: { cudaVersion: cudaVersion(cuda.number("cudaDriverGetVersion")) },
    functions,
  };
}

function sourceForStatus(status: number | null): Source {
  if (status === CUDA.success) return { name: "cudart", status: "ok" };
  const [cause, fix] = CAUSES[status ?? -1] ?? [];
  const detail = describeCudaStatus(status ?? CUDA.symbolNotFound);
  return { name: "cudart", status: "error", ...cause && { cause, fix }, detail };
}
