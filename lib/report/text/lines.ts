/** Text for people. Layout works on spans, and only `render` makes the bytes for a terminal. */
import { sum } from "../../base/lists.ts";
import { printable } from "../printable.ts";

/** The ANSI code of each style. */
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** `wrap` gives its text at least this many columns, however wide the lead is. */
const MIN_TEXT_WIDTH = 10;

export type Style = keyof typeof STYLES;
export type Span = string | { readonly text: string; readonly style: Style };
export type Line = Span | readonly Span[];

export function styled(style: Style | null | undefined, text: string): Span {
  return style ? { text, style } : text;
}

export const bold = (text: string): Span => styled("bold", text);
export const dim = (text: string): Span => styled("dim", text);

function spansOf(line: Line): readonly Span[] {
  return typeof line === "string" || "text" in line ? [line] : line;
}

const textOf = (span: Span) => typeof span === "string" ? span : span.text;

export const plainText = (line: Line): string => spansOf(line).map(textOf).join("");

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

export function pad(line: Line, width: number, align?: "right"): Span[] {
  const space = " ".repeat(Math.max(0, width - widthOf(line)));
  return align ? [space, ...spansOf(line)] : [...spansOf(line), space];
}

/** Cuts text into pieces of at most `width`. Long words are usually lists, so it prefers commas. */
export function splitAtCommas(text: string, width: number): string[] {
  const pieces = [];
  let start = 0;
  while (text.length - start > width) {
    const length = text.slice(start, start + width).lastIndexOf(",") + 1 || width;
    pieces.push(text.slice(start, start + length));
    start += length;
  }
  return [...pieces, text.slice(start)];
}

/**
 * Breaks prose at spaces. `lead` starts the first line, and the other lines are indented as far.
 */
export function wrap(text: string, width: number, lead: Line = "", style?: Style): Line[] {
  const indent = widthOf(lead);
  const room = Math.max(MIN_TEXT_WIDTH, width - indent);
  const lines: string[] = [];
  let line = "";
  for (const word of printable(text).split(" ")) {
    if (line !== "" && line.length + 1 + word.length > room) {
      lines.push(line);
      line = "";
    }
    line += line === "" ? word : ` ${word}`;
    if (line.length <= room) continue;
    // A path that is cut cannot be pasted, so it gets less indentation if that makes it fit.
    if (lines.length > 0 && line.length <= width && !/,./.test(line)) continue;
    const pieces = splitAtCommas(line, room);
    line = pieces.pop() ?? "";
    for (const piece of pieces) lines.push(piece);
  }
  return [...lines, line].map((content, at) => {
    const spaces = " ".repeat(Math.max(0, Math.min(indent, width - content.length)));
    return [...at === 0 ? spansOf(lead) : [spaces], styled(style, content)];
  });
}

/**
 * Puts as many whole items on each line as fit, with `gap` between them. Lines after the first
 * start with `indent`. An item that is wider than a line is wrapped, and loses its style.
 */
export function pack(items: readonly Line[], width: number, indent: Line = "", gap = "  "): Line[] {
  const lines: Span[][] = [];
  for (const item of items) {
    const last = lines.at(-1);
    const lead = last ? indent : "";
    if (last && widthOf(last) + gap.length + widthOf(item) <= width) {
      last.push(gap, ...spansOf(item));
    } else if (widthOf(lead) + widthOf(item) <= width) {
      lines.push([...spansOf(lead), ...spansOf(item)]);
    } else {
      for (const line of wrap(plainText(item), width, lead)) lines.push([...spansOf(line)]);
    }
  }
  return lines;
}

/** Terms in one column, and their wrapped explanations in the next. */
export function definitions(
  rows: readonly (readonly [term: Line, text: string])[],
  width: number,
  indent = "",
): Line[] {
  const widestTerm = Math.max(0, ...rows.map(([term]) => widthOf(term)));
  const column = Math.min(widestTerm, Math.floor(width / 2)) + 2;
  return rows.flatMap(([term, text]) => {
    if (widthOf(term) + 2 <= column) return wrap(text, width, [indent, ...pad(term, column)]);
    return [
      ...wrap(plainText(term), width, indent),
      ...wrap(text, width, indent + " ".repeat(column)),
    ];
  });
}

/** Joins the sections that have anything in them, with a blank line between. */
export function sections(...parts: readonly (readonly Line[])[]): Line[] {
  return parts.filter((part) => part.length > 0).flatMap((part, at) =>
    at > 0 ? ["", ...part] : part
  );
}
