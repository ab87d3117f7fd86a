/** What slows a job inside a node or an NVLink domain: no P2P, and the wrong CPUs. */
import { pairs, present } from "../../base/lists.ts";
import { SHOWN_IN_INFO } from "../../catalog/nccl_warnings.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { blameSetting, type Cause, LOCAL_ONLY, ON, settingsOn, signOn } from "./cause.ts";
import type { Job, JobHost } from "./job.ts";

const P2P_DISABLING_VALUES = { P2P_DISABLE: ON, P2P_LEVEL: LOCAL_ONLY };

export function causesInsideNodes(job: Job): Cause[] {
  return [
    ...job.hosts.flatMap((host) => present([noP2p(host), noNvls(host), foreignCpus(host)])),
    ...unusedNvlinkDomain(job),
  ];
}

/** The link that P2P would use between two GPUs; `null` where NCCL does without it by design. */
function fastLink({ route }: Topology, a: GpuDevice, b: GpuDevice): string | null {
  const { gpuLink, pcieClass, peerAccess } = route(a, b);
  if (gpuLink) return gpuLink.kind === "xgmi" ? "xGMI" : "NVLink";
  return peerAccess && /PIX|PXB/.test(pcieClass ?? "") ? "a PCIe switch" : null;
}

function noP2p(host: JobHost): Cause | null {
  const { wiring, processes } = host;
  const hardwareSign = signOn(host, "no-p2p-on-nvlink");
  if (hardwareSign) return noP2pOnNvlink(host, hardwareSign);

  const hopsWithoutP2p = host.hops.filter(({ transport, isLocal }) =>
    isLocal && transport !== "P2P"
  );
  const sharesHost = processes.some(({ memberships }) =>
    [...memberships.values()].some(({ localRanks, ranks }) =>
      localRanks === undefined ? ranks > 1 && host.busIds.length > 1 : localRanks > 1
    )
  );
  const isTurnedOff = sharesHost && settingsOn(host, P2P_DISABLING_VALUES).length > 0;
  const refused = signOn(host, "no-p2p");
  if (hopsWithoutP2p.length === 0 && !isTurnedOff && !refused) return null;

  const placed = hopsWithoutP2p.flatMap((hop) =>
    hop.nearGpu && hop.farGpu ? [{ hop, a: hop.nearGpu, b: hop.farGpu }] : []
  );
  const gpuPairs = placed.length > 0
    ? placed
    : pairs(host.gpus).map(([a, b]) => ({ hop: hopsWithoutP2p[0], a, b }));
  const linkedPair = wiring && gpuPairs.find(({ a, b }) => fastLink(wiring, a, b));
  const showsLinks = wiring && host.gpus.every(({ gpu }) => gpu.nvlink || gpu.xgmi);
  if (showsLinks && gpuPairs.length > 0 && !linkedPair) return null;
  // When the hop's ends are unknown, it may be between two GPUs that have no such link.
  const isProved = linkedPair && (placed.length > 0 || isTurnedOff ||
    gpuPairs.every(({ a, b }) => fastLink(wiring, a, b)));

  const hop = linkedPair?.hop ?? hopsWithoutP2p[0];
  const medium = hop?.net ? "the network" : "shared memory (SHM)";
  const message = isProved
    ? `${linkedPair.a.name} and ${linkedPair.b.name} talk through ${medium}, although ` +
      `${fastLink(wiring, linkedPair.a, linkedPair.b)} joins them`
    : `${
      refused ? "the driver allows no P2P, and " : ""
    }the GPUs of a host talk through ${medium}, ` +
      "which is slow if they have NVLink or share a PCIe switch";
  return blameSetting({ ...P2P_DISABLING_VALUES, ...hop?.net && { SHM_DISABLE: ON } }, {
    check: "nccl-p2p",
    status: isProved ? "fail" : "warn",
    key: medium,
    message,
    fix: hop?.net
      ? "run a host's ranks in one container, or share NCCL_HOSTID and /dev/shm among them"
      : "let each rank see all the GPUs of its host; `topo matrix --by p2p` shows peer access",
    host,
    devices: isProved ? [linkedPair.a, linkedPair.b] : [],
    lines: [refused, hop?.line],
  });
}

function noP2pOnNvlink(host: JobHost, line: Cause["lines"][number]): Cause {
  return {
    ...SHOWN_IN_INFO.noP2p,
    status: "fail",
    message: "the driver allows no P2P between GPUs that NVLink joins",
    action: "reboot",
    origin: "machine",
    host,
    lines: [line],
  };
}

function noNvls(host: JobHost): Cause | undefined {
  const line = signOn(host, "no-nvls");
  return line && {
    check: "nccl-p2p",
    status: "warn",
    message: "the NVSwitches refused NVLS, and the job carries on without it",
    origin: "machine",
    fix: "look at Fabric Manager's log, and run `topo check` on the host",
    host,
    lines: [line],
  };
}

function foreignCpus(host: JobHost): Cause | undefined {
  const line = signOn(host, "foreign-cpus");
  return line && {
    check: "nccl-affinity",
    status: "warn",
    message: "a rank may use none of the CPUs near its GPU",
    fix: "start the ranks unbound and under `topo pin`, or set NCCL_IGNORE_CPU_AFFINITY=1",
    host,
    lines: [line],
  };
}

function unusedNvlinkDomain({ hosts, spansNodes }: Job): Cause[] {
  const domainOf = ({ processes }: JobHost) => present(processes.map((it) => it.nvlinkDomain))[0];
  const domains = Map.groupBy(
    spansNodes ? hosts.filter(domainOf) : [],
    (it) => domainOf(it)?.value,
  );
  return [...domains.values()].filter(({ length }) => length > 1).flat().flatMap((host) => {
    const multiNode = host.processes.flatMap(({ memberships }) => [...memberships.values()])
      .filter(({ nodes = 1 }) => nodes > 1);
    const isUnused = multiNode.length > 0 &&
      multiNode.every(({ usesMnnvl }) => usesMnnvl === false);
    return !isUnused || settingsOn(host, { MNNVL_ENABLE: /^0$/ }).length > 0 ? [] : [{
      ...SHOWN_IN_INFO.unusedDomain,
      status: "fail",
      message: "the trays share an NVLink domain, but talk over the network",
      host,
      lines: [domainOf(host)?.line, multiNode[0]?.line],
    }];
  });
}
