/** `topo draw`: a picture that needs no font, script or other file. */
import type { Finding } from "../../analysis/finding.ts";
import { present } from "../../base/lists.ts";
import { round } from "../../base/units.ts";
import { busIdOf } from "../json/report.ts";
import { element, type Markup } from "../markup.ts";
import { printable } from "../printable.ts";
import { type Box, type Layout, layOut, MARGIN, type PlacedBranch } from "./layout.ts";
import {
  type Chord,
  deviceDetail,
  deviceTitle,
  pcieWire,
  type Scene,
  type Wire,
  wire,
} from "./scene.ts";

export const COLOURS = {
  ink: "#1f2933",
  faint: "#5f6c7b",
  pcie: "#7b8794",
  gpuLink: "#2f9e44",
  fault: "#d6336c",
  warning: "#e67700",
};

/** The fill and border colours of each kind of box. */
export const BOXES = {
  gpu: ["#d3f9d8", "#2f9e44"],
  accelerator: ["#d3f9d8", "#2f9e44"],
  nvswitch: ["#ebfbee", "#2f9e44"],
  nic: ["#d0ebff", "#1c7ed6"],
  nvme: ["#fff3bf", "#e8a200"],
  switch: ["#ffffff", "#7b8794"],
  cpu: ["#e4e7eb", "#52606d"],
  region: ["#f7f9fb", "#d5dbe1"],
} as const;

/**
 * The mean width of a letter in the widest of the usual sans-serif fonts, as a share of its size.
 */
const LETTER_WIDTH = 0.62;
const BOLD_WIDENING = 1.12;
const TEXT_SIZE = 10;

export const colourOf = ({ status }: Pick<Finding, "status">): string =>
  status === "fail" ? COLOURS.fault : COLOURS.warning;

export function rectangle(
  box: Box,
  kind: keyof typeof BOXES,
  fault?: Pick<Finding, "status">,
): Markup {
  const [fill, stroke] = BOXES[kind];
  const edge = fault ? { stroke: colourOf(fault), "stroke-width": 3 } : { stroke };
  return element("rect", { ...box, rx: kind === "region" ? 10 : 5, fill, ...edge });
}

interface TextStyle {
  readonly size?: number;
  readonly bold?: boolean;
  readonly fill?: string;
  readonly anchor?: "start" | "middle";
  readonly turned?: boolean;
}

/** How many letters fit into `room` pixels. This is an estimate, since the font is the viewer's. */
export function lettersIn(room: number, { size = TEXT_SIZE, bold }: TextStyle): number {
  return Math.floor(room / (size * LETTER_WIDTH * (bold ? BOLD_WIDENING : 1)));
}

/** One line of text, which is cut if it is wider than `room`. */
export function label(
  text: string,
  x: number,
  y: number,
  room: number,
  style: TextStyle = {},
): Markup {
  const { size = TEXT_SIZE, bold, fill = COLOURS.faint, anchor = "middle", turned } = style;
  const letters = [...printable(text)];
  const most = lettersIn(room, style);
  return element("text", {
    x: round(x, 1),
    y: round(y, 1),
    "font-size": size,
    "font-weight": bold ? "bold" : null,
    "text-anchor": anchor,
    transform: turned ? `rotate(-90 ${x} ${y})` : null,
    fill,
  }, letters.length > most ? `${letters.slice(0, Math.max(most - 1, 0)).join("")}…` : text);
}

function stroke(d: string, wire: Wire, colour: string): Markup {
  return element("path", {
    d,
    fill: "none",
    stroke: wire.isDegraded ? COLOURS.fault : colour,
    "stroke-width": wire.weight,
    "stroke-dasharray": wire.isDegraded ? "7 4" : null,
  });
}

