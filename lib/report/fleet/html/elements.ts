/** The HTML elements of the acceptance record. Strings are always written as text. */
import { present } from "../../../base/lists.ts";
import { foldNames } from "../../../base/words.ts";
import { element, type Markup } from "../../markup.ts";

const MAX_NAMES_WITHOUT_BREAKS = 4;

export type Content = string | readonly (Markup | false | null | undefined)[];

/** `name` may have classes after it, as in `p.note`. */
export function tag(name: string, content: Content, attributes = {}): Markup {
  const [tagName = name, ...classes] = name.split(".");
  const allAttributes = { class: classes.join(" ") || null, ...attributes };
  if (typeof content === "string") return element(tagName, allAttributes, content);
  // `element` would indent the children, which copies a large record once for each level.
  const end = `</${tagName}>`;
  const start = element(tagName, allAttributes, "").xml.slice(0, -end.length);
  return { xml: `${start}${present(content).map(({ xml }) => xml).join("")}${end}\n` };
}

/** A long list breaks after its commas, and can still be pasted into a Slurm command. */
export function nameList(names: readonly string[]): Markup {
  const { xml } = tag("span", foldNames(names));
  return { xml: names.length > MAX_NAMES_WITHOUT_BREAKS ? xml.replaceAll(",", ",<wbr>") : xml };
}

export const note = (text: string): Markup => tag("p.note", text);

/** A badge has the status as a word as well as a colour, for printing in black and white. */
export const badge = (status: string): Markup => tag(`span.badge.${status}`, status);

export function table(
  kind: string,
  headings: readonly string[],
  rows: readonly (readonly Content[])[],
): Markup {
  return tag(`table.${kind}`, [
    tag("thead", [tag("tr", headings.map((it) => tag("th", it)))]),
    tag("tbody", rows.map((cells) => tag("tr", cells.map((it) => tag("td", it))))),
  ]);
}

/** A browser neither lays out nor prints what is folded, which keeps a large record quick. */
export function foldable(summary: Content, isOpen: boolean, content: Content): Markup {
  return tag("details", [tag("summary", summary), tag("div", content)], {
    open: isOpen ? "" : null,
  });
}

/** A table whose rows after the first `maxOpenRows` are folded. */
export function longTable(
  kind: string,
  headings: readonly string[],
  rows: readonly (readonly Content[])[],
  maxOpenRows = 50,
): Markup {
  const foldedRows = rows.slice(maxOpenRows);
  return tag("div", [
    table(kind, headings, rows.slice(0, maxOpenRows)),
    foldedRows.length > 0 &&
    foldable(`${foldedRows.length} more, folded; they are printed only when opened`, false, [
      table(kind, headings, foldedRows),
    ]),
  ]);
}
