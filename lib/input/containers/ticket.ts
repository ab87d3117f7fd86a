/** What surrounds output in a ticket or a terminal: quotes, fences and prompts. */
import { type Section, slice } from "../section.ts";

/** Markdown's, Jira's and HTML's. */
const FENCE = /^\s*(?:```|~~~)[\w-]*\s*$|^\s*(?:\{code[^}]*\}|\{noformat\}|<\/?pre>)\s*$/;

/** Jira also allows its fences on the first and the last line of the text. */
const INLINE_FENCE = /\{code(?::[^}]{0,80})?\}|\{noformat\}/g;

/** `$ `, `# `, `root@n1:~# ` or `(base) [me@n1 tmp]$ `, and the command. */
const PROMPT =
  /^(?:(?:\([\w.-]+\) )?\[?[\w.-]+@[\w.-]+[^$#]{0,200}|\S{0,8}-\d\.\d)?[$#](?: (.*)|$)/;

export function unquote(section: Section): Section {
  const lines = section.lines.map((line) => line.startsWith(">") ? line.replace(/^> ?/, "") : line);
  return { ...section, lines };
}

export function splitAtPrompts(section: Section): Section[] {
  const parts: Section[] = [];
  const lines = section.lines.map((line) =>
    line.includes("{") && !FENCE.test(line) ? line.replace(INLINE_FENCE, "") : line
  );
  let [start, command] = [0, section.command];
  const cut = (end: number) => {
    if (end > start) parts.push({ ...slice({ ...section, lines }, start, end), command });
    start = end + 1;
  };
  lines.forEach((line, at) => {
    const prompt = PROMPT.exec(line);
    if (prompt || FENCE.test(line)) cut(at);
    if (prompt) command = prompt[1] ?? "";
  });
  cut(lines.length);
  return parts;
}
