/** The output of a command within Ansible's result. */
import { parseJsonObject } from "../../decode/json.ts";
import type { Line } from "../../decode/line.ts";
import { linesOf } from "../text.ts";

/** What follows the host and the status under `ansible -o`. */
const ONE_LINE = / \| \(stdout\) ?(.*?)(?: \(stderr\) (.*))?$|^\S+ \| UNREACHABLE!: (.*)/;

/** The lines of a host's result, of which the heading may hold some or all. */
export function ansibleOutput(heading: Line, body: readonly Line[]): readonly Line[] {
  const asLines = (texts: readonly string[]) =>
    texts.flatMap((it) => linesOf(it.replaceAll("\0", ""))).map((text) => ({ ...heading, text }));
  const inOneLine = ONE_LINE.exec(heading.text)?.slice(1).filter(Boolean);
  if (inOneLine) return [...asLines(inOneLine.map(withLineBreaks)), ...body];
  if (!heading.text.includes("=> {")) return body;

  const opening = heading.text.slice(heading.text.indexOf("=> {") + "=> ".length);
  const end = opening.trim() === "{" ? body.findIndex(({ text }) => text.startsWith("}")) + 1 : 0;
  try {
    const json = [opening, ...body.slice(0, end).map(({ text }) => text)].join("\n");
    return [...asLines(textsInResult(parseJsonObject(json, 0))), ...body.slice(end)];
  } catch {
    // Lines that are not valid JSON stay as they are.
    return [{ ...heading, text: opening }, ...body];
  }
}

/** `-o` writes a line break as `\n`, and leaves backslashes alone. In a JSON string, `\n` was there before. */
function withLineBreaks(text: string): string {
  const isJson = /(?:^|\\n)\{(?:\\r)?(?:\\n)? *"/.test(text);
  let isInString = false;
  return text.replace(isJson ? /\\.|"/g : /\\[rn]/g, (mark) => {
    if (mark === '"') isInString = !isInString;
    return isInString ? mark : { "\\n": "\n", "\\r": "\r" }[mark] ?? mark;
  });
}

/** A command's result has its output twice, as one text and as a list of lines. */
export function textsInResult(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  if (!("stdout" in value)) return Object.values(value).flatMap(textsInResult);
  const { stdout, stderr, msg } = value as Record<string, unknown>;
  // A command that could not be started has only Ansible's message.
  return (stdout || stderr ? [stdout, stderr] : [msg]).flatMap(textsInResult);
}
