/** `topo draw --format dot`: the scene as a graph for Graphviz. */
import { memoize } from "../../base/lists.ts";
import type { Branch } from "../../analysis/switch_tree.ts";
import { describeSwitch } from "../text/cells.ts";
import { printable } from "../printable.ts";
import { deviceDetail, deviceTitle, pcieWire, type Scene, type Wire } from "./scene.ts";
import { BOXES, COLOURS } from "./svg.ts";

/** Graphviz reads backslash escapes and HTML entities in a label. */
function quoted(...lines: string[]): string {
  const escape = (line: string) =>
    printable(line).replace(/[\\"]/g, "\\$&").replaceAll("&", "&amp;");
  return `"${lines.filter(Boolean).map(escape).join("\\n")}"`;
}

export function drawDot(scene: Scene): string {
  const { title, regions, hub, chords } = scene;
  let nodes = 0;
  const idOf = memoize((_: object) => `n${nodes++}`);
  const node = (key: object, kind: keyof typeof BOXES, ...lines: string[]) => {
    const [fill, border] = BOXES[kind];
    return `${idOf(key)} [label=${quoted(...lines)}, fillcolor="${fill}", color="${border}"];`;
  };
  const edge = (from: object, to: object, wire: Wire, colour: string, extraAttributes = "") => {
    const style = wire.isDegraded ? `style=dashed, color="${COLOURS.fault}"` : `color="${colour}"`;
    const attributes = `label=${quoted(wire.label)}, penwidth=${wire.weight}, ${style}`;
    return `${idOf(from)} -- ${idOf(to)} [${attributes}${extraAttributes}];`;
  };
  const below = (parent: object) => ({ link, children }: Branch): string[] => {
    const { device } = link;
    return [
      device
        ? node(device, device.kind, deviceTitle(device, scene), deviceDetail(device))
        : node(link, "switch", describeSwitch(link)),
      edge(parent, device ?? link, pcieWire(link), COLOURS.pcie),
      ...children.flatMap(below(link)),
    ];
  };
  const indent = (lines: readonly string[]) => lines.map((line) => `  ${line}`);
  const body = [
    `graph [label=${quoted(title, scene.policyNote)}, labelloc=t, rankdir=LR, fontname=Helvetica];`,
    `node [shape=box, style="filled,rounded", fontname=Helvetica];`,
    "edge [fontname=Helvetica, fontsize=10];",
    ...regions.flatMap((region, at) => [
      `subgraph cluster_${at} {`,
      ...indent([
        `label=${quoted(region.title, region.detail)};`,
        node(region, "cpu", "CPU"),
        ...region.branches.flatMap(below(region)),
      ]),
      "}",
    ]),
    ...hub
      ? [
        node(hub, "nvswitch", hub.label),
        ...hub.spokes.map((it) => edge(it.gpu, hub, it, COLOURS.gpuLink)),
      ]
      : [],
    ...chords.map((it) => edge(...it.ends, it, COLOURS.gpuLink, ", constraint=false")),
  ];
  return ["graph topo {", ...indent(body), "}", ""].join("\n");
}
