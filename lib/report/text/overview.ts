/** `topo`: the whole machine on one screen. */
import { present, sum, unique } from "../../base/lists.ts";
import { formatSize } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { nextCommand } from "../../analysis/next_command.ts";
import { gapsOf } from "../../analysis/gaps.ts";
import { hasTrainedLow } from "../../analysis/link_faults.ts";
import { jobDevices, ownLink, type Topology } from "../../analysis/topology.ts";
import {
  cpuNodes,
  gpusOf,
  isCaptured,
  isLost,
  isNic,
  mayBeNvidia,
  namesOf,
} from "../../model/devices.ts";
import type { Device, GpuDevice, Machine } from "../../model/machine.ts";
import { busIdOf, cpuListOf } from "../json/report.ts";
import { hostTitle, linkCell, portCell, shortModel } from "./cells.ts";
import { bold, dim, type Line, pack, sections, styled, wrap } from "./lines.ts";
import { matrixText } from "./matrix.ts";
import { type Column, table } from "./table.ts";

const NOUNS = {
  gpu: "GPU",
  accelerator: "accelerator",
  nvswitch: "NVSwitch",
  nic: "NIC",
  nvme: "NVMe drive",
};

export function overviewText(topology: Topology, width: number): Line[] {
  const { machine } = topology;
  const gpus = gpusOf(machine);
  const paired = new Set<Device>(topology.pairing.nicOf.values());
  const columns = [...gpus, ...machine.devices.filter((device) => paired.has(device))];
  const view = { rows: gpus, columns, by: "class", pcieOnly: false } as const;
  return sections(
    heading(machine, width),
    gpus.length > 0
      ? gpuTable(topology, gpus, width)
      : [machine.isWholeBus ? "This machine has no GPUs." : "The input shows no GPUs."],
    gpus.length > 0 ? [] : deviceTable(topology, width),
    gpus.length > 0 && columns.length > 1 ? matrixText(topology, view, width) : [],
    notes(topology, width),
  );
}

function heading(
  { host, devices, numaNodes, allNumaNodes, sockets }: Machine,
  width: number,
): Line[] {
  const nodes = allNumaNodes ? cpuNodes(numaNodes) : [];
  const cpus = sum((sockets.length > 0 ? sockets : nodes).map(({ cpus }) => cpus?.length ?? 0));
  const memory = sum(nodes.map(({ memoryBytes }) => memoryBytes ?? 0));
  const system = present([
    host.product,
    host.virtualized && "guest",
    host.container && "in a container",
    host.kernel && `Linux ${host.kernel}`,
  ]);
  const processors = present([
    host.cpuModel && (sockets.length > 1 ? `${sockets.length} × ` : "") + host.cpuModel,
    cpus > 0 && counted(cpus, "CPU"),
    nodes.length > 0 && counted(nodes.length, "NUMA node"),
    memory > 0 && formatSize(memory),
  ]);
  const inventory = present([
    ...Object.entries(NOUNS).map(([kind, noun]) => {
      const count = devices.filter((device) => device.kind === kind).length;
      return count > 0 && counted(count, noun);
    }),
    host.driverVersion && `driver ${host.driverVersion}`,
    host.cudaVersion && `CUDA ${host.cudaVersion}`,
  ]);
  return [
    ...pack(present([bold(hostTitle(host)), system.length > 0 && dim(system.join(", "))]), width),
    ...[processors, inventory].flatMap((it) => it.length > 0 ? wrap(it.join(", "), width) : []),
  ];
}

function sharedColumns(topology: Topology) {
  return {
    model: { heading: "Model", cell: shortModel, priority: 2 },
    busId: { heading: "Bus id", cell: busIdOf, priority: 6 },
    link: {
      heading: "Link",
      cell: (device) => isLost(device) ? null : linkCell(ownLink(topology, device)),
    },
    node: { heading: "NUMA", cell: ({ numaNode }) => numaNode?.toString() ?? null, priority: 3 },
  } satisfies Record<string, Column<Device>>;
}

