/**
 * Places a scene. NUMA nodes stand left and right, with their devices facing the middle, which is
 * kept for the links between GPUs. A switch is as tall as its devices, so no PCIe line bends or
 * crosses another.
 */
import { minBy, range, sum } from "../../base/lists.ts";
import type { Branch } from "../../analysis/switch_tree.ts";
import type { Device } from "../../model/machine.ts";
import type { Region, Scene } from "./scene.ts";

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

export interface PlacedBranch {
  readonly branch: Branch;
  readonly box: Box;
  /** The two ends of the link above it, which is level with the middle of the box. */
  readonly wire: readonly [from: number, to: number];
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly regions: readonly { region: Region; box: Box }[];
  /** Each root complex, beside the branches below it. `null` where the input shows none. */
  readonly roots: readonly { name: string | null; box: Box }[];
  readonly branches: readonly PlacedBranch[];
  /** Where a link to another GPU leaves each device, and which way: 1 is to the right. */
  readonly anchors: ReadonlyMap<Device, { x: number; y: number; towards: number }>;
  readonly middle: number;
  readonly gutter: number;
}

export const MARGIN = 24;
const [TOP, BOTTOM] = [76, 48];
const [PADDING, HEADING] = [12, 32];
const [ROW, GAP] = [44, 8];
const [CPU, SWITCH, DEVICE, WIRE] = [60, 68, 204, 118];
const MIN_WIDTH = 720;

const depthOf = (branches: readonly Branch[]): number =>
  Math.max(0, ...branches.map(({ children }) => children.length > 0 ? 1 + depthOf(children) : 0));
const rowsOf = ({ branches }: Region) => sum(branches.map(({ devices }) => devices.length));
const heightOf = (region: Region) => HEADING + rowsOf(region) * ROW + PADDING - GAP;

export function layOut({ regions, hub, chords }: Scene): Layout {
  const tallest = (split: number) =>
    Math.max(sum(regions.slice(0, split).map(heightOf)), sum(regions.slice(split).map(heightOf)));
  const split = minBy(range(regions.length, 1), (split) => [tallest(split), -split]) ?? 0;
  const sides = [regions.slice(0, split), regions.slice(split)];
  const [left = 0, right = 0] = sides.map((side) =>
    side.length === 0
      ? 0
      : 2 * PADDING + CPU + depthOf(side.flatMap(({ branches }) => branches)) * (WIRE + SWITCH) +
        WIRE + DEVICE
  );
  const gutter = hub
    ? (right ? 240 : 150)
    : chords.length > 0
    ? (right ? 400 : 190)
    : right && MARGIN;
  const content = 2 * MARGIN + left + gutter + right;

  const placed = {
    regions: [] as Layout["regions"][number][],
    roots: [] as Layout["roots"][number][],
    branches: [] as PlacedBranch[],
  };
  const anchors = new Map<Device, { x: number; y: number; towards: number }>();
  const bottoms = sides.map((side, isRight) => {
    const width = isRight ? right : left;
    // Each side is laid out from its outer edge inwards.
    const at = (offset: number) => isRight ? content - MARGIN - offset : MARGIN + offset;
    const box = (offset: number, y: number, width: number, height: number): Box => (
      { x: Math.min(at(offset), at(offset + width)), y, width, height }
    );
    const place = (branches: readonly Branch[], from: number, y: number) => {
      for (const branch of branches) {
        const { device } = branch.link;
        const to = device ? width - PADDING - DEVICE : from + WIRE;
        const height = branch.devices.length * ROW - GAP;
        placed.branches.push({
          branch,
          box: box(to, y, device ? DEVICE : SWITCH, height),
          wire: [at(from), at(to)],
        });
        if (device) {
          anchors.set(device, { x: at(to + DEVICE), y: y + height / 2, towards: isRight ? -1 : 1 });
        }
        place(branch.children, to + SWITCH, y);
        y += height + GAP;
      }
    };
    return side.reduce((y, region) => {
      placed.regions.push({ region, box: box(0, y, width, heightOf(region)) });
      let top = y + HEADING;
      for (const [name, below] of Map.groupBy(region.branches, ({ link }) => link.lower.root)) {
        const height = sum(below.map(({ devices }) => devices.length)) * ROW;
        placed.roots.push({ name, box: box(PADDING, top, CPU, height - GAP) });
        top += height;
      }
      place(region.branches, PADDING + CPU, y + HEADING);
      return y + heightOf(region) + PADDING;
    }, TOP);
  });
  return {
    ...placed,
    anchors,
    width: Math.max(content, MIN_WIDTH),
    height: Math.max(...bottoms) + BOTTOM,
    middle: MARGIN + left + (right ? gutter / 2 : gutter - 24),
    gutter,
  };
}
