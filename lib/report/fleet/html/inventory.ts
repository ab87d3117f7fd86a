/** The parts in the acceptance record: the totals for each model, and a list for each node. */
import type { Inventory } from "../../../analysis/compare/inventory.ts";
import { unique } from "../../../base/lists.ts";
import { compareNames } from "../../../base/words.ts";
import type { Markup } from "../../markup.ts";
import type { FleetNode } from "../answer.ts";
import {
  badge,
  type Content,
  foldable,
  longTable,
  nameList,
  note,
  table,
  tag,
} from "./elements.ts";

/** A node's list of parts takes up to a printed page, so a larger fleet has its lists folded. */
const MAX_NODES_OPEN = 32;

const COLUMNS: Record<string, (part: Inventory[number]) => string | number | null> = {
  Part: (it) => it.name,
  "Bus id": (it) => it.bus_id,
  Slot: (it) => it.slot,
  Module: (it) => it.module_id,
  Model: (it) => it.model,
  Firmware: (it) => it.firmware,
  Serial: (it) => it.serial,
  "GUID or UUID": (it) => it.guid ?? it.uuid,
};

/** `idOf` gives the target of the links to a node. */
export function inventorySection(
  nodes: readonly FleetNode[],
  idOf: (node: FleetNode) => string,
): Content {
  const isOpen = nodes.length <= MAX_NODES_OPEN;
  const lists = nodes.map((node) =>
    foldable([tag("strong", node.name), badge(node.health.verdict)], isOpen, [
      tag("div", [partsTable(node.inventory ?? [])], { id: idOf(node) }),
    ])
  );
  return [
    totals(nodes),
    tag("h3", "By node"),
    !isOpen && note(
      `With more than ${MAX_NODES_OPEN} nodes, each node's list of parts and serials is folded, ` +
        "and is printed only when opened. topo fleet --format xlsx gives them all as one sheet.",
    ),
    tag("div.serials", lists),
  ];
}

function totals(nodes: readonly FleetNode[]): Markup {
  const parts = nodes.flatMap(({ name, inventory = [] }) =>
    inventory.map((it) => (
      { host: name, cells: [it.kind, it.model ?? "", it.part_number ?? "", it.firmware ?? ""] }
    ))
  );
  const rows = [...Map.groupBy(parts, ({ cells }) => cells.join("\n"))]
    .sort(([a], [b]) => compareNames(a, b))
    .map(([, group]) => {
      const hosts = unique(group.map(({ host }) => host));
      const where = hosts.length === nodes.length ? "all" : [nameList(hosts)];
      return [String(group.length), ...group[0]?.cells ?? [], where];
    });
  return longTable("totals", ["Count", "Kind", "Model", "Part number", "Firmware", "Nodes"], rows);
}

/** Without the columns that are empty on this node. */
function partsTable(parts: Inventory): Markup {
  if (parts.length === 0) return note("The input shows no parts.");
  const columns = Object.entries(COLUMNS).filter(([, cell]) =>
    parts.some((it) => cell(it) !== null)
  );
  const rows = parts.map((part) => columns.map(([, cell]) => String(cell(part) ?? "")));
  return table("parts", columns.map(([name]) => name), rows);
}
