/** Puts the processes of a log together into a job, and places each host on a machine. */
import type { BusId } from "../../base/bus_id.ts";
import { fullNames } from "../../base/host_list.ts";
import { minBy, present, unique } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { gpusOf, isGpu } from "../../model/devices.ts";
import type { JobLog } from "../../model/job_log.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { Hop, HopEnd, NcclProcess } from "../../model/nccl_log.ts";
import type { Topology } from "../topology.ts";

export interface Job {
  readonly log: JobLog;
  readonly hosts: readonly JobHost[];
  /** Every host's name in the log. */
  readonly hostNames: readonly string[];
  /** Gives one name for all those by which the log and the machines call a host. */
  readonly fullName: (name: string) => string;
  /** Of its largest communicator. */
  readonly ranks: number | null;
  readonly nodes: number;
  /** Otherwise the nodes, and perhaps the ranks, are only as many as the log happens to show. */
  readonly isSizeStated: boolean;
  /** Whether it needs a network: several hosts that NVLink does not join. */
  readonly spansNodes: boolean;
}

export interface JobHost {
  readonly name: string;
  readonly processes: readonly NcclProcess[];
  readonly busIds: readonly BusId[];
  readonly hops: readonly PlacedHop[];
  /** `null` when no machine that was given has its GPUs at those bus ids. */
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
  /** Otherwise it is only the machine on which topo runs, or a demo. */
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
      const own = byName.get(fullName(name));
      return placeHost(name, processes, own ? [own] : machines);
    });
  const memberships = log.processes.flatMap((it) => [...it.memberships.values()]);
  const largest = minBy(memberships, ({ ranks, nodes }) => [-ranks, -(nodes ?? 0)]);
  const leastRanks = log.processes.reduce((most, it) => Math.max(most, it.highestRank + 1), 0);
  const ranks = largest?.ranks ?? (Math.max(leastRanks, log.listedRanks) || null);
  const named = hosts.filter(({ name }) => name !== "").length;
  const stated = largest?.usesMnnvl ? undefined : largest?.nodes;
  const nodes = stated ?? Math.max(1, Math.min(named, ranks ?? named));
  const usesNet = hosts.some(({ hops }) => hops.some(({ net, isLocal }) => net && !isLocal));
  const spansNodes = largest?.nodes === undefined ? nodes > 1 || usesNet : largest.nodes > 1;
  const isSizeStated = stated !== undefined;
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
    // A matrix has no bus ids, and lists the GPUs in their order.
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
      // A hop names no communicator, so it is placed only where all that fit it agree.
      const fitting = [...process.memberships.values()].filter((it) =>
        it.rank === hop.near.rank && it.ranks > hop.far.rank
      );
      const busIdOf = ({ rank, busId }: Pick<HopEnd, "rank"> & Partial<HopEnd>) => {
        const found = unique(fitting.flatMap((own) => {
          const peers = rank === own.rank
            ? [own]
            : byRank.get(rank)?.filter(({ id, ranks }) => id === own.id && ranks === own.ranks);
          return peers?.length ? peers.map((peer) => peer.busId) : [undefined];
        }));
        return (found.length === 1 ? found[0] : undefined) ??
          (hop.net && rank !== hop.near.rank ? null : busId);
      };
      const [near, far] = [busIdOf(hop.near), busIdOf(hop.far)];
      // Masked host names make many hosts one, on which each bus id comes several times.
      const isShared = fitting.some((own) =>
        members.some((it) => it.id === own.id && it.busId === own.busId && it.rank !== own.rank)
      );
      const isLocal = !hop.net || (typeof far === "number" && far !== near && !isShared);
      const proxy = hop.net?.proxyRank ?? null;
      return {
        ...hop,
        process,
        isLocal,
        ...wiring && {
          nearGpu: gpuAt(wiring, near),
          farGpu: isLocal ? gpuAt(wiring, far) : undefined,
          nicGpu: gpuAt(wiring, proxy === null ? near : busIdOf({ rank: proxy })),
        },
      };
    })
  );
  const gpus = wiring ? present(busIds.map((busId) => gpuAt(wiring, busId))) : [];
  return { name, processes, busIds, hops, wiring, gpus };
}

/** What a process sends over: by its own word, else by its hops. */
export function networkOf(process: NcclProcess): NcclProcess["network"] {
  const hop = [...process.hops.values()].find(({ net }) => net);
  return process.network ?? (hop?.net && { value: hop.net.name, line: hop.line });
}
