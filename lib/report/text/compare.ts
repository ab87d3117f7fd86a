/** The differences between nodes, for `topo diff` and `topo fleet`. */
import { counted, foldNames } from "../../base/words.ts";
import { type Change, describeChange } from "../../analysis/compare/diff.ts";
import type { PartChange } from "../../analysis/compare/parts.ts";
import { type Line, sections, styled, wrap } from "./lines.ts";

const STYLES = { shape: "red", link: "red", version: "yellow" } as const;

const withoutBusId = (text: string | null) => text && text.replace(/ at [\da-f:.]+$/, "");

/** Merges the same change on several devices into one, with a subject such as `GPU[0-3]`. */
export function foldChanges(changes: readonly Change[]): Change[] {
  const withoutDevice = (change: Change) => ({
    ...change,
    subject: "",
    before: withoutBusId(change.before),
    after: withoutBusId(change.after),
  });
  // A subject of several words is not a device's name, and stays in a group of its own.
  const groups = Map.groupBy(
    changes,
    (it) => it.subject.includes(" ") ? it : JSON.stringify(withoutDevice(it)),
  );
  return [...groups.values()].flatMap((group) => {
    const [first] = group;
    if (!first || group.length === 1) return group;
    return { ...withoutDevice(first), subject: foldNames(group.map(({ subject }) => subject)) };
  });
}

/** `oldValueLabel` introduces the value that is compared with, as in `x8 (was x16)`. */
export function changeLines(
  changes: readonly Change[],
  oldValueLabel: string,
  width: number,
  indent = "",
): Line[] {
  return foldChanges(changes).flatMap((it) =>
    wrap(describeChange(it, oldValueLabel), width, [
      indent,
      styled(STYLES[it.kind], it.kind.padEnd(9)),
    ])
  );
}

export function diffText(
  [a, b]: readonly string[],
  changes: readonly Change[],
  parts: readonly PartChange[],
  width: number,
): Line[] {
  return sections(
    changes.length === 0 ? wrap(`${a} and ${b} are alike.`, width) : [
      ...wrap(`${counted(changes.length, "change")} from ${a} to ${b}`, width, "", "bold"),
      ...changeLines(changes, "was", width),
    ],
    parts.flatMap(({ change, subject, before, after }) =>
      wrap(`${subject}: ${after} (was ${before})`, width, styled("cyan", change.padEnd(9)))
    ),
  );
}
