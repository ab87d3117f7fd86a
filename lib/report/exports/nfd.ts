/** Kubernetes node labels, as a feature file for Node Feature Discovery. */
import { commonest, leastKnown, present, unique } from "../../base/lists.ts";
import type { Health } from "../../analysis/checks/run.ts";
import { gbitsPerSecOf } from "../../analysis/nic_state.ts";
import type { Topology } from "../../analysis/topology.ts";
import { usableNics } from "../../analysis/usable_nics.ts";
import { computeGpus, cpuNodes } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { archOf } from "../json/report.ts";

const NAMESPACE = "topo.feature.node.kubernetes.io";

/** At most 63 of `A-Za-z0-9._-`, starting and ending with a letter or a digit. */
function labelValue(text: string): string {
  return text.replace(/[^\w.-]+/g, "-").replace(/^[_.-]+/, "").slice(0, 63).replace(/[_.-]+$/, "");
}

/** A fact that is unknown has no label. */
export function nfdExport(topology: Topology, health: Health): string {
  const { machine } = topology;
  const gpus = computeGpus(machine);
  const nics = usableNics(topology);
  const shared = (read: (gpu: GpuDevice) => string | null) => {
    const values = unique(gpus.map(read));
    return values.includes(null) ? null : values.length > 1 ? "mixed" : values[0];
  };
  const labels = {
    "gpu.count": gpus.length,
    "gpu.model": shared(({ model }) => model),
    "gpu.arch": shared(({ gpu }) => archOf(gpu)),
    "gpu.interconnect": shared(interconnectOf),
    "gpu.nvlinks": leastKnown(gpus.map(({ gpu }) => gpu.nvlink?.active)),
    "nic.count": nics.length,
    "nic.gbits": commonest(present(nics.map(gbitsPerSecOf))),
    "numa.nodes": cpuNodes(machine.numaNodes).length || null,
    health: health.verdict,
    simulated: machine.host.simulated,
  };
  return Object.entries(labels).map(([name, fact]) => {
    const value = labelValue(String(fact ?? ""));
    return value === "" ? "" : `${NAMESPACE}/${name}=${value}\n`;
  }).join("");
}

function interconnectOf({ gpu: { nvlink, xgmi } }: GpuDevice): string | null {
  if (xgmi?.length) return "xgmi";
  return nvlink && (nvlink.toSwitch > 0 ? "nvswitch" : nvlink.active > 0 ? "nvlink" : "pcie");
}
