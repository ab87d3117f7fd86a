/** What slows a job between its nodes: sockets, no GPUDirect, and the wrong NICs. */
import { commonest, present, unique } from "../../base/lists.ts";
import { compareNames, counted, listed } from "../../base/words.ts";
import { SHOWN_IN_INFO } from "../../catalog/nccl_warnings.ts";
import { namesOf, nicsOf } from "../../model/devices.ts";
import type { Device, NicDevice } from "../../model/machine.ts";
import { isUp, usablePorts } from "../nic_state.ts";
import type { Topology } from "../topology.ts";
import { isEfa, nicsOfGpus, usableNics } from "../usable_nics.ts";
import { blameSetting, type Cause, LOCAL_ONLY, ON, signOn } from "./cause.ts";
import { type Job, type JobHost, networkOf, type PlacedHop } from "./job.ts";

const LOCAL_INTERFACE = /^(?:docker\d|lo$|veth|br-|virbr)/;

/** The names that aws-ofi-nccl has had as NCCL's network. It does not read `NCCL_IB_HCA`. */
const LIBFABRIC = /Libfabric|^OFI$/;

const usesLibfabric = ({ processes }: JobHost) =>
  processes.some((it) => LIBFABRIC.test(networkOf(it)?.value ?? ""));

export function causesBetweenNodes(job: Job): Cause[] {
  if (!job.spansNodes) return [];
  const networks = job.log.processes.map((it) => networkOf(it)?.value);
  const othersHaveRdma = networks.some((name) => name && name !== "Socket");
  const counts = present(job.log.processes.map(({ nics }) => nics?.value.length));
  const usualCount = commonest(counts) ?? 0;
  return job.hosts.flatMap((host) => {
    const uneven = unevenHcaSettings(host);
    return present([
      sockets(host, othersHaveRdma),
      job.hosts.length > 1 && localBootstrap(host),
      noGpuDirect(host),
      uneven ?? missingNics(host, usualCount) ?? farNic(host),
      mixedLinkLayers(host),
    ]);
  });
}

function sockets(host: JobHost, othersHaveRdma: boolean): Cause | null {
  const used = host.processes.map(networkOf).find((it) => it?.value === "Socket");
  if (!used) return null;
  const { wiring } = host;
  const showsNics = wiring && (wiring.machine.isWholeBus || nicsOf(wiring.machine).length > 0);
  const rdma = wiring ? usableNics(wiring) : [];
  const up = rdma.filter(isUp);
  const lines = [signOn(host, "no-rdma"), used.line];
  if (showsNics && rdma.length === 0 && !othersHaveRdma) {
    const message = "the nodes talk over TCP sockets, as this machine has no RDMA port that is up";
    return { check: "nccl-network", status: "info", message, fix: null, host, lines };
  }
  return blameSetting({ IB_DISABLE: ON, NET: /^socket$/i }, {
    check: "nccl-network",
    status: up.length > 0 || othersHaveRdma ? "fail" : "warn",
    key: "sockets",
    message: describeSockets(up, othersHaveRdma),
    fix: up.some(isEfa)
      ? "give the job /dev/infiniband, libfabric and the plugin aws-ofi-nccl"
      : "give the job /dev/infiniband and the verbs libraries, or its network's plugin; " +
        "check NCCL_IB_HCA, and that NCCL_NET is not Socket",
    host,
    devices: up,
    lines,
  });
}

function describeSockets(nicsUp: readonly NicDevice[], othersHaveRdma: boolean): string {
  const start = "the nodes talk over TCP sockets";
  if (nicsUp.length > 0) {
    return `${start} although ${namesOf(nicsUp)} ${nicsUp.length > 1 ? "are" : "is"} up`;
  }
  return othersHaveRdma
    ? `${start} on some hosts and over RDMA on others, which hangs a job`
    : `${start}, which is slow if they have InfiniBand, RoCE or EFA`;
}

function localBootstrap(host: JobHost): Cause | undefined {
  const used = host.processes.find((it) => LOCAL_INTERFACE.test(it.bootstrap?.value ?? ""));
  return used?.bootstrap && {
    check: "nccl-network",
    status: "fail",
    key: "bootstrap",
    message: `the job sets itself up over ${used.bootstrap.value}, which other hosts cannot reach`,
    fix: "set NCCL_SOCKET_IFNAME to the interface that joins the hosts",
    host,
    lines: [used.bootstrap.line],
  };
}

const isBeside = ({ route }: Topology, gpu: Device, nic: Device) =>
  /PIX|PXB/.test(route(gpu, nic).pcieClass ?? "");

/** From 2.27 on, NCCL also uses GPUDirect between a GPU on C2C and the NICs of its own CPU. */
function isDirectOverC2c({ route }: Topology, { nicGpu, process }: PlacedHop, nic: Device) {
  return nicGpu?.gpu.c2c && nicGpu.gpu.capability !== null &&
    /PHB|NODE/.test(route(nicGpu, nic).pcieClass ?? "") &&
    [...process.versions.keys()].some((version) => compareNames(version, "2.27.0") >= 0);
}

const loggedNicOf = ({ process, net }: PlacedHop) =>
  net && net.name !== "Socket" ? process.nics?.value[net.nic] : undefined;

function nicOf({ machine }: Topology, hop: PlacedHop): Device | undefined {
  return machine.registry.named(loggedNicOf(hop)?.devices[0] ?? "")[0];
}

