/** Text for people. Layout works on spans, and only `render` makes the bytes for a terminal. */
import { sum } from "../../base/lists.ts";
import { printable } from "../printable.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

export type Style = keyof typeof STYLES;
export type Span = string | { readonly text: string; readonly style: Style };
export type Line = Span | readonly Span[];

export function styled(style: Style | null | undefined, text: string): Span {
  return style ? { text, style } : text;
}

export const bold = (text: string): Span => styled("bold", text);
export const dim = (text: string): Span => styled("dim", text);

export function spansOf(line: Line): readonly Span[] {
  return typeof line === "string" || "text" in line ? [line] : line;
}

const textOf = (span: Span) => typeof span === "string" ? span : span.text;

export function widthOf(line: Line): number {
  return sum(spansOf(line).map((span) => printable(textOf(span)).length));
}

export function render(lines: readonly Line[], colour: boolean): string {
  const paint = (span: Span) => {
    const text = printable(textOf(span));
    return colour && typeof span !== "string" ? `\x1b[${STYLES[span.style]}m${text}\x1b[0m` : text;
  };
  return lines.map((line) => `${spansOf(line).map(paint).join("").trimEnd()}\n`).join("");
}

/** Cuts a line that is wider than `width`, and marks the cut. */
export function clip(line: Line, width: number): readonly Span[] {
  if (widthOf(line) <= width) return spansOf(line);
  let room = Math.max(0, width - 1);
  const kept = spansOf(line).map((span) => {
    const text = printable(textOf(span)).slice(0, room);
    room -= text.length;
    return typeof span === "string" ? text : { ...span, text };
  });
  return [...kept, "…"];
}

/** Breaks prose at spaces. `lead` stands before the first line, and the others hang under it. */
export function wrap(text: string, width: number, lead: Line = "", style?: Style): Line[] {
  const indent = widthOf(lead);
  const room = Math.max(20, width - indent);
  const lines: string[] = [];
  let line = "";
  for (const word of printable(text).split(" ")) {
    if (line !== "" && line.length + 1 + word.length > room) {
      lines.push(line);
      line = "";
    }
    line += line === "" ? word : ` ${word}`;
    while (line.length > room) {
      // A long word is usually a list, which reads best when it is cut after a comma.
      const cut = line.lastIndexOf(",", room - 1) + 1 || room;
      lines.push(line.slice(0, cut));
      line = line.slice(cut);
    }
  }
  return [...lines, line].map((it, at) => [
    ...at === 0 ? spansOf(lead) : [" ".repeat(indent)],
    styled(style, it),
  ]);
}

/** Terms in one column, and their wrapped explanations in the next. */
export function definitions(
  rows: readonly (readonly [term: Line, text: string])[],
  width: number,
  indent = "",
): Line[] {
  const column =
    Math.min(Math.max(0, ...rows.map(([term]) => widthOf(term))), Math.floor(width / 2)) + 2;
  return rows.flatMap(([term, text]) => {
    const lead = [indent, ...spansOf(term)];
    return widthOf(term) + 2 > column
      ? [lead, ...wrap(text, width, indent + " ".repeat(column))]
      : wrap(text, width, [...lead, " ".repeat(column - widthOf(term))]);
  });
}

/** Joins the sections that have anything in them, with a blank line between. */
export function sections(...parts: readonly (readonly Line[])[]): Line[] {
  return parts.filter((part) => part.length > 0).flatMap((part, at) =>
    at > 0 ? ["", ...part] : part
  );
}
