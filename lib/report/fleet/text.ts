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
        [...skipped].map(([checks, group]) =>
          `${foldNames(group.map(({ name }) => name))}: ${checks}`
        ),
      ),
    ],
  );
}

function productLines(product: ComparedProduct, isOneOfSeveral: boolean, width: number): Line[] {
  const { name, hosts, groups } = product;
  const column = String(groups[0]?.hosts.length).length;
  const standard = isOneOfSeveral && hosts.length === 1 ? "alone  " : "alike  ";
  return [
    ...isOneOfSeveral ? wrap(name, width, "", "bold") : [],
    ...groups.flatMap(({ hosts, changes }, at) => {
      const differs = hosts.length === 1 ? "differs" : "differ ";
      const verb = at === 0 ? standard : differs;
      const lead = bold(`${String(hosts.length).padStart(column)} ${verb}  `);
      return [
        ...wrap(foldNames(hosts), width, lead),
        ...changeLines(changes, "others:", width, " ".repeat(column + 1)),
      ];
    }),
  ];
}

function headline({ products, nodes, missing, unreadable }: FleetAnswer): string {
  const countWithVerdict = (verdict: string) =>
    nodes.filter(({ health }) => health.verdict === verdict).length;
  const counts = [
    [countWithVerdict("fail"), "failed"],
    [countWithVerdict("warn"), "warned"],
    [countWithVerdict("unknown"), "of unknown health"],
    [nodes.filter(({ health }) => health.notChecked.length > 0).length, "not fully checked"],
    [missing.length, "missing"],
    [unreadable.length, "unreadable"],
  ] as const;
  const problems = present(counts.map(([count, what]) => count > 0 && `${count} ${what}`));
  const groups = sum(products.map(({ groups }) => groups.length));
  let text = counted(nodes.length, "node");
  if (products.length > 1) text += ` of ${products.length} products`;
  if (groups > products.length) text += ` in ${groups} groups`;
  else if (products.length > 1) text += ", alike within each";
  else text += problems.length > 0 ? " read and wired alike" : ", all alike";
  return problems.length > 0 ? `${text}; ${problems.join(", ")}` : text;
}
