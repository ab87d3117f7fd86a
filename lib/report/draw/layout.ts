/**
 * Lays out a scene. NUMA nodes go left and right, with their devices facing a gutter in the middle
 * for the links between GPUs. A switch is as tall as its devices, so no PCIe line bends or crosses
 * another. All lengths are in pixels.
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
  /** The x of both ends of the branch's upstream link, a horizontal line to the box's middle. */
  readonly wire: readonly [from: number, to: number];
}

/** The point at which a link to another GPU leaves a device. */
interface Anchor {
  readonly x: number;
  readonly y: number;
  /** 1 when the link leaves to the right, and -1 to the left. */
  readonly towards: number;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  readonly regions: readonly { region: Region; box: Box }[];
  /** Each root complex, beside the branches below it. `null` where the input shows none. */
  readonly roots: readonly { name: string | null; box: Box }[];
  readonly branches: readonly PlacedBranch[];
  readonly anchors: ReadonlyMap<Device, Anchor>;
  /** The x at which the hub is drawn. */
  readonly middle: number;
  /** The width of the space for the links between GPUs. */
  readonly gutter: number;
}

export const MARGIN = 24;
const TITLE_HEIGHT = 76;
const LEGEND_HEIGHT = 48;
const REGION_PADDING = 12;
const REGION_HEADING_HEIGHT = 32;
/** One device, with the gap below it. */
const ROW_HEIGHT = 44;
const ROW_GAP = 8;
const ROOT_WIDTH = 60;
const SWITCH_WIDTH = 68;
const DEVICE_WIDTH = 204;
const WIRE_LENGTH = 118;
const MIN_WIDTH = 720;

const depthOf = (branches: readonly Branch[]): number =>
  Math.max(0, ...branches.map(({ children }) => children.length > 0 ? 1 + depthOf(children) : 0));
const rowsOf = ({ branches }: Region) => sum(branches.map(({ devices }) => devices.length));
const heightOf = (region: Region) =>
  REGION_HEADING_HEIGHT + rowsOf(region) * ROW_HEIGHT + REGION_PADDING - ROW_GAP;

/** Splits the regions into a left and a right side of about the same height. */
function splitIntoSides(regions: readonly Region[]): Region[][] {
  const sidesAt = (split: number) => [regions.slice(0, split), regions.slice(split)];
  const tallest = (split: number) => Math.max(...sidesAt(split).map((it) => sum(it.map(heightOf))));
  return sidesAt(minBy(range(regions.length, 1), (split) => [tallest(split), -split]) ?? 0);
}

function widthOfSide(side: readonly Region[]): number {
  if (side.length === 0) return 0;
  const switchLevels = depthOf(side.flatMap(({ branches }) => branches));
  return 2 * REGION_PADDING + ROOT_WIDTH + switchLevels * (WIRE_LENGTH + SWITCH_WIDTH) +
    WIRE_LENGTH + DEVICE_WIDTH;
}

function gutterWidth({ hub, chords }: Scene, hasTwoSides: boolean): number {
  if (hub) return hasTwoSides ? 240 : 150;
  if (chords.length > 0) return hasTwoSides ? 400 : 190;
  return hasTwoSides ? MARGIN : 0;
}

export function layOut(scene: Scene): Layout {
  const sides = splitIntoSides(scene.regions);
  const [left = 0, right = 0] = sides.map(widthOfSide);
  const gutter = gutterWidth(scene, right > 0);
  const contentWidth = 2 * MARGIN + left + gutter + right;

  const placed = {
    regions: [] as Layout["regions"][number][],
    roots: [] as Layout["roots"][number][],
    branches: [] as PlacedBranch[],
  };
  const anchors = new Map<Device, Anchor>();
  const bottoms = sides.map((side, index) => {
    const isRight = index === 1;
    const width = isRight ? right : left;
    // Each side is laid out from its outer edge inwards.
    const xAt = (offset: number) => isRight ? contentWidth - MARGIN - offset : MARGIN + offset;
    const box = (offset: number, y: number, width: number, height: number): Box => (
      { x: Math.min(xAt(offset), xAt(offset + width)), y, width, height }
    );
    const place = (branches: readonly Branch[], from: number, y: number) => {
      for (const branch of branches) {
        const { device } = branch.link;
        const to = device ? width - REGION_PADDING - DEVICE_WIDTH : from + WIRE_LENGTH;
        const height = branch.devices.length * ROW_HEIGHT - ROW_GAP;
        placed.branches.push({
          branch,
          box: box(to, y, device ? DEVICE_WIDTH : SWITCH_WIDTH, height),
          wire: [xAt(from), xAt(to)],
        });
        if (device) {
          anchors.set(device, {
            x: xAt(to + DEVICE_WIDTH),
            y: y + height / 2,
            towards: isRight ? -1 : 1,
          });
        }
        place(branch.children, to + SWITCH_WIDTH, y);
        y += height + ROW_GAP;
      }
    };
    return side.reduce((y, region) => {
      placed.regions.push({ region, box: box(0, y, width, heightOf(region)) });
      let top = y + REGION_HEADING_HEIGHT;
      for (const [name, below] of Map.groupBy(region.branches, ({ link }) => link.lower.root)) {
        const height = sum(below.map(({ devices }) => devices.length)) * ROW_HEIGHT;
        placed.roots.push({ name, box: box(REGION_PADDING, top, ROOT_WIDTH, height - ROW_GAP) });
        top += height;
      }
      place(region.branches, REGION_PADDING + ROOT_WIDTH, y + REGION_HEADING_HEIGHT);
      return y + heightOf(region) + REGION_PADDING;
    }, TITLE_HEIGHT);
  });
  return {
    ...placed,
    anchors,
    width: Math.max(contentWidth, MIN_WIDTH),
    height: Math.max(...bottoms) + LEGEND_HEIGHT,
    middle: MARGIN + left + (right ? gutter / 2 : gutter - MARGIN),
    gutter,
  };
}
