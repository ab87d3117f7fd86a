/** Joins the lines that a terminal has wrapped at its right edge. */
import { isBlank, type Line } from "../../decode/line.ts";
import { expandTabs } from "../../decode/text.ts";

/** The range of plausible terminal widths. */
const MIN_COLUMNS = 30;
const MAX_COLUMNS = 400;

/** At these terminal widths, one wrapped line is enough evidence. Any other width needs three. */
const COMMON_WIDTHS = [80, 100, 120, 132];
const MIN_WRAPPED_LINES = 3;

/**
 * Two lines are rows of a table if more than this share of their spaces are in the same columns.
 */
const MIN_ALIGNED_SPACES = 0.6;

const widthOf = ({ text }: Line) =>
  text.length > MAX_COLUMNS ? text.length : expandTabs(text).length;

/** A key for how a line begins: its indentation, and the kinds of character in its first word. */
function formOf({ text }: Line): string {
  const indent = text.search(/\S|$/);
  const firstWord = text.slice(indent, indent + 24).replace(/\s.*/, "");
  const kinds = firstWord.replace(/\d+/g, "0").replace(/[a-z]+/g, "a").replace(/[A-Z]+/g, "A");
  return text.slice(0, indent) + (indent > 1 || text[0] === "\t" ? kinds[0] : kinds.slice(0, 6));
}

function areTableRows(row: string, next: string): boolean {
  if (/^[|+]/.test(row) && /^[|+].*[|+]$/.test(next)) return true;
  const upper = expandTabs(row);
  const lower = expandTabs(next);
  const spacesByColumn = [...upper].map((char, at) =>
    Number(char === " ") + Number(lower[at] === " ")
  );
  const inEither = spacesByColumn.filter((count) => count > 0).length;
  const inBoth = spacesByColumn.filter((count) => count === 2).length;
  return inBoth > 2 && inBoth > inEither * MIN_ALIGNED_SPACES;
}

/**
 * Takes the longest line as the terminal's width. `isStart` recognises lines that cannot be
 * continuations. Returns `lines` itself when nothing is wrapped.
 */
export function joinWrappedLines(
  lines: readonly Line[],
  isStart: (text: string) => boolean,
): readonly Line[] {
  const widths = lines.map((line) => line.writer ? 0 : widthOf(line));
  const edge = widths.reduce((a, b) => Math.max(a, b), 0);
  if (edge < MIN_COLUMNS || edge > MAX_COLUMNS) return lines;
  const reachesEdge = (at: number, slack: number) => (widths[at] ?? 0) >= edge - slack;
  const linesAfterEdge = (slack: number) =>
    lines.flatMap((line, at) =>
      reachesEdge(at - 1, slack) && line.text !== "" && !line.writer ? [at] : []
    );
  const needed = COMMON_WIDTHS.includes(edge) ? 1 : MIN_WRAPPED_LINES;
  const candidates = linesAfterEdge(0);
  // Lines that were wrapped first and labelled afterwards are joined once the label is off.
  const isLabelled = candidates.every((at) =>
    lines[at]?.text.slice(0, 2) === lines[at - 1]?.text.slice(0, 2)
  );
  if (candidates.length < needed || isLabelled) return lines;

  // A line after a short line is never a continuation, so it shows how real lines begin.
  const formsOfLineStarts = new Set(
    lines.filter((line, at) => !reachesEdge(at - 1, 1) && !isBlank(line)).map(formOf),
  );
  const continues = (at: number) => {
    const [previous, line] = [lines[at - 1], lines[at]];
    if (!previous || !line || formsOfLineStarts.has(formOf(line)) || isStart(line.text)) {
      return false;
    }
    return !(reachesEdge(at, 0) && areTableRows(previous.text, line.text));
  };
  const wrapped = candidates.filter(continues);
  // Count distinct lines, because repeated output repeats its longest line without any wrapping.
  const distinct = new Set(wrapped.map((at) => lines[at - 1]?.text)).size;
  if (distinct < needed || wrapped.length < candidates.length / 2) return lines;

  // A paste may have lost a space at the edge.
  const continuations = new Set(linesAfterEdge(1).filter(continues));
  const joined: Line[] = [];
  lines.forEach((line, at) => {
    const first = continuations.has(at) ? joined.pop() : undefined;
    const space = reachesEdge(at - 1, 0) || line.text.startsWith("\t") ? "" : " ";
    joined.push(first ? { ...first, text: first.text + space + line.text } : line);
  });
  return joined;
}
