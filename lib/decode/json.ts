import { cutShort, InputError, LineError, messageOf } from "../base/errors.ts";
import { enforce } from "../base/limits.ts";

const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];

/** No text of this length can cost much memory. */
export const SMALL_TEXT = 2 ** 19;

/**
 * Parses the JSON object that starts at `start`, whatever stands before and after it. A long text is
 * measured first, so that nesting or sheer number is refused before it costs memory.
 */
export function parseJsonObject(text: string, start: number): Record<string, unknown> {
  if (text.length < SMALL_TEXT && text[start] === "{") {
    try {
      return JSON.parse(text.slice(start));
    } catch {
      // The way below finds its end, or says what is wrong with it.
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
  let [depth, values, at] = [0, 0, start];
  do {
    const code = text.charCodeAt(at++);
    if (code === QUOTE) {
      while (at < text.length && text.charCodeAt(at) !== QUOTE) {
        at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
      }
      at++;
    } else if (code === COMMA) enforce("JSON values", ++values);
    else if (code === 0x7b || code === 0x5b) enforce("levels of nesting", ++depth);
    else if (code === 0x7d || code === 0x5d) depth--;
  } while (depth > 0 && at < text.length);
  return depth > 0 ? null : at;
}

/** Where a JSON document starts, if one starts at the beginning of a line. */
export function findJson(text: string): number | null {
  const match = /^[ \t]{0,64}(?:\{\s{0,64}(?:["}]|$(?![^]))|\[\s{0,64}[[{])/m.exec(text);
  return match && match.index + match[0].search(/\S/);
}
