/**
 * The content of a picture of the machine, without positions. SVG and Graphviz both draw from it.
 */
import { pairs, present, unique } from "../../base/lists.ts";
import { formatRate, round } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { type Health, runChecks } from "../../analysis/checks/run.ts";
import { nvlinkGbytesPerSec } from "../../analysis/gpu_links.ts";
import { isDegraded, type Link } from "../../analysis/links.ts";
import { isUp } from "../../analysis/nic_state.ts";
import { type Branch, byNumaNode, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import { gpusOf, isLost, isNic } from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { describeLink, hostTitle, shortModel } from "../text/cells.ts";
import { describeNode } from "../text/tree.ts";

export interface Scene {
  readonly title: string;
  readonly subtitle: string;
  readonly regions: readonly Region[];
  /** NVSwitches, or a mesh that joins every GPU to every other. */
  readonly hub: { readonly label: string; readonly spokes: readonly Spoke[] } | null;
  /** The direct links between GPUs, when there is no hub. */
  readonly chords: readonly Chord[];
  /** The worst finding of each device, by the device's name. */
  readonly faults: ReadonlyMap<string, Fault>;
  /** Names the policy by which the faults were judged; empty without one. */
  readonly policyNote: string;
}

export interface Fault {
  readonly check: string;
  readonly status: "fail" | "warn";
}

/** A NUMA node. */
export interface Region {
  readonly title: string;
  readonly detail: string;
  readonly branches: readonly Branch[];
}

export interface Wire {
  readonly label: string;
  readonly gbytesPerSec: number | null;
  /** The thickness of its line. */
  readonly weight: number;
  readonly isDegraded: boolean;
}

/** The link from a GPU to the hub. */
export type Spoke = Wire & { readonly gpu: Device };
/** The link between two GPUs. */
export type Chord = Wire & { readonly ends: readonly [Device, Device] };

export function sceneOf(topology: Topology, health: Health = runChecks(topology)): Scene {
  const { machine } = topology;
  const devices = machine.devices.filter(({ kind }) => kind !== "nvswitch");
  // Nested switches that are really one chip are drawn as one switch.
  const top = switchTree(topology, devices, ({ nature }) => nature !== "internal");
  const isTreeless = devices.some(({ root, parent }) => root === null && parent === null);
  const links = gpuLinks(topology);
  const switches = links.hub ? null : nvswitchesOf(machine);
  return {
    title: hostTitle(machine.host),
    subtitle: present([
      machine.host.product,
      machine.host.cpuModel,
      switches && `${switches} with unknown links`,
      isTreeless && "the input does not show all of the PCIe tree",
      devices.length === 0 && "no GPUs, NICs or NVMe drives",
    ]).join(" · "),
    regions: byNumaNode(top).map(([id, branches]) => ({
      title: id === null ? "NUMA node unknown" : `NUMA node ${id}`,
      detail: describeNode(machine, id),
      branches: [...Map.groupBy(branches, ({ link }) => link.lower.root).values()].flat(),
    })),
    ...links,
    faults: faultsOf(health),
    policyNote: health.policy ? `policy ${health.policy.path}` : "",
  };
}

function faultsOf({ findings }: Health): Map<string, Fault> {
  const worstLast = findings.toReversed();
  return new Map(
    worstLast.flatMap(({ check, status, affects }) =>
      status === "fail" || status === "warn"
        ? affects.map((name) => [name, { check, status }] as const)
        : []
    ),
  );
}

/** `GPU3`, or `GPU3 ✗ xid`. */
export function deviceTitle({ name }: Device, { faults }: Scene): string {
  const fault = faults.get(name);
  return fault ? `${name} ${fault.status === "fail" ? "✗" : "!"} ${fault.check}` : name;
}

export function wire(label: string, gbytesPerSec: number | null, isDegraded = false): Wire {
  const weight = round(1 + Math.sqrt(Math.min(gbytesPerSec ?? 0, 1000)) / 3.5, 1);
  return { label, gbytesPerSec, weight, isDegraded };
}

/** NVLink-C2C, one way. Source: NVIDIA's Grace Hopper data sheet. */
const C2C_GBYTES_PER_SEC = 450;

export function pcieWire(link: Link): Wire {
  const label = link.device && isLost(link.device) ? "lost" : describeLink(link) ?? "";
  return wire(label, drawnRate(link), isDegraded(link) || label === "lost");
}

function drawnRate({ nature, ceiling, gbytesPerSec }: Link): number | null {
  if (nature === "c2c") return C2C_GBYTES_PER_SEC;
  return nature === "wire" ? ceiling ?? gbytesPerSec : null;
}

export function deviceDetail(device: Device): string {
  const isDown = isNic(device) && isUp(device) === false;
  return present([isDown && "DOWN", shortModel(device)]).join(" · ");
}

/** A full mesh of more GPUs than this has too many lines to draw one by one. */
const MAX_GPUS_WITHOUT_HUB = 4;

function gpuLinks({ machine, route }: Topology): Pick<Scene, "hub" | "chords"> {
  const gpus = gpusOf(machine);
  const mostLinks = Math.max(0, ...gpus.map(({ gpu }) => gpu.nvlink?.toSwitch ?? 0));
  if (mostLinks > 0) {
    const spokes = gpus.filter(({ gpu }) => gpu.nvlink && gpu.nvlink.total !== 0).map(
      (gpu): Spoke => {
        const links = gpu.gpu.nvlink?.toSwitch ?? 0;
        const label = links < mostLinks ? `NV${links} (of ${mostLinks})` : `NV${links}`;
        return { gpu, ...wire(label, nvlinkGbytesPerSec(gpu.gpu, links), links < mostLinks) };
      },
    );
    return { hub: { label: nvswitchesOf(machine) ?? "NVSwitch fabric", spokes }, chords: [] };
  }

  const linked = pairs(gpus).flatMap((ends) => {
    const link = route(...ends).gpuLink;
    return link ? [{ ends, link, size: link.gbytesPerSec ?? (link.links || 1) }] : [];
  });
  const sizes = unique(linked.map(({ size }) => size));
  const first = linked[0]?.link;
  const isEvenMesh = linked.length === pairs(gpus).length && sizes.length === 1;
  if (first && isEvenMesh && gpus.length > MAX_GPUS_WITHOUT_HUB) {
    const rate = first.gbytesPerSec;
    const peers = gpus.length - 1;
    const spokes = gpus.map((gpu) => ({
      gpu,
      ...wire(`${peers} × ${first.label}`, rate && rate * peers),
    }));
    return {
      hub: { label: `Full mesh${rate ? `, ${formatRate(rate)} a pair` : ""}`, spokes },
      chords: [],
    };
  }
  // The lines of a mesh have no labels, so their thickness alone has to tell them apart.
  const chords = linked.map(({ ends, link, size }): Chord => ({
    ends,
    ...wire(link.label, link.gbytesPerSec),
    ...sizes.length > 1 && { weight: round(Math.min(1.6 * size / Math.min(...sizes), 7), 1) },
  }));
  return { hub: null, chords };
}

function nvswitchesOf({ devices }: Machine): string | null {
  const count = devices.filter(({ kind }) => kind === "nvswitch").length;
  return count > 0 ? counted(count, "NVSwitch") : null;
}
