/** `topo fleet` for a terminal. */
import { type ComparedProduct, sharedFindings } from "../../analysis/compare/fleet.ts";
import { describeDuplicate } from "../../analysis/compare/roster.ts";
import { present, sum } from "../../base/lists.ts";
import { counted, foldNames } from "../../base/words.ts";
import { findingLines } from "../findings.ts";
import { changeLines } from "../text/compare.ts";
import { bold, dim, type Line, sections, styled, wrap } from "../text/lines.ts";
import { describeStale, type FleetAnswer, isShown } from "./answer.ts";

export function fleetText(answer: FleetAnswer, width: number): Line[] {
  const { products, nodes, missing, duplicates, stale, unreadable } = answer;
  const policy = nodes[0]?.health.policy;
  const skipped = Map.groupBy(
    nodes.filter(({ health }) => health.notChecked.length > 0),
    ({ health }) => health.notChecked.map(({ check }) => check).join(" "),
  );
  const notes = (lead: Line, texts: readonly string[]) =>
    texts.flatMap((it) => wrap(it, width, lead));
  return sections(
    wrap(headline(answer), width, "", "bold"),
    ...products.map((it) => productLines(it, products.length > 1, width)),
    findingLines(sharedFindings(nodes).filter(isShown), width),
    [
      ...notes(styled("red", "missing     "), missing.length > 0 ? [foldNames(missing)] : []),
      ...notes(dim("policy      "), policy ? [policy.path] : []),
      ...notes(dim("unreadable  "), unreadable.map(({ path, reason }) => `${path}: ${reason}`)),
      ...notes(dim("duplicate   "), duplicates.map(describeDuplicate)),
      ...notes(dim("stale       "), describeStale(stale)),
      ...notes(
        dim("not checked "),
        [...skipped].map(([checks, own]) => `${foldNames(own.map(({ name }) => name))}: ${checks}`),
      ),
    ],
  );
}

function productLines(product: ComparedProduct, isNamed: boolean, width: number): Line[] {
  const { name, hosts, groups } = product;
  const column = String(groups[0]?.hosts.length).length;
  const standard = isNamed && hosts.length === 1 ? "alone  " : "alike  ";
  return [
    ...isNamed ? wrap(name, width, "", "bold") : [],
    ...groups.flatMap(({ hosts, changes }, at) => {
      const verb = at === 0 ? standard : hosts.length === 1 ? "differs" : "differ ";
      const lead = bold(`${String(hosts.length).padStart(column)} ${verb}  `);
      return [
        ...wrap(foldNames(hosts), width, lead),
        ...changeLines(changes, "others:", width, " ".repeat(column + 1)),
      ];
    }),
  ];
}

function headline({ products, nodes, missing, unreadable }: FleetAnswer): string {
  const having = (verdict: string) =>
    nodes.filter(({ health }) => health.verdict === verdict).length;
  const counts = [
    [having("fail"), "failed"],
    [having("warn"), "warned"],
    [having("unknown"), "of unknown health"],
    [nodes.filter(({ health }) => health.notChecked.length > 0).length, "not fully checked"],
    [missing.length, "missing"],
    [unreadable.length, "unreadable"],
  ] as const;
  const rest = present(counts.map(([count, what]) => count > 0 && `${count} ${what}`));
  const groups = sum(products.map(({ groups }) => groups.length));
  const isMixed = products.length > 1;
  const likeness = groups > products.length
    ? ` in ${groups} groups`
    : isMixed
    ? ", alike within each"
    : rest.length > 0
    ? " read and wired alike"
    : ", all alike";
  return `${counted(nodes.length, "node")}${
    isMixed ? ` of ${products.length} products` : ""
  }${likeness}${rest.length > 0 ? `; ${rest.join(", ")}` : ""}`;
}
