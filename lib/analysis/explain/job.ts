/** Puts the processes of a log together into a job, and places each host on a machine. */
import type { BusId } from "../../base/bus_id.ts";
import { fullNames } from "../../base/host_list.ts";
import { minBy, present, unique } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { gpusOf, isGpu } from "../../model/devices.ts";
import type { JobLog } from "../../model/job_log.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { Hop, HopEnd, Membership, NcclProcess } from "../../model/nccl_log.ts";
import type { Topology } from "../topology.ts";

export interface Job {
  readonly log: JobLog;
  readonly hosts: readonly JobHost[];
  /** Every host's name in the log. */
  readonly hostNames: readonly string[];
  /** Maps every spelling of a host's name, in the log or in a machine, to one name. */
  readonly fullName: (name: string) => string;
  /** The number of ranks in its largest communicator. */
  readonly ranks: number | null;
  readonly nodes: number;
  /** When false, `nodes` and perhaps `ranks` are only as many as the log happens to show. */
  readonly isSizeStated: boolean;
  /** Whether it needs a network: several hosts that NVLink does not join. */
  readonly spansNodes: boolean;
}

export interface JobHost {
  readonly name: string;
  readonly processes: readonly NcclProcess[];
  readonly busIds: readonly BusId[];
  readonly hops: readonly PlacedHop[];
  /** The host's machine; `null` when no given machine has GPUs at the host's bus ids. */
  readonly wiring: Topology | null;
  readonly gpus: readonly GpuDevice[];
}

export interface PlacedHop extends Hop {
  readonly process: NcclProcess;
  /** Whether the log shows both ends on this host. */
  readonly isLocal: boolean;
  /** The GPUs at its ends, and the one that talks to the NIC, where the wiring is known. */
  readonly nearGpu?: GpuDevice;
  readonly farGpu?: GpuDevice;
  readonly nicGpu?: GpuDevice;
}

export interface NamedMachine {
  readonly name: string;
  readonly topology: Topology;
  /** False for the machine on which topo runs, and for a demo. */
  readonly isFromFile?: boolean;
}

export function jobOf(log: JobLog, machines: readonly NamedMachine[]): Job {
  const hostNames = unique(
    present([...log.processes, ...log.messages].map(({ host }) => host || null)),
  );
  const fullName = fullNames([...hostNames, ...machines.map(({ name }) => name)]);
  const byName = new Map(machines.map((it) => [fullName(it.name), it]));
  const hosts = [...Map.groupBy(log.processes, ({ host }) => host)]
    .sort(([a], [b]) => compareNames(a, b))
    .map(([name, processes]) => {
      const namesake = byName.get(fullName(name));
      return placeHost(name, processes, namesake ? [namesake] : machines);
    });
  const memberships = log.processes.flatMap((it) => [...it.memberships.values()]);
  const largest = minBy(memberships, ({ ranks, nodes }) => [-ranks, -(nodes ?? 0)]);
  const leastRanks = log.processes.reduce((most, it) => Math.max(most, it.highestRank + 1), 0);
  const ranks = largest?.ranks ?? (Math.max(leastRanks, log.listedRanks) || null);
  const namedHosts = hosts.filter(({ name }) => name !== "").length;
  const statedNodes = largest?.usesMnnvl ? undefined : largest?.nodes;
  const nodes = statedNodes ?? Math.max(1, Math.min(namedHosts, ranks ?? namedHosts));
  const usesNet = hosts.some(({ hops }) => hops.some(({ net, isLocal }) => net && !isLocal));
  const spansNodes = largest?.nodes === undefined ? nodes > 1 || usesNet : largest.nodes > 1;
  const isSizeStated = statedNodes !== undefined;
  return { log, hosts, hostNames, fullName, ranks, nodes, spansNodes, isSizeStated };
}

function placeHost(
  name: string,
  processes: readonly NcclProcess[],
  machines: readonly NamedMachine[],
): JobHost {
  const members = processes.flatMap((it) => [...it.memberships.values()]);
  const busIds = unique(present([
    ...members.map(({ busId }) => busId),
    ...processes.flatMap((it) => [...it.hops.values()].map(({ near }) => near.busId)),
  ]));
  const gpuAt = ({ machine }: Topology, busId: BusId | null | undefined) => {
    if (typeof busId !== "number") return undefined;
    // `nvidia-smi topo -m` has no bus ids, but lists the GPUs in the order of their bus ids.
    const gpus = gpusOf(machine);
    const device = gpus.length === busIds.length && gpus.every((it) => it.busId === null)
      ? gpus[busIds.filter((it) => it < busId).length]
      : machine.registry.at(busId);
    return device && isGpu(device) ? device : undefined;
  };
  const wiring = busIds.length === 0
    ? null
    : machines.find(({ topology }) => busIds.every((it) => gpuAt(topology, it)))?.topology ?? null;
  const byRank = Map.groupBy(members, ({ rank }) => rank);

  const hops = processes.flatMap((process) =>
    [...process.hops.values()].map((hop): PlacedHop => {
      const { near, far, nicUser, isLocal } = locateHop(hop, process, members, byRank);
      return {
        ...hop,
        process,
        isLocal,
        ...wiring && {
          nearGpu: gpuAt(wiring, near),
          farGpu: isLocal ? gpuAt(wiring, far) : undefined,
          nicGpu: gpuAt(wiring, nicUser),
        },
      };
    })
  );
  const gpus = wiring ? present(busIds.map((busId) => gpuAt(wiring, busId))) : [];
  return { name, processes, busIds, hops, wiring, gpus };
}

/**
 * The bus ids of a hop's two ends, and of the GPU that talks to the NIC. A hop's line names ranks
 * but no communicator, so a rank gets a bus id only when all the communicators that fit agree.
 */
function locateHop(
  hop: Hop,
  process: NcclProcess,
  hostMembers: readonly Membership[],
  membersByRank: ReadonlyMap<number, readonly Membership[]>,
) {
  const fitting = [...process.memberships.values()]
    .filter(({ rank, ranks }) => rank === hop.near.rank && ranks > hop.far.rank);
  const busIdOf = ({ rank, busId }: Pick<HopEnd, "rank"> & Partial<HopEnd>) => {
    const candidates = unique(fitting.flatMap((member) => {
      const peers = rank === member.rank
        ? [member]
        : membersByRank.get(rank)?.filter((it) => it.id === member.id && it.ranks === member.ranks);
      return peers?.length ? peers.map((peer) => peer.busId) : [undefined];
    }));
    const agreed = candidates.length === 1 ? candidates[0] : undefined;
    // The bus id that the line gives for the far end of a network hop may be on another host.
    return agreed ?? (hop.net && rank !== hop.near.rank ? null : busId);
  };
  const near = busIdOf(hop.near);
  const far = busIdOf(hop.far);
  // Masked host names merge many hosts into one, on which each bus id appears several times.
  const isMergedHost = fitting.some(({ id, busId, rank }) =>
    hostMembers.some((it) => it.id === id && it.busId === busId && it.rank !== rank)
  );
  const proxyRank = hop.net?.proxyRank ?? null;
  return {
    near,
    far,
    nicUser: proxyRank === null ? near : busIdOf({ rank: proxyRank }),
    isLocal: !hop.net || (typeof far === "number" && far !== near && !isMergedHost),
  };
}

/** The network that a process says it uses, or else that of its first connection over one. */
export function networkOf(process: NcclProcess): NcclProcess["network"] {
  const hop = [...process.hops.values()].find(({ net }) => net);
  return process.network ?? (hop?.net && { value: hop.net.name, line: hop.line });
}
