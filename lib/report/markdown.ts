/** Writes Markdown in which text from a machine stays text, and which reads well unrendered. */
import { printable } from "./printable.ts";

/** What CommonMark or GitHub's dialect could take for markup, a link or a mention. */
const MARKUP = /[\\`*[\]<>&|~$#@]|:\/\/|www\.|(?<![a-z\d])_|_(?![a-z\d])/i;

/** A run of at least `least` backticks that is longer than any run in the text. */
function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

function quoteWord(word: string): string {
  if (!MARKUP.test(word)) return word;
  const code = word.replace(/[,.;:]$/, "");
  const fence = fenceFor(code, 1);
  const space = code.includes("`") ? " " : "";
  return fence + space + code + space + fence + word.slice(code.length);
}

/** Escapes text for use within a line. Each word that could be markup becomes a code span. */
export const inline = (text: string): string => printable(text).replace(/\S+/g, quoteWord);

/** Like `inline`, but keeps the code spans that topo's own advice puts around commands. */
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

/** A heading followed by its non-empty blocks. Returns "" when every block is empty. */
export function section(heading: string, ...blocks: readonly string[]): string {
  const filled = blocks.filter(Boolean);
  return filled.length === 0 ? "" : [heading, ...filled].join("\n\n");
}