function noGpuDirect(host: JobHost): Cause | null {
  const { wiring } = host;
  const hops = host.hops.filter(({ net }) => net && net.name !== "Socket");
  const isFault = (hop: PlacedHop) => {
    const gpu = hop.nicGpu;
    // Before Ampere, a GPU without NVLink sends through the host by design.
    if (hop.net?.isSend && (gpu?.gpu.capability ?? 0) < 80) return false;
    if (!wiring || !gpu) return true;
    const nic = nicOf(wiring, hop);
    const nics = nic ? [nic] : usableNics(wiring);
    return nics.some((it) => isBeside(wiring, gpu, it) || isDirectOverC2c(wiring, hop, it));
  };
  const hop = hops.find((it) => !it.net?.isDirect && isFault(it));
  const sign = signOn(host, "no-gpudirect");
  const isSuspect = sign && hops.length === 0 &&
    host.processes.every((it) => networkOf(it)?.value !== "Socket") &&
    (!wiring ||
      host.gpus.some((gpu) => usableNics(wiring).some((it) => isBeside(wiring, gpu, it))));
  if (!hop && !isSuspect) return null;
  return blameSetting({ NET_GDR_LEVEL: LOCAL_ONLY, NET_GDR_C2C: /^0$/ }, {
    check: "nccl-gdr",
    status: hop?.nicGpu ? "fail" : "warn",
    key: "gdr",
    message: "GPUDirect RDMA is off, and traffic is copied through the host's memory" +
      (hop?.nicGpu ? `, although a NIC sits beside ${hop.nicGpu.name}` : ""),
    fix: "load nvidia-peermem, or use the open kernel module with Linux 5.12 or later for DMA-BUF",
    host,
    devices: present([hop?.nicGpu]),
    lines: [sign, hop?.line],
  });
}

function missingNics(host: JobHost, usualCount: number): Cause | null {
  const { wiring, processes } = host;
  const lists = present(processes.map(({ nics }) => nics));
  const loggedNames = new Set(
    lists.flatMap(({ value }) => value.flatMap(({ devices }) => devices)),
  );
  const isLogged = (nic: NicDevice) => nic.nic.ports.some(({ device }) => loggedNames.has(device));
  const setting = present(processes.map(({ settings }) => settings.get("IB_HCA")))[0];
  const common = { check: "nccl-nics", key: "missing", host } as const;
  const fix = usesLibfabric(host)
    ? "check the port with `topo check`, and the devices that the job may open"
    : "check the port with `topo check`, NCCL_IB_HCA, and the devices that the job may open";
  // If no name matches, the job just names its NICs differently, and none can be called missing.
  if (wiring && nicsOf(wiring.machine).some(isLogged)) {
    const absent = unique(host.gpus.flatMap(nicsOfGpus(wiring)))
      .filter((nic) => isUp(nic) && usablePorts(nic).length > 0 && !isLogged(nic));
    if (absent.length > 0) {
      const message = `NCCL never saw ${
        namesOf(absent)
      }, although it is up and near a GPU of the job`;
      const lines = [setting?.line, lists[0]?.line];
      return { ...common, status: "fail", message, fix, devices: absent, lines };
    }
  }
  const short = lists.find(({ value }) => value.length < usualCount);
  const uneven = signOn(host, "uneven-nics");
  if (!short && !uneven) return null;
  const message = short
    ? `NCCL found ${counted(short.value.length, "NIC")} here and ${usualCount} on other hosts`
    : "the hosts have different numbers of NICs";
  return { ...common, status: "warn", message, fix, lines: [short?.line, uneven] };
}

function farNic(host: JobHost): Cause | undefined {
  const { wiring } = host;
  if (!wiring) return undefined;
  for (const hop of host.hops) {
    const gpu = hop.nicGpu;
    const used = nicOf(wiring, hop);
    if (!gpu || !used || wiring.route(gpu, used).pcieClass !== "SYS") continue;
    const near = usableNics(wiring).find((nic) => isBeside(wiring, gpu, nic));
    if (!near) continue;
    return {
      check: "nccl-nics",
      status: "fail",
      key: "far",
      message:
        `${gpu.name} uses ${used.name} across the socket, although ${near.name} sits beside it`,
      fix:
        "let NCCL_IB_HCA name every compute NIC, as `topo export env` does; check NCCL_TOPO_FILE",
      host,
      devices: [gpu, used],
      lines: [hop.line],
    };
  }
  return undefined;
}

function mixedLinkLayers(host: JobHost): Cause | null {
  const layers = Map.groupBy(host.hops.filter(loggedNicOf), (it) => loggedNicOf(it)?.linkLayer);
  return layers.size < 2 ? null : {
    ...SHOWN_IN_INFO.linkLayers,
    status: "fail",
    message: `the job sends over both ${listed(present([...layers.keys()]).sort())}`,
    host,
    lines: [...layers.values()].map(([hop]) => hop?.line),
  };
}

function unevenHcaSettings(host: JobHost): Cause | null {
  const settings = present(host.processes.map(({ settings }) => settings.get("IB_HCA")));
  const values = Map.groupBy(settings, ({ value }) => value);
  return values.size < 2 || usesLibfabric(host) ? null : {
    check: "nccl-env",
    status: "fail",
    message: "NCCL_IB_HCA differs among the ranks of one host, which slows or hangs a job",
    fix: "give every rank of a host the same list; NCCL finds the nearest NIC itself",
    host,
    lines: [...values.values()].map(([first]) => first?.line),
  };
}
