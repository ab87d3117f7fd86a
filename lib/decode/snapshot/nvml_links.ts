/**
 * Decodes the bus ids, NVLinks and peer access of NVML's GPUs. Healthy nodes of one model give the
 * same answers to these calls, so the result is cached between snapshots.
 */
import { type BusId, parseBusId } from "../../base/bus_id.ts";
import { memoize, present, range } from "../../base/lists.ts";
import type { Ref } from "../../model/source_facts.ts";
import type { Nvlink } from "../../model/machine.ts";
import { Answers } from "../../snapshot/answers.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import { NVML, P2P_KINDS, P2P_STATUS } from "../../snapshot/nvml_codes.ts";
import type { Call, Probe } from "../../snapshot/snapshot.ts";
import { decodeNvlink, NVLINK_CALLS } from "./nvml_nvlink.ts";

const MAX_GPUS = 1024;

const CALLS = [
  "nvmlDeviceGetCount_v2",
  "nvmlDeviceGetPciInfo_v3",
  "nvmlDeviceGetP2PStatus",
  ...NVLINK_CALLS,
] as const;

type LinkAnswers = Answers<typeof CALLS[number]>;

const CALL_NAMES = new Set<string>(CALLS);

export interface GpuLinks {
  readonly nvlink: Nvlink<Ref> | null;
  readonly peerAccess: readonly BusId[] | null;
}

interface Links {
  /** By NVML's index. */
  readonly busIds: readonly (BusId | null)[];
  readonly linksOf: (index: number) => GpuLinks;
}

export function decodeLinks({ calls }: Probe, cache: SnapshotCache): Links {
  return cache.decodeCalls(calls.filter(([name]) => CALL_NAMES.has(name)), linksIn);
}

function linksIn(calls: readonly Call[]): Links {
  const nvml: LinkAnswers = new Answers({ calls });
  const busIds = range(Math.min(nvml.number("nvmlDeviceGetCount_v2") ?? 0, MAX_GPUS))
    .map((index) => parseBusId(nvml.text("nvmlDeviceGetPciInfo_v3", index) ?? ""));
  const linksOf = memoize((index: number) => (
    { nvlink: decodeNvlink(nvml, index, busIds), peerAccess: peersOf(nvml, index, busIds) }
  ));
  return { busIds, linksOf };
}

/**
 * The GPUs that this one can access. `null` when any answer is unclear. Lost and hung GPUs are
 * skipped.
 */
function peersOf(
  nvml: LinkAnswers,
  index: number,
  busIds: readonly (BusId | null)[],
): BusId[] | null {
  const answers = present(busIds.map((busId, peer) => {
    const [a, b] = [Math.min(index, peer), Math.max(index, peer)];
    const status = nvml.status("nvmlDeviceGetP2PStatus", a, b, 0);
    if (busId === null || status === null || status === NVML.gpuIsLost) return null;
    const results = P2P_KINDS.map((kind) => nvml.number("nvmlDeviceGetP2PStatus", a, b, kind));
    return { busId, results };
  }));
  const isClear = answers.every(({ results }) =>
    !results.includes(null) && !results.includes(P2P_STATUS.unknown)
  );
  if (answers.length === 0 || !isClear) return null;
  return answers.filter(({ results }) => results.every((it) => it === P2P_STATUS.ok))
    .map(({ busId }) => busId);
}
