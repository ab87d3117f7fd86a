/** The JSON of `topo matrix`, `topo tree` and `topo path`. */
import { pairs } from "../../base/lists.ts";
import { type Link, lowerEndOf } from "../../analysis/links.ts";
import type { Route } from "../../analysis/route.ts";
import { type Branch, switchTree } from "../../analysis/switch_tree.ts";
import type { Topology } from "../../analysis/topology.ts";
import type { Answer, HopJson } from "../../schema/answers.ts";
import type { MatrixView } from "../text/matrix.ts";
import { bottleneckOf } from "../text/path.ts";
import { busIdOf, linkJson, pathJson, rate } from "./report.ts";

export function matrixJson(topology: Topology, view: MatrixView): Answer<"matrix"> {
  const pairJson = (route: Route) => {
    const { pcieClass, pcieGbytesPerSec, peerAccess } = route;
    const shown = view.pcieOnly
      ? { ...route, label: pcieClass, gbytesPerSec: pcieGbytesPerSec }
      : route;
    return { ...pathJson(shown), peer_access: peerAccess };
  };
  return {
    devices: view.columns.map(({ name }) => name),
    paths: pairs(view.columns).filter(([a]) => view.rows.includes(a))
      .map(([a, b]) => pairJson(topology.route(a, b))),
  };
}

function hopJson(link: Link): HopJson {
  return {
    name: lowerEndOf(link),
    bus_id: busIdOf(link.device ?? link.lower),
    link: linkJson(link),
    ceiling_gbytes_per_s: rate(link.ceiling),
  };
}

export function treeJson(topology: Topology): Answer<"tree"> {
  const flatten = (branch: Branch, parent: string | null): Answer<"tree">["nodes"] => [
    {
      ...hopJson(branch.link),
      parent,
      root: branch.link.lower.root,
      numa_node: branch.devices[0]?.numaNode ?? null,
    },
    ...branch.children.flatMap((child) => flatten(child, lowerEndOf(branch.link))),
  ];
  return {
    nodes: switchTree(topology, topology.machine.devices).flatMap((it) => flatten(it, null)),
  };
}

export function routeJson(route: Route): Answer<"path"> {
  return {
    ...pathJson(route),
    bottleneck: bottleneckOf(route),
    staged: route.staged,
    hops: [...route.fromA, ...route.fromB.toReversed()].map(hopJson),
  };
}
