/** The differences between nodes. */
import { counted, foldNames } from "../../base/words.ts";

import { type Change, describeChange } from "../../analysis/compare/diff.ts";
import type { PartChange } from "../../analysis/compare/parts.ts";
import { type Line, sections, styled, wrap } from "./lines.ts";

const STYLES = { shape: "red", link: "red", version: "yellow" } as const;

const withoutBusId = (text: string | null) => text && text.replace(/ at [\da-f:.]+$/, "");

/** Makes one change of the same change on several devices. */
export function foldChanges(changes: readonly Change[]): Change[] {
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
    return another
      ? { ...general(first), subject: foldNames(group.map(({ subject }) => subject)) }
      : first;
  });
}

export function changeLines(
  changes: readonly Change[],
  was: string,
  width: number,
  indent = "",
): Line[] {
  return foldChanges(changes).flatMap((it) =>
    wrap(describeChange(it, was), width, [indent, styled(STYLES[it.kind], it.kind.padEnd(9))])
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
