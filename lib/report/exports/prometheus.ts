/** Metrics for node_exporter's textfile collector. An unknown value has no sample. */
import { sum, unique } from "../../base/lists.ts";
import { STATUSES, VERDICTS } from "../../analysis/finding.ts";
import type { Health } from "../../analysis/checks/run.ts";
import { nvlinkGbytesPerSec } from "../../analysis/gpu_links.ts";
import { hasTrainedLow } from "../../analysis/link_faults.ts";
import { isKnownPhysicalLink, type Link, lowerEndOf } from "../../analysis/links.ts";
import { gbitsPerSecOf, isUp } from "../../analysis/nic_state.ts";
import { roleOf, type Topology } from "../../analysis/topology.ts";
import { formatBusId } from "../../base/bus_id.ts";
import { rowsOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { gpusOf, nicsOf } from "../../model/devices.ts";
import type { Gpu, Machine, NicDevice } from "../../model/machine.ts";
import { busIdOf } from "../json/report.ts";
import { printable } from "../printable.ts";
import { problemsOf } from "./problems.ts";

type Labels = Readonly<Record<string, string | number | null | undefined>>;
type Value = number | boolean | null | undefined;
type Sample = readonly [Labels, Value];

function escapeLabel(value: string): string {
  const escapeLine = (line: string) => printable(line).toWellFormed().replace(/[\\"]/g, "\\$&");
  return value.split("\n").map(escapeLine).join("\\n");
}

function formatLabels(labels: Labels): string {
  const pairs = Object.entries(labels).filter(([, value]) => value !== null && value !== undefined)
    .map(([key, value]) => `${key}="${escapeLabel(String(value))}"`);
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

function gauge(name: string, help: string, samples: readonly Sample[]): string {
  const lines = samples.filter(([, value]) => value !== null && value !== undefined)
    .map(([labels, value]) => `topo_${name}${formatLabels(labels)} ${Math.round(Number(value))}\n`);
  return lines.length === 0
    ? ""
    : `# HELP topo_${name} ${help}\n# TYPE topo_${name} gauge\n${lines.join("")}`;
}

const bytes = (gbytes: number | null) => gbytes === null ? null : gbytes * 1e9;

export function prometheusExport(topology: Topology, health: Health): string {
  const { machine, pathToRoot, pairing } = topology;
  const { host, devices } = machine;
  const links = unique(devices.flatMap((device) => pathToRoot(device).links)).filter(
    isKnownPhysicalLink,
  );
  const ofLinks = (value: (link: Link) => Value): Sample[] =>
    links.map((link) => [
      { device: lowerEndOf(link), bus_id: busIdOf(link.device ?? link.lower) },
      value(link),
    ]);
  const nvlinkGpus = gpusOf(machine).filter(({ gpu }) => gpu.nvlink?.total !== 0);
  const ofGpus = (value: (gpu: Gpu) => Value): Sample[] =>
    nvlinkGpus.map(({ name, gpu }) => [{ device: name }, value(gpu)]);
  const ofNics = (value: (nic: NicDevice) => Value): Sample[] =>
    nicsOf(machine).map((nic) => [{ device: nic.name, role: roleOf(topology, nic) }, value(nic)]);
  // The findings come worst first, so the first of each check is its status.
  const checks = [...Map.groupBy(health.findings, ({ check }) => check)].sort(([a], [b]) =>
    a < b ? -1 : 1
  );

  return [
    gauge("node_info", "What the node is.", [[{
      host: host.name,
      product: host.product,
      driver_version: host.driverVersion,
      simulated: host.simulated,
    }, 1]]),
    gauge("gpus", "GPUs and accelerators on the bus.", [[{}, gpusOf(machine).length]]),
    gauge(
      "device_info",
      "What each device is, and where.",
      devices.map((device) => [{
        device: device.name,
        kind: device.kind,
        bus_id: busIdOf(device),
        model: device.model,
        numa_node: device.numaNode,
        uuid: device.gpu?.uuid,
        nic: pairing.nicOf.get(device)?.name,
      }, 1]),
    ),
    gauge(
      "check_status",
      "1 for the worst status that a check found, 0 for the others.",
      checks.flatMap(([check, [worst]]) =>
        STATUSES.map((status): Sample => [{ check, status }, status === worst?.status])
      ),
    ),
    gauge("pcie_link_generation", "PCIe generation now.", ofLinks((it) => it.generation)),
    gauge(
      "pcie_link_max_generation",
      "PCIe generation that both ends allow.",
      ofLinks((it) => it.maxGeneration),
    ),
    gauge("pcie_link_width", "PCIe lanes now.", ofLinks((it) => it.width)),
    gauge("pcie_link_max_width", "PCIe lanes that both ends allow.", ofLinks((it) => it.maxWidth)),
    gauge(
      "pcie_link_bytes_per_second",
      "PCIe rate now, one way.",
      ofLinks((it) => bytes(it.gbytesPerSec)),
    ),
    gauge(
      "pcie_link_max_bytes_per_second",
      "PCIe rate at best, one way.",
      ofLinks((it) => bytes(it.maxGbytesPerSec)),
    ),
    gauge(
      "pcie_link_degraded",
      "1 when the link trained low, and is not merely idle.",
      ofLinks((link) => hasTrainedLow(topology, link)),
    ),
    gauge("nvlink_active_links", "NVLinks that are up.", ofGpus(({ nvlink }) => nvlink?.active)),
    gauge("nvlink_links", "NVLinks that the GPU has.", ofGpus(({ nvlink }) => nvlink?.total)),
    gauge(
      "nvlink_bytes_per_second",
      "Rate of the NVLinks that are up, one way.",
      ofGpus((gpu) => gpu.nvlink && bytes(nvlinkGbytesPerSec(gpu, gpu.nvlink.active))),
    ),
    gauge("nic_up", "1 when a port of the NIC is up.", ofNics(isUp)),
    gauge(
      "nic_bytes_per_second",
      "Rate of the NIC's ports that are up, one way.",
      ofNics((nic) => bytes((gbitsPerSecOf(nic) ?? 0) / 8 || null)),
    ),
    ...counters(topology, health),
    ...alertMetrics(health),
  ].join("");
}

function alertMetrics(health: Health): string[] {
  const silenced = Map.groupBy(health.findings.filter((it) => it.silenced), ({ check }) => check);
  return [
    gauge(
      "verdict",
      "1 for the verdict of topo check, 0 for the others.",
      VERDICTS.map((verdict) => [{ verdict }, verdict === health.verdict]),
    ),
    gauge(
      "problem",
      "1 for a fault that needs attention, with the first check that shows it.",
      problemsOf(health).map((problem) => [{ ...problem }, 1]),
    ),
    gauge(
      "silenced",
      "1 for each device of a finding that the policy has silenced.",
      [...silenced].flatMap(([check, group]) =>
        unique(group.flatMap(({ affects }) => affects.length > 0 ? affects : [""]))
          .map((device): Sample => [{ check, device: device || null }, 1])
      ),
    ),
    gauge(
      "policy_info",
      "The policy file that applied.",
      health.policy ? [[{ path: health.policy.path }, 1]] : [],
    ),
  ];
}

/** One sample for each device and code. */
function xidSamples({ kernelLog, registry }: Machine): Sample[] {
  const events = (kernelLog?.events ?? []).filter(({ kind, before }) =>
    (kind === "xid" || kind === "sxid") && !before
  );
  const groups = Map.groupBy(events, ({ busId, code }) => `${busId} ${code}`);
  return [...groups.values()].map((group) => {
    const { busId = null, kind, code } = group[0] ?? {};
    const device = busId === null
      ? {}
      : { device: registry.at(busId)?.name, bus_id: formatBusId(busId) };
    return [{ ...device, kind, code }, sum(group.map(({ count }) => count))];
  });
}

/** These counters are exported as gauges, because the driver and the kernel may reset them. */
function counters({ machine }: Topology, { notChecked }: Health): string[] {
  const gpus = gpusOf(machine);
  const byKind = (labels: Labels, counts: object | null | undefined) =>
    Object.entries(counts ?? {}).filter(([kind]) => kind !== "bit_error_rate")
      .map(([kind, count]): Sample => [{ ...labels, kind }, count]);
  const factGauges = rowsOf(GPU_FACTS).map(({ key, metric, description }) => {
    if (!metric) return "";
    const valueOf = (gpu: Gpu) => gpu[key] === null ? null : Number(gpu[key]);
    return gauge(
      metric,
      description,
      gpus.map(({ name, gpu }) => [{ device: name }, valueOf(gpu)]),
    );
  });
  return [
    ...factGauges,
    gauge(
      "nvlink_errors",
      "NVLink errors since the driver loaded.",
      gpus.flatMap(({ name, gpu }) => byKind({ device: name }, gpu.nvlink?.errors)),
    ),
    gauge(
      "pcie_errors",
      "PCIe errors since boot.",
      machine.devices.flatMap(({ name, aer }) => byKind({ device: name }, aer)),
    ),
    gauge(
      "nic_port_errors",
      "An RDMA port's error counters.",
      nicsOf(machine).flatMap(({ name, nic }) =>
        nic.ports.flatMap(({ port, errors }) => byKind({ device: name, port }, errors))
      ),
    ),
    gauge(
      "xid_events",
      "Xid and SXid lines in the kernel's log since the driver loaded.",
      xidSamples(machine),
    ),
    gauge(
      "check_not_checked",
      "1 for a check that lacked evidence.",
      unique(notChecked.map(({ check }) => check)).map((check) => [{ check }, 1]),
    ),
  ];
}