function gpuTable(topology: Topology, gpus: readonly GpuDevice[], width: number): Line[] {
  const { model, busId, link, node } = sharedColumns(topology);
  const mostLinks = Math.max(...gpus.map(({ gpu }) => gpu.nvlink?.active ?? 0));
  const nvlink = ({ gpu: { nvlink } }: GpuDevice) => {
    if (!nvlink || nvlink.total === 0) return null;
    const text = nvlink.total === null ? `${nvlink.active}` : `${nvlink.active}/${nvlink.total}`;
    return styled(nvlink.active > 0 && nvlink.active < mostLinks ? "red" : null, text);
  };
  const nic = (gpu: GpuDevice) => {
    const nic = topology.pairing.nicOf.get(gpu);
    if (!nic) return null;
    const { ports } = nic.nic;
    const isDown = ports.length > 0 && ports.every((it) => it.state === "down");
    return isDown ? styled("red", `${nic.name} (down)`) : nic.name;
  };
  const state = (device: GpuDevice) => {
    const { state, mig } = device.gpu;
    if (state && state !== "ok") return styled(isLost(device) ? "red" : "yellow", state);
    return mig ? "MIG" : null;
  };
  return table<GpuDevice>(
    gpus,
    [
      { heading: "GPU", cell: ({ name }) => bold(name) },
      model,
      busId,
      link,
      { heading: "NVLink", cell: nvlink, priority: 5 },
      node,
      { heading: "CPUs", cell: ({ cpus }) => cpuListOf(cpus), priority: 1 },
      { heading: "NIC", cell: nic, priority: 4 },
      { heading: "State", cell: (gpu) => state(gpu) ?? (gpus.some(state) ? "" : null) },
    ],
    width,
    ({ name }) => name,
  );
}

function deviceTable(topology: Topology, width: number): Line[] {
  const { model, busId, link, node } = sharedColumns(topology);
  return table<Device>(
    topology.machine.devices,
    [
      { heading: "Device", cell: ({ name }) => bold(name) },
      { heading: "Kind", cell: ({ kind }) => kind, priority: 4 },
      model,
      busId,
      link,
      node,
      { heading: "Port", cell: (device) => isNic(device) ? portCell(device) : null, priority: 1 },
    ],
    width,
    ({ name }) => name,
  );
}

/**
 * The sources that failed, the hints to run `topo check`, and the gaps that affect the whole view.
 */
function notes(topology: Topology, width: number): Line[] {
  const { machine } = topology;
  const hasNvidia = machine.devices.some(mayBeNvidia);
  const failed = machine.sources.filter(({ topics, status }) =>
    status !== "ok" && status !== "skipped" &&
    (status !== "absent" || hasNvidia || topics?.includes("node-files"))
  );
  const degraded = jobDevices(topology).filter((device) =>
    topology.pathToRoot(device).links.some((link) => hasTrainedLow(topology, link))
  );
  const limits = gapsOf(topology).filter(({ subject, field, conflict }) => {
    if (conflict) return false;
    if (subject === "paths") return field === "class";
    if (subject !== "devices") return false;
    return field !== "kind" || machine.devices.length === 0 || machine.isWholeBus;
  });
  return [
    ...failed.flatMap(({ name, status, detail, fix }) => {
      const text = present([status, detail && `: ${detail}`, fix && `. Next: ${fix}`]).join("");
      return wrap(`${text}.`, width, styled("yellow", `${name} `));
    }),
    ...present([
      degraded.length > 0 &&
      `a link trained low above ${namesOf(degraded)}; run \`topo check\``,
      [...machine.kernelLog?.events ?? [], ...machine.messages].some(({ before }) => !before) &&
      "the logs have events; run `topo check`",
      ...limits.map(({ reason }) => reason),
    ]).flatMap((text) => wrap(`${text}.`, width, styled("yellow", "note "))),
    ...inputLines(machine, width),
  ];
}

/** For other tools' output: which formats were read, and which command's output to add next. */
function inputLines(machine: Machine, width: number): Line[] {
  const read = unique(
    machine.sources.filter(({ status }) => status === "ok").map(({ name }) => name),
  );
  if (read.length === 0 || isCaptured(machine)) return [];
  const next = nextCommand(machine);
  const advice = next ? ` The output of \`${next}\` would add the most.` : "";
  return wrap(`${read.join(", ")}.${advice}`, width, dim("read "));
}