/** A horizontal link with its label above. A degraded link is dashed, and its label is bold. */
function drawWire(
  [from, to]: readonly [number, number],
  y: number,
  wire: Wire,
  colour: string,
): Markup[] {
  const style = wire.isDegraded ? { bold: true, fill: COLOURS.fault } : {};
  // A label that would reach into the boxes at the two ends continues below the line.
  const fits = wire.label.length <= lettersIn(Math.abs(to - from), style);
  const [, above = wire.label, below] = fits
    ? []
    : /^(\w+,|.+?(?= \()) (.+)$/.exec(wire.label) ?? [];
  const x = (from + to) / 2;
  return present([
    stroke(`M${from} ${y}H${to}`, wire, colour),
    above !== "" && label(above, x, y - wire.weight / 2 - 4, 160, style),
    below !== undefined && label(below, x, y + wire.weight / 2 + 11, 160, style),
  ]);
}

function drawBranch({ branch: { link }, box, wire }: PlacedBranch, scene: Scene): Markup[] {
  const { device } = link;
  const fault = scene.faults.get(device?.name ?? "");
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const detail = device ? deviceDetail(device) : busIdOf(link.lower)?.slice(-7) ?? "";
  const name = {
    size: device ? 13 : 11,
    bold: device !== null,
    fill: fault ? colourOf(fault) : COLOURS.ink,
  };
  return [
    ...drawWire(wire, y, pcieWire(link), COLOURS.pcie),
    rectangle(box, device?.kind ?? "switch", fault),
    label(
      device ? deviceTitle(device, scene) : "switch",
      x,
      detail ? y - 2 : y + 4,
      box.width - 8,
      name,
    ),
    label(detail, x, y + 11, box.width - (device ? 20 : 8)),
  ];
}

function drawRoot({ name, box }: Layout["roots"][number]): Markup[] {
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  return present([
    rectangle(box, "cpu"),
    label(name ? "root" : "CPU", x, name ? y - 2 : y + 4, box.width, {
      size: 11,
      fill: COLOURS.ink,
    }),
    name !== null && label(name.replace("pci", ""), x, y + 11, box.width),
  ]);
}

function drawHub(
  { label: name, spokes }: NonNullable<Scene["hub"]>,
  { anchors, middle }: Layout,
): Markup[] {
  const ends = spokes.flatMap((spoke) => {
    const anchor = anchors.get(spoke.gpu);
    return anchor ? [{ spoke, anchor }] : [];
  });
  const ys = ends.map(({ anchor }) => anchor.y);
  const centre = (Math.min(...ys) + Math.max(...ys)) / 2;
  const height = Math.max(Math.max(...ys) - Math.min(...ys) + 40, 130);
  return [
    ...ends.flatMap(({ spoke, anchor }) =>
      drawWire([anchor.x, middle - anchor.towards * 22], anchor.y, spoke, COLOURS.gpuLink)
    ),
    rectangle({ x: middle - 22, y: centre - height / 2, width: 44, height }, "nvswitch"),
    label(name, middle + 4, centre, height, {
      size: 12,
      bold: true,
      fill: COLOURS.ink,
      turned: true,
    }),
  ];
}

/** GPUs on one side are joined by an arc that widens with their distance, and others by a curve. */
function drawChord(chord: Chord, { anchors, gutter }: Layout, isLabelled: boolean): Markup[] {
  const [a, b] = chord.ends.map((end) => anchors.get(end));
  if (!a || !b) return [];
  const isArc = a.towards === b.towards;
  const reach = isArc ? Math.min(36 + Math.abs(a.y - b.y) * 0.55, 210) : gutter / 2;
  const controlA = a.x + a.towards * reach;
  const controlB = b.x + b.towards * reach;
  const d = `M${a.x} ${a.y}C${controlA} ${a.y} ${controlB} ${b.y} ${b.x} ${b.y}`;
  const x = (a.x + b.x) / 2 + (isArc ? a.towards * (reach * 0.75 + 24) : 0);
  const y = (a.y + b.y) / 2;
  return present([
    stroke(d, chord, COLOURS.gpuLink),
    isLabelled && label(chord.label, x, isArc ? y + 4 : y - 8, 60),
  ]);
}

type LegendEntry = readonly [text: string, sample: Wire, colour: string];

const MAX_LINK_KINDS_IN_LEGEND = 4;

/** Where the links between GPUs have no labels, the legend shows the line of each kind of link. */
function gpuLinkEntries({ hub, chords }: Scene, hasLabels: boolean, sample: Wire): LegendEntry[] {
  if (hub || (hasLabels && chords.length > 0)) {
    const isXgmi = (hub?.spokes ?? chords)[0]?.label.includes("XGMI");
    return [[isXgmi ? "xGMI" : "NVLink", sample, COLOURS.gpuLink]];
  }
  const describe = ({ label, gbytesPerSec }: Chord) =>
    gbytesPerSec ? `${label} ${round(gbytesPerSec)} GB/s` : label;
  const kinds = new Map(chords.map((chord) => [describe(chord), chord]));
  return [...kinds].slice(0, MAX_LINK_KINDS_IN_LEGEND)
    .map(([text, chord]) => [text, chord, COLOURS.gpuLink]);
}

function drawLegend(scene: Scene, layout: Layout, hasLabels: boolean): Markup[] {
  const sample = wire("", 32);
  const wires = [
    ...scene.hub?.spokes ?? [],
    ...layout.branches.map(({ branch }) => pcieWire(branch.link)),
  ];
  const entries = present<LegendEntry>([
    ["PCIe", sample, COLOURS.pcie],
    ...gpuLinkEntries(scene, hasLabels, sample),
    wires.some(({ isDegraded }) => isDegraded) &&
    ["below its best", { ...sample, isDegraded: true }, COLOURS.fault],
  ]);
  let x = MARGIN;
  const y = layout.height - 26;
  const keys = entries.flatMap(([text, wire, colour]) => {
    const start = x;
    x += 60 + text.length * 7;
    return [
      stroke(`M${start} ${y}h30`, wire, colour),
      label(text, start + 38, y + 4, 200, { size: 11, anchor: "start" }),
    ];
  });
  return [...keys, label("thicker is faster", x, y + 4, 200, { size: 11, anchor: "start" })];
}

export function drawSvg(scene: Scene): string {
  const layout = layOut(scene);
  const { width, height } = layout;
  const room = width - 2 * MARGIN;
  // Links between GPUs are labelled only if no GPU has two, since labels would then cover lines.
  const hasLabels = scene.chords.length <= layout.anchors.size / 2 &&
    new Set(scene.chords.flatMap(({ ends }) => ends)).size === scene.chords.length * 2;
  return page(scene.title, width, height, [
    label(scene.title, MARGIN, 36, room, {
      size: 18,
      bold: true,
      fill: COLOURS.ink,
      anchor: "start",
    }),
    label(scene.subtitle, MARGIN, 56, room, { size: 12, anchor: "start" }),
    ...scene.policyNote
      ? [label(scene.policyNote, MARGIN, 15, room, { size: 10, anchor: "start" })]
      : [],
    ...layout.regions.flatMap(({ region: { title, detail }, box }) => [
      rectangle(box, "region"),
      label(title, box.x + 12, box.y + 21, 200, {
        size: 12,
        bold: true,
        fill: COLOURS.ink,
        anchor: "start",
      }),
      label(detail, box.x + 130, box.y + 21, box.width - 140, { anchor: "start" }),
    ]),
    ...layout.roots.flatMap(drawRoot),
    ...scene.chords.flatMap((chord) => drawChord(chord, layout, hasLabels)),
    ...scene.hub ? drawHub(scene.hub, layout) : [],
    ...layout.branches.flatMap((branch) => drawBranch(branch, scene)),
    ...drawLegend(scene, layout, hasLabels),
  ]);
}

export function page(
  title: string,
  width: number,
  height: number,
  content: readonly Markup[],
): string {
  const attributes = {
    xmlns: "http://www.w3.org/2000/svg",
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    "font-family": "Helvetica, Arial, sans-serif",
  };
  const background = element("rect", { width, height, fill: "#ffffff" });
  return `${
    element("svg", attributes, [element("title", {}, title), background, ...content]).xml
  }\n`;
}
