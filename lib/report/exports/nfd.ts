/** Kubernetes node labels, as a feature file for Node Feature Discovery. */
import { commonest, leastKnown, present, unique } from "../../base/lists.ts";
import type { Health } from "../../analysis/checks/run.ts";
import { gbitsPerSecOf } from "../../analysis/nic_state.ts";
import type { Topology } from "../../analysis/topology.ts";
import { usableNics } from "../../analysis/usable_nics.ts";
import { computeGpus, cpuNodes } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import { archOf } from "../json/report.ts";
import { printable } from "../printable.ts";

const NAMESPACE = "topo.feature.node.kubernetes.io";

/**
 * A valid label value: at most 63 of `A-Za-z0-9._-`, starting and ending with a letter or digit.
 */
export function labelValue(text: string): string {
  return text.replace(/[^\w.-]+/g, "-").replace(/^[_.-]+/, "").slice(0, 63).replace(/[_.-]+$/, "");
}

/** A fact that is unknown has no label. After `expiry`, NFD drops the label `health`. */
export function nfdExport(topology: Topology, health: Health, expiry?: Date): string {
  const { machine } = topology;
  const gpus = computeGpus(machine);
  const nics = usableNics(topology);
  const commonValue = (read: (gpu: GpuDevice) => string | null) => {
    const values = unique(gpus.map(read));
    if (values.includes(null)) return null;
    return values.length > 1 ? "mixed" : values[0];
  };
  const labels = {
    "gpu.count": gpus.length,
    "gpu.model": commonValue(({ model }) => model),
    "gpu.arch": commonValue(({ gpu }) => archOf(gpu)),
    "gpu.interconnect": commonValue(interconnectOf),
    "gpu.nvlinks": leastKnown(gpus.map(({ gpu }) => gpu.nvlink?.active)),
    "nic.count": nics.length,
    "nic.gbits": commonest(present(nics.map(gbitsPerSecOf))),
    "numa.nodes": cpuNodes(machine.numaNodes).length || null,
    simulated: machine.host.simulated,
  };
  return present([
    health.policy && `# policy: ${printable(health.policy.path)}`,
    ...Object.entries(labels).map(([name, fact]) => labelLine(name, String(fact ?? ""))),
    // The directive holds for every line after it. Source: NFD's source/local/local.go.
    expiry && `# +expiry-time=${expiry.toISOString().replace(/\.\d+/, "")}`,
    labelLine("health", health.verdict),
  ]).map((line) => `${line}\n`).join("");
}

function labelLine(name: string, fact: string): string | null {
  const value = labelValue(fact);
  return value === "" ? null : `${NAMESPACE}/${name}=${value}`;
}

function interconnectOf({ gpu: { nvlink, xgmi } }: GpuDevice): string | null {
  if (xgmi?.length) return "xgmi";
  if (!nvlink) return null;
  if (nvlink.toSwitch > 0) return "nvswitch";
  return nvlink.active > 0 ? "nvlink" : "pcie";
}
