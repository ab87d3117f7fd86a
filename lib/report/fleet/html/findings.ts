/** The findings of the acceptance record: those of the fleet, and those of each failing node. */
import { sharedFindings } from "../../../analysis/compare/fleet.ts";
import type { Finding, Part } from "../../../analysis/finding.ts";
import { present, unique } from "../../../base/lists.ts";
import { counted } from "../../../base/words.ts";
import type { Markup } from "../../markup.ts";
import { type FleetNode, isShown } from "../answer.ts";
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

/** Each failing node takes a printed page, so any further ones are folded. */
const MAX_OPEN_NODES = 10;

/** A finding about more parts than this gives only their names, without slots and serials. */
const MAX_PARTS_NAMED = 4;

const HEADINGS = ["Status", "Check", "Nodes", "Finding"];

export function findingsSection(nodes: readonly FleetNode[]): Content {
  const shown = sharedFindings(nodes).filter(isShown);
  const tableOf = (findings: readonly Finding[]) =>
    longTable("findings", HEADINGS, findings.map((it) => rowOf(it, [nameList(it.hosts ?? [])])));
  const open = shown.filter((it) => !it.silenced);
  const silenced = shown.filter((it) => it.silenced);
  const notCheckedByReason = Map.groupBy(
    nodes.flatMap(({ name, health }) => health.notChecked.map((it) => ({ ...it, name }))),
    ({ check, reason }) => `${check} ${reason}`,
  );
  const notCheckedRows = [...notCheckedByReason.values()].map((group) => {
    const { check = "", reason = "" } = group[0] ?? {};
    return ["not run", check, [nameList(group.map(({ name }) => name))], reason];
  });
  return [
    open.length > 0 ? tableOf(open) : note("No check failed or warned."),
    ...silenced.length > 0 ? [tag("h3", "Silenced by the policy"), tableOf(silenced)] : [],
    ...notCheckedRows.length > 0
      ? [
        tag("h3", "Not checked for lack of evidence"),
        longTable("findings", HEADINGS.with(-1, "Reason"), notCheckedRows),
      ]
      : [],
  ];
}

function rowOf(finding: Finding, where: Content): Content[] {
  const { status, check, message, fix, silenced, varies, hosts = [] } = finding;
  return [[badge(silenced ? "silenced" : status)], check, where, [
    tag("p", message),
    varies && note(`The figures are those of ${hosts[0]}.`),
    silenced ? note(`Until ${silenced.until}: ${silenced.reason}`) : !!fix && note(`→ ${fix}`),
  ]];
}

/** `idOf` gives the target of the links to a node. */
export function failingSection(
  failing: readonly FleetNode[],
  idOf: (node: FleetNode) => string,
): Content {
  return [
    failing.length > MAX_OPEN_NODES && note(
      `The first ${MAX_OPEN_NODES} of ${counted(failing.length, "node")} are open. ` +
        "The others are folded, and their pictures are printed only when opened.",
    ),
    ...failing.map((node, at) => {
      const findings = node.health.findings.filter(isShown);
      const causes = findings.filter(({ status }) => status === findings[0]?.status);
      const summary = [
        tag("strong", node.name),
        tag("span.note", unique(causes.map(({ check }) => check)).join(", ")),
      ];
      const rows = findings.map((it) => rowOf(it, partsCell(it.parts)));
      return foldable(summary, at < MAX_OPEN_NODES, [
        tag("div", [table("findings", HEADINGS.with(2, "Parts"), rows)], { id: idOf(node) }),
        node.picture !== undefined && { xml: node.picture },
      ]);
    }),
  ];
}

function partsCell(parts: readonly Part[]): Markup[] {
  if (parts.length > MAX_PARTS_NAMED) return [nameList(parts.map(({ name }) => name))];
  return parts.flatMap(({ name, slot, serial }) =>
    present([
      tag("p", slot ? `${name} in slot ${slot}` : name),
      !!serial && note(`serial ${serial}`),
    ])
  );
}
