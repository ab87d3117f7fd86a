/**
 * `topo fleet --format html`: the acceptance record, a single page without scripts or other files.
 */
import { describeChange } from "../../../analysis/compare/diff.ts";
import { type ComparedProduct, differingHosts } from "../../../analysis/compare/fleet.ts";
import { describeDuplicate } from "../../../analysis/compare/roster.ts";
import { VERDICTS } from "../../../analysis/finding.ts";
import { present } from "../../../base/lists.ts";
import { counted } from "../../../base/words.ts";
import { element, type Markup } from "../../markup.ts";
import { foldChanges } from "../../text/compare.ts";
import { describeStale, type FleetAnswer, type FleetNode } from "../answer.ts";
import { badge, type Content, longTable, nameList, note, tag } from "./elements.ts";
import { failingSection, findingsSection } from "./findings.ts";
import { formatTime, heading, type Run } from "./heading.ts";
import { inventorySection } from "./inventory.ts";
import { STYLE } from "./style.ts";

const CONTENT_SECURITY_POLICY =
  "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

export function acceptanceRecord(answer: FleetAnswer, run: Run): string {
  const { nodes, products } = answer;
  const failing = nodes.filter(hasFailed);
  // Ids are made of numbers, since a host can have any name.
  const numbers = new Map(nodes.map((node, at) => [node, at]));
  const failureId = (node: FleetNode) => `failure-${numbers.get(node)}`;
  const partsId = (node: FleetNode) => `parts-${numbers.get(node)}`;
  const inputs = inputRows(answer);
  const sections = present<[id: string, title: string, Content]>([
    ["nodes", "Nodes", nodesSection(answer, (it) => (hasFailed(it) ? failureId : partsId)(it))],
    ["differences", "Differences", products.flatMap(differencesOf)],
    ["findings", "Findings", findingsSection(nodes)],
    inputs.length > 0 &&
    ["inputs", "Inputs", [longTable("differences", ["Remark", "Input"], inputs)]],
    failing.length > 0 && ["failing", "Failing nodes", failingSection(failing, failureId)],
    ["parts", "Parts", inventorySection(nodes, partsId)],
  ]);
  const head = tag("head", [
    element("meta", { charset: "utf-8" }),
    element("meta", { "http-equiv": "Content-Security-Policy", content: CONTENT_SECURITY_POLICY }),
    element("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    tag("title", `Acceptance record, ${counted(nodes.length, "node")}, ${formatTime(run.time)}`),
    { xml: `<style>${STYLE}</style>` },
  ]);
  const body = [
    heading(answer, run),
    tag("nav", sections.map(([id, title]) => tag("a", title, { href: `#${id}` }))),
    ...sections.map(([id, title, content]) =>
      tag("section", [tag("h2", title), tag("div", content)], { id })
    ),
  ];
  const page = tag("html", [head, tag("body", body)], { lang: "en" });
  return `<!DOCTYPE html>\n${page.xml}`;
}

const hasFailed = ({ health }: FleetNode) => health.verdict === "fail";

function nodesSection(answer: FleetAnswer, idOf: (node: FleetNode) => string): Content {
  const { nodes, products, missing, unreadable } = answer;
  const differing = new Set(differingHosts(products));
  const grid = (status: string, tiles: readonly Markup[]) =>
    tiles.length === 0 ? [] : [
      tag("h3", [badge(status), tag("span", String(tiles.length))]),
      tag(`div.grid.${status}`, tiles),
    ];
  const tileOf = (node: FleetNode) =>
    tag("a", node.name + (differing.has(node.name) ? " ≠" : ""), { href: `#${idOf(node)}` });
  return [
    differing.size > 0 && note("≠ marks a node that differs from the standard of its product."),
    ...grid("missing", missing.map((name) => tag("span", name))),
    ...grid("unreadable", unreadable.map(({ path }) => tag("a", path, { href: "#inputs" }))),
    ...VERDICTS.toReversed().flatMap((verdict) =>
      grid(verdict, nodes.filter(({ health }) => health.verdict === verdict).map(tileOf))
    ),
  ];
}

function differencesOf({ name, hosts, groups: [standard, ...others] }: ComparedProduct): Markup[] {
  const rows = others.map(({ hosts, changes }) => [
    [nameList(hosts)],
    foldChanges(changes).map((it) => tag("p", describeChange(it, "standard:"))),
  ]);
  const summary = hosts.length === 1
    ? "The only node of this product, so it is compared with no other"
    : others.length === 0
    ? `All ${hosts.length} nodes are alike`
    : `The standard is the largest group, ${standard?.hosts.length} of ${hosts.length} nodes`;
  return present([
    tag("h3", name),
    tag("p.note", [tag("span", `${summary}: `), nameList(standard?.hosts ?? [])]),
    rows.length > 0 && longTable("differences", ["Nodes", "Difference"], rows),
  ]);
}

function inputRows({ nodes, unreadable, duplicates, stale }: FleetAnswer): Content[][] {
  const unnamed = nodes.filter(({ isNamed }) => !isNamed).map(({ name }) => name);
  return [
    ...unreadable.map(({ path, reason }) => ["unreadable", `${path}: ${reason}`]),
    ...describeStale(stale).map((it) => ["stale", it]),
    ...unnamed.length > 0 ? [["named after its file", [nameList(unnamed)]]] : [],
    ...duplicates.map((it) => ["captured more than once", describeDuplicate(it)]),
  ];
}
