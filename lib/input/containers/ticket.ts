/** Splits the text of a ticket or a terminal session at code fences and shell prompts. */
import type { Line } from "../../decode/line.ts";
import { parseEvent } from "../../snapshot/kernel_lines.ts";
import type { Section } from "../section.ts";

/** A code fence of Markdown, Jira or HTML, on a line by itself. */
const FENCE = /^\s*(?:```|~~~)[\w-]*\s*$|^\s*(?:\{code[^}]*\}|\{noformat\}|<\/?pre>)\s*$/;

/** A fence on the same line as the first or last line of the output. */
const INLINE_FENCE =
  /\{code(?::[^}]{0,80})?\}|\{noformat\}|<\/?(?:pre|code)>|^`{1,3}|(?<!`)`{3}\s*$/g;

/** `$ `, `# `, `root@n1:~# ` or `(base) [me@n1 tmp]$ `, and the command. */
const PROMPT =
  /^(?:(?:\([\w.-]+\) )?\[?[\w.-]+@(?<host>[\w.-]+)[^$#]{0,200}|\S{0,8}-\d\.\d)?[$#](?: (?<command>.*)|$)/;

export const isPromptOrFence = (text: string): boolean => PROMPT.test(text) || FENCE.test(text);

/**
 * A line with a kernel event is never a prompt, although a console may print one after a prompt.
 */
function promptIn({ text, writer }: Line): Partial<Record<"host" | "command", string>> | null {
  const match = writer ? null : PROMPT.exec(text);
  return match && !parseEvent(text) ? match.groups ?? {} : null;
}

/** `null` for a text without prompts and fences. */
export function splitAtPrompts(section: Section): Section[] | null {
  const parts: Section[] = [];
  let lines: Line[] = [];
  let current = section;
  let hasChanged = false;
  for (const line of section.lines) {
    const prompt = promptIn(line);
    if (prompt || FENCE.test(line.text)) {
      parts.push({ ...current, lines });
      lines = [];
      // A fence keeps the command of the prompt before it.
      const command = prompt ? prompt.command ?? "" : current.command;
      const host = prompt?.host ?? current.tag;
      current = { ...section, command, prompt: line, tag: section.tag ?? host };
    } else {
      const text = /[{<`]/.test(line.text) ? line.text.replace(INLINE_FENCE, "") : line.text;
      hasChanged ||= text !== line.text;
      lines.push(text === line.text ? line : { ...line, text });
    }
  }
  return parts.length > 0 || hasChanged ? [...parts, { ...current, lines }] : null;
}
