/** `topo diff` and `topo fleet`. */
import { counted, foldNames } from "../../base/words.ts";
import { sum } from "../../base/lists.ts";
import { type Change, describeChange } from "../../analysis/compare/diff.ts";
import type { Group } from "../../analysis/compare/fleet.ts";
import { bold, dim, type Line, sections, styled, wrap } from "./lines.ts";

const STYLES = { shape: "red", link: "red", version: "yellow" } as const;

const withoutBusId = (text: string | null) => text && text.replace(/ at [\da-f:.]+$/, "");

/** The same change on several devices takes one line. */
function changeLines(changes: readonly Change[], was: string, width: number, indent = ""): Line[] {
  const general = (it: Change) => ({
    ...it,
    subject: "",
    before: withoutBusId(it.before),
    after: withoutBusId(it.after),
  });
  const alike = Map.groupBy(
    changes,
    (it) => it.subject.includes(" ") ? it : JSON.stringify(general(it)),
  );
  return [...alike.values()].flatMap((group) => {
    const [first, another] = group;
    if (!first) return [];
    const shown = another
      ? { ...general(first), subject: foldNames(group.map(({ subject }) => subject)) }
      : first;
    return wrap(describeChange(shown, was), width, [
      indent,
      styled(STYLES[first.kind], first.kind.padEnd(9)),
    ]);
  });
}

export function diffText(
  [a, b]: readonly string[],
  changes: readonly Change[],
  width: number,
): Line[] {
  if (changes.length === 0) return wrap(`${a} and ${b} are alike.`, width);
  return [
    ...wrap(`${counted(changes.length, "change")} from ${a} to ${b}`, width, "", "bold"),
    ...changeLines(changes, "was", width),
  ];
}

export function fleetText(
  groups: readonly Group[],
  unreadable: readonly { path: string; reason: string }[],
  width: number,
): Line[] {
  const nodes = counted(sum(groups.map(({ hosts }) => hosts.length)), "node");
  const column = String(groups[0]?.hosts.length).length;
  return sections(
    [bold(groups.length === 1 ? `${nodes}, all alike` : `${nodes} in ${groups.length} groups`)],
    groups.flatMap(({ hosts, changes }, at) => {
      const verb = at === 0 ? "alike  " : hosts.length === 1 ? "differs" : "differ ";
      return [
        ...wrap(
          foldNames(hosts),
          width,
          bold(`${String(hosts.length).padStart(column)} ${verb}  `),
        ),
        ...changeLines(changes, "others:", width, " ".repeat(column + 1)),
      ];
    }),
    unreadable.flatMap(({ path, reason }) =>
      wrap(`${path}: ${reason}`, width, dim("unreadable  "))
    ),
  );
}
