/** Finds and parses a JSON object within other text. */
import { cutShort, InputError, LineError, messageOf } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const [OPEN_BRACE, CLOSE_BRACE] = [0x7b, 0x7d];
const [OPEN_BRACKET, CLOSE_BRACKET] = [0x5b, 0x5d];

/** A text below this length cannot use much memory when parsed, so it needs no check first. */
export const SMALL_TEXT = 2 ** 19;

/**
 * Parses the JSON object that starts at `start`, and ignores the text around it. A long text is
 * scanned first, so that deep nesting or too many values are refused before they use memory.
 */
export function parseJsonObject(text: string, start: number): Record<string, unknown> {
  if (text.length < SMALL_TEXT && text[start] === "{") {
    try {
      return JSON.parse(text.slice(start));
    } catch {
      // Other text may follow the object. The code below finds the object's end, or reports the
      // error.
    }
  }
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  const at = endOfJson(text, start);
  if (at === null) throw cutShort(lineAt(text.trimEnd().length), "the JSON is never closed");

  let json: unknown;
  try {
    json = JSON.parse(text.slice(start, at));
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const problem = `not valid JSON: ${messageOf(error).slice(0, 200)}`;
    throw position
      ? new LineError(lineAt(start + Number(position)), problem)
      : new InputError(problem);
  }
  const next = /^[ \t]*\{/m.exec(text.slice(at));
  if (next) {
    const line = lineAt(at + next.index);
    throw new LineError(line, `a second JSON document; keep one in each file`);
  }
  if (Array.isArray(json)) throw new InputError("this JSON is a list, where an object is needed");
  return json as Record<string, unknown>;
}

/** The offset after the bracket that closes the one at `start`; `null` when none does. */
export function endOfJson(text: string, start: number): number | null {
  let depth = 0;
  let values = 0;
  let at = start;
  do {
    const code = text.charCodeAt(at++);
    if (code === QUOTE) {
      while (at < text.length && text.charCodeAt(at) !== QUOTE) {
        at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
      }
      at++;
    } else if (code === COMMA) enforce("JSON values", ++values);
    else if (code === OPEN_BRACE || code === OPEN_BRACKET) enforce("levels of nesting", ++depth);
    else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) depth--;
  } while (depth > 0 && at < text.length);
  return depth > 0 ? null : at;
}

/** Where a JSON document starts, if one starts at the beginning of a line. */
export function findJson(text: string): number | null {
  const match = /^[ \t]{0,64}(?:\{\s{0,64}(?:["}]|$(?![^]))|\[\s{0,64}[[{])/m.exec(text);
  return match && match.index + match[0].search(/\S/);
}
