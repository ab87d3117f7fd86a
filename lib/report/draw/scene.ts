/** What a picture of the machine shows, before it has a place on the page. */
import { pairs, present, sortBy, unique } from "../../base/lists.ts";
import { formatRate } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { nvlinkGbytesPerSec } from "../../analysis/gpu_links.ts";
import { isDegraded, type Link } from "../../analysis/links.ts";
import { isUp } from "../../analysis/nic_state.ts";
import { type Branch, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import { gpusOf, isLost, isNic } from "../../model/devices.ts";
import type { Device, GpuDevice } from "../../model/machine.ts";
import { describeLink, hostTitle, shortModel } from "../text/cells.ts";
import { describeNode } from "../text/tree.ts";

export interface Scene {
  readonly title: string;
  readonly subtitle: string;
  readonly regions: readonly Region[];
  /** NVSwitches, or a mesh that joins every GPU to every other. */
  readonly hub: { readonly label: string; readonly spokes: readonly Spoke[] } | null;
  readonly chords: readonly Chord[];
}

export interface Region {
  readonly title: string;
  readonly detail: string;
  readonly branches: readonly Branch[];
}

export interface Wire {
  readonly label: string;
  readonly gbytesPerSec: number | null;
  readonly isDegraded: boolean;
}

export type Spoke = Wire & { readonly gpu: Device };
export type Chord = Wire & { readonly ends: readonly [Device, Device] };

export function sceneOf(topology: Topology): Scene {
  const { machine } = topology;
  const devices = machine.devices.filter(({ kind }) => kind !== "nvswitch");
  // The levels of one switch chip are drawn as the one chip that they are.
  const top = switchTree(topology, devices, ({ nature }) => nature !== "internal");
  const byNode = Map.groupBy(top, ({ devices }) => devices[0]?.numaNode ?? null);
  const isTreeless = devices.some(({ root, parent }) => root === null && parent === null);
  return {
    title: hostTitle(machine.host),
    subtitle: present([
      machine.host.product,
      machine.host.cpuModel,
      isTreeless && "the input does not show all of the PCIe tree",
      devices.length === 0 && "no GPUs, NICs or NVMe drives",
    ]).join(" · "),
    regions: sortBy(byNode, ([id]) => [id ?? Infinity]).map(([id, branches]) => ({
      title: id === null ? "NUMA node unknown" : `NUMA node ${id}`,
      detail: describeNode(machine, id),
      branches,
    })),
    ...gpuLinks(topology),
  };
}

export function pcieWire(link: Link): Wire {
  const label = link.device && isLost(link.device) ? "lost" : describeLink(link) ?? "";
  const rate = link.nature === "wire" ? link.ceiling ?? link.gbytesPerSec : null;
  return { label, gbytesPerSec: rate, isDegraded: isDegraded(link) || label === "lost" };
}

export function deviceDetail(device: Device): string {
  const isDown = isNic(device) && isUp(device) === false;
  return present([isDown && "DOWN", shortModel(device)]).join(" · ");
}

function gpuLinks({ machine, route }: Topology): Pick<Scene, "hub" | "chords"> {
  const gpus = gpusOf(machine);
  const most = Math.max(0, ...gpus.map(({ gpu }) => gpu.nvlink?.toSwitch ?? 0));
  if (most > 0) {
    const switches = machine.devices.filter(({ kind }) => kind === "nvswitch").length;
    const spokes = gpus.filter(({ gpu }) => gpu.nvlink?.total !== 0 && gpu.nvlink).map(
      (gpu): Spoke => {
        const links = gpu.gpu.nvlink?.toSwitch ?? 0;
        const label = links < most ? `NV${links} (of ${most})` : `NV${links}`;
        return {
          gpu,
          label,
          gbytesPerSec: nvlinkGbytesPerSec(gpu.gpu, links),
          isDegraded: links < most,
        };
      },
    );
    return {
      hub: { label: switches > 0 ? counted(switches, "NVSwitch") : "NVSwitch fabric", spokes },
      chords: [],
    };
  }

  const chords = present(
    pairs(gpus).map((ends): Chord | null => {
      const link = route(...ends).gpuLink;
      return link &&
        { ends, label: link.label, gbytesPerSec: link.gbytesPerSec, isDegraded: false };
    }),
  );
  const kinds = unique(chords.map(({ label, gbytesPerSec }) => `${label} ${gbytesPerSec}`));
  const [first] = chords;
  const isFullMesh = gpus.length > 4 && chords.length === pairs(gpus).length && kinds.length === 1;
  if (!first || !isFullMesh) return { hub: null, chords };
  const rate = first.gbytesPerSec;
  const spoke = (gpu: GpuDevice): Spoke => ({
    gpu,
    label: `${gpus.length - 1} × ${first.label}`,
    gbytesPerSec: rate && rate * (gpus.length - 1),
    isDegraded: false,
  });
  const label = `Full mesh${rate ? `, ${formatRate(rate)} a pair` : ""}`;
  return { hub: { label, spokes: gpus.map(spoke) }, chords: [] };
}
