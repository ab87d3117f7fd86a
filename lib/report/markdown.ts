/** Writes Markdown in which text from a machine stays text, and which also reads well as it is. */
import { printable } from "./printable.ts";

/** What CommonMark or GitHub's dialect could take for markup, a link or a mention. */
const MARKUP = /[\\`*[\]<>&|~$#@]|:\/\/|www\.|(?<![a-z\d])_|_(?![a-z\d])/i;

/** More backticks than any run in the text has. */
function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

function quoteWord(word: string): string {
  if (!MARKUP.test(word)) return word;
  const code = word.replace(/[,.;:]$/, "");
  const [fence, space] = [fenceFor(code, 1), code.includes("`") ? " " : ""];
  return fence + space + code + space + fence + word.slice(code.length);
}

/** For a place within a line. Each word that could be markup becomes a code span. */
export const inline = (text: string): string => printable(text).replace(/\S+/g, quoteWord);

/** The same for topo's advice, whose commands are code spans already. */
export function inlineWithCommands(text: string): string {
  return printable(text).replace(
    /(`[^`]+`[,.;:)]?)(?!\S)|\S+/g,
    (word, command) => command ? word : quoteWord(word),
  );
}

export function codeBlock(lines: readonly string[]): string {
  const text = lines.map(printable).join("\n");
  const fence = fenceFor(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}

/** Each item is Markdown, and must not begin with text from a machine. */
export const bullets = (items: readonly string[]): string =>
  items.map((item) => `- ${item}`).join("\n");

/** The blocks that are not empty under their heading, or nothing when all are empty. */
export function section(heading: string, ...blocks: readonly string[]): string {
  const filled = blocks.filter(Boolean);
  return filled.length === 0 ? "" : [heading, ...filled].join("\n\n");
}
